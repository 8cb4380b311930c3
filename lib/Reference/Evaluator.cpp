//===- Evaluator.cpp - What the named ops mean ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Reference/Evaluator.h"

#include "Arithmetic.h"
#include "Placement.h"
#include "llvm/ADT/MapVector.h"

#include <cstring>
#include <limits>
#include <vector>

namespace mlir::scatter::reference {

namespace {
/// An element of the data that has received an update.
template <typename T>
struct Accumulator {
  T value;
  /// How many values have gone into `value`.
  int64_t count;
  /// For `min` and `max`, which update `value` came from.
  int64_t winner;
  char *argAddress;
};

/// Copies of elements that take effect together, so that a source is read
/// before anything overwrites it.
class DeferredCopies {
public:
  explicit DeferredCopies(Element element) : element(element) {}

  /// A null `source` stands for zero.
  void add(const char *source, char *destination) {
    Copy &copy = copies.emplace_back(Copy{destination, {}});
    if (source && element == Element::Bool)
      store(element, copy.bytes.data(), load<Integer>(element, source));
    else if (source)
      std::memcpy(copy.bytes.data(), source, getByteSize(element));
  }

  void commit() const {
    for (const Copy &copy : copies)
      std::memcpy(copy.destination, copy.bytes.data(), getByteSize(element));
  }

private:
  struct Copy {
    char *destination;
    std::array<char, sizeof(std::complex<double>)> bytes;
  };
  Element element;
  std::vector<Copy> copies;
};
} // namespace

template <typename T>
static Status scatterAs(const Array &updates, const Placement &placement,
                        const Array &data, const Combining &combining,
                        const Array *arg) {
  Reduction reduction = combining.reduction;
  Element stepType = combining.accumulateF32 && std::is_same_v<T, float>
                         ? Element::F32
                         : data.element;
  int64_t noWinner = placement.countOrdinals();

  // Keyed by offset, since neighbouring addresses hash to the same bucket.
  llvm::MapVector<int64_t, Accumulator<T>> accumulators;
  auto accumulate = [&](const Dims &point) -> Status {
    std::optional<Dims> position = placement.locate(point);
    if (!position)
      return {};
    T update = load<T>(updates, updates.shape.empty() ? Dims() : point);
    if (std::is_same_v<T, Integer> && reduction == Reduction::Div &&
        update == T(0))
      return Error{ErrorKind::ZeroDivision,
                   "integer division by zero at update " + format(point)};

    Accumulator<T> fresh{load<T>(data, *position), combining.includeSelf,
                         noWinner, arg ? arg->at(*position) : nullptr};
    Accumulator<T> &sum =
        accumulators.try_emplace(data.getOffset(*position), fresh)
            .first->second;
    bool isFirst = sum.count++ == 0;
    if (arg && (isFirst || wins(reduction, update, sum.value)))
      sum.winner = placement.getOrdinal(point);
    sum.value = isFirst
                    ? update
                    : narrow(stepType, combine(reduction, sum.value, update));
    return {};
  };
  if (Status error = forEachPosition(placement.getPoints(), accumulate))
    return error;

  if (arg)
    forEachPosition(arg->shape, [&](const Dims &position) -> Status {
      store<Integer>(arg->element, arg->at(position), noWinner);
      return {};
    });
  for (auto &[offset, sum] : accumulators) {
    bool isMean = reduction == Reduction::Mean;
    store(data.element, data.atOffset(offset),
          isMean ? average(sum.value, sum.count) : sum.value);
    if (arg)
      store<Integer>(arg->element, sum.argAddress, sum.winner);
  }
  return {};
}

Status scatter(const Array &updates, const Array &indices, const Array &data,
               const Indexing &indexing, const Combining &combining,
               const Array *arg) {
  Placement placement(data, indices, indexing);
  Status error = placement.checkShapes(updates, /*isScatter=*/true);
  if (!error && arg && arg->shape != data.shape)
    error = makeShapeError("arg", format(data.shape), arg->shape);
  if (!error)
    error = placement.checkIndices();
  if (!error && combining.checkUnique)
    error = placement.checkUnique();
  if (!error && combining.checkSorted)
    error = placement.checkSorted();
  if (error)
    return error;

  auto run = [&](auto zero) {
    return scatterAs<decltype(zero)>(updates, placement, data, combining, arg);
  };
  switch (data.element) {
  case Element::F16:
  case Element::BF16:
  case Element::F32:
    return run(0.0F);
  case Element::F64:
    return run(0.0);
  case Element::ComplexF32:
    return run(std::complex<float>());
  case Element::ComplexF64:
    return run(std::complex<double>());
  default:
    return run(Integer());
  }
}

Status gather(const Array &data, const Array &indices, const Array &result,
              const Indexing &indexing) {
  Placement placement(data, indices, indexing);
  if (Status error = placement.checkShapes(result, /*isScatter=*/false))
    return error;
  if (Status error = placement.checkIndices())
    return error;

  DeferredCopies copies(data.element);
  forEachPosition(result.shape, [&](const Dims &point) -> Status {
    std::optional<Dims> position = placement.locate(point);
    copies.add(position ? data.at(*position) : nullptr, result.at(point));
    return {};
  });
  copies.commit();
  return {};
}

static Status checkWindowShapes(const Array &updates, const Array &starts,
                                const Array &data, int64_t axis) {
  if (axis < 1 || axis >= data.getRank())
    return Error{ErrorKind::Shape,
                 "expected an axis after the batch dimension of 'data' of "
                 "shape " +
                     format(data.shape)};
  if (Dims batch = {data.shape[0]}; starts.shape != batch)
    return makeShapeError("starts", format(batch), starts.shape);
  Dims expected = data.shape;
  if (updates.getRank() == data.getRank())
    expected[axis] = std::min(expected[axis], updates.shape[axis]);
  if (updates.shape == expected)
    return {};
  return makeShapeError("updates",
                        format(data.shape) + ", or shorter along axis " +
                            std::to_string(axis),
                        updates.shape);
}

Status window(const Array &updates, const Array &starts, const Array &data,
              int64_t axis, bool circular) {
  if (axis < 0)
    axis += data.getRank();
  if (Status error = checkWindowShapes(updates, starts, data, axis))
    return error;

  int64_t size = data.shape[axis], last = size - updates.shape[axis];
  auto checkStart = [&](const Dims &batch) -> Status {
    Integer start = load<Integer>(starts, batch);
    if (circular || (start >= 0 && start <= last))
      return {};
    return Error{ErrorKind::Index, "index " + format(start) + " at position " +
                                       format(batch) + " is out of range " +
                                       format(Dims{0, last}) + " for axis " +
                                       std::to_string(axis) + " of size " +
                                       std::to_string(size)};
  };
  if (Status error = forEachPosition(starts.shape, checkStart))
    return error;

  DeferredCopies copies(data.element);
  forEachPosition(updates.shape, [&](const Dims &point) -> Status {
    Integer along = load<Integer>(starts, {point[0]}) + point[axis];
    Dims position = point;
    position[axis] = static_cast<int64_t>(((along % size) + size) % size);
    copies.add(updates.at(point), data.at(position));
    return {};
  });
  copies.commit();
  return {};
}

int64_t extent(const Array &indices) {
  Integer result = 0;
  forEachPosition(indices.shape, [&](const Dims &position) -> Status {
    result = std::max(result, load<Integer>(indices, position) + 1);
    return {};
  });
  return static_cast<int64_t>(
      std::min<Integer>(result, std::numeric_limits<int64_t>::max()));
}

} // namespace mlir::scatter::reference
