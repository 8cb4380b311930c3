//===- Placement.cpp - Where each value belongs in the data ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Placement.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <map>
#include <unordered_set>

namespace mlir::scatter::reference {

using std::to_string;

Error makeShapeError(const std::string &name, const std::string &expected,
                     const Dims &actual) {
  return {ErrorKind::Shape, "expected '" + name + "' of shape " + expected +
                                ", but got " + format(actual)};
}

Placement::Placement(const Array &data, const Array &indices,
                     const Indexing &indexing)
    : data(data), indices(indices), indexing(indexing), axis(indexing.axis) {
  if (indexing.form == Form::Nd)
    axis = indexing.batchDims;
  else if (axis < 0)
    axis += data.getRank();
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

Dims Placement::getKeyedShape() const {
  bool tuples = indexing.form == Form::Nd;
  return slice(indices.shape, 0, indices.getRank() - (tuples ? 1 : 0));
}

Dims Placement::getPoints() const {
  if (indexing.form == Form::Nd)
    return getKeyedShape() + slice(data.shape, axis + indices.shape.back());
  if (indexing.form == Form::Rows)
    return slice(data.shape, 0, axis) + indices.shape +
           slice(data.shape, axis + 1);
  return indices.shape;
}

Status Placement::checkIndicesShape() const {
  auto refuse = [&](const std::string &expected) {
    return Error{ErrorKind::Shape, "expected 'indices' " + expected +
                                       ", but got shape " +
                                       format(indices.shape)};
  };
  std::string theData = "'data' of shape " + format(data.shape);

  if (indexing.form == Form::Nd) {
    if (axis >= indices.getRank())
      return refuse("of rank above " + to_string(axis));
    if (indices.shape.back() > data.getRank() - axis)
      return refuse("with tuples that fit " + theData);
    for (int64_t dim : llvm::seq(axis))
      if (indices.shape[dim] != data.shape[dim])
        return refuse("as large as " + theData + " in dimension " +
                      to_string(dim));
    return {};
  }

  if (axis < 0 || axis >= data.getRank())
    return Error{ErrorKind::Shape, "axis " + to_string(indexing.axis) +
                                       " is out of range for " + theData};
  if (indexing.form == Form::Rows)
    return {};
  if (indices.getRank() != data.getRank())
    return refuse("of the rank of " + theData);
  for (int64_t dim : llvm::seq(data.getRank()))
    if (dim != axis && indices.shape[dim] > data.shape[dim])
      return refuse("no larger than " + theData + " in dimension " +
                    to_string(dim));
  return {};
}

Status Placement::checkShapes(const Array &values, bool isScatter) const {
  if (Status error = checkIndicesShape())
    return error;
  Dims points = getPoints();
  if (values.shape == points)
    return {};
  if (!isScatter || indexing.form != Form::Elements)
    return makeShapeError(isScatter ? "updates" : "init", format(points),
                          values.shape);
  if (values.shape.empty() ||
      std::equal(points.begin(), points.end(), values.shape.begin(),
                 values.shape.end(), std::less_equal<>()))
    return {};
  return makeShapeError("updates", "at least " + format(points), values.shape);
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

Integer Placement::getKey(const Dims &position, int64_t dim) const {
  Integer key = load<Integer>(indices, position), size = data.shape[dim];
  if (indexing.wrapNegative && key < 0)
    key += size;
  if (indexing.bounds == Bounds::Clamp)
    key = std::min(std::max<Integer>(key, 0), size - 1);
  return key;
}

llvm::SmallVector<Integer> Placement::getKeys(const Dims &position) const {
  if (indexing.form != Form::Nd)
    return {getKey(position, axis)};
  llvm::SmallVector<Integer> keys;
  for (int64_t component : llvm::seq(indices.shape.back()))
    keys.push_back(getKey(position + Dims{component}, axis + component));
  return keys;
}

static bool isUnsigned(Element element) {
  return llvm::is_contained(
      {Element::U8, Element::U16, Element::U32, Element::U64}, element);
}

Status Placement::checkIndices() const {
  if (indexing.bounds == Bounds::Drop)
    return {};
  bool wraps = indexing.wrapNegative && !isUnsigned(indices.element);
  return forEachPosition(indices.shape, [&](const Dims &position) -> Status {
    int64_t dim = axis + (indexing.form == Form::Nd ? position.back() : 0);
    int64_t size = data.shape[dim];
    if (Integer key = getKey(position, dim); key >= 0 && key < size)
      return {};
    std::string range = format(Dims{wraps ? -size : 0, size - 1}) + " ";
    return Error{ErrorKind::Index,
                 "index " + format(load<Integer>(indices, position)) +
                     " at position " + format(position) + " is out of range " +
                     (size == 0 ? "" : range) + "for axis " + to_string(dim) +
                     " of size " + to_string(size)};
  });
}

std::optional<Dims> Placement::locate(const Dims &point) const {
  // The position is `before + keys + after`.
  Dims before = slice(point, 0, axis), keyed, after;
  if (indexing.form == Form::Nd) {
    keyed = slice(point, 0, indices.getRank() - 1);
    after = slice(point, indices.getRank() - 1);
  } else if (indexing.form == Form::Rows) {
    keyed = slice(point, axis, axis + indices.getRank());
    after = slice(point, axis + indices.getRank());
  } else {
    keyed = point;
    after = slice(point, axis + 1);
  }

  Dims position = std::move(before);
  for (Integer key : getKeys(keyed)) {
    if (key < 0 || key >= data.shape[position.size()])
      return std::nullopt;
    position.push_back(static_cast<int64_t>(key));
  }
  return position + after;
}

int64_t Placement::getOrdinal(const Dims &point) const {
  if (indexing.form != Form::Nd)
    return point[axis];
  return linearize(slice(point, axis, indices.getRank() - 1),
                   slice(getKeyedShape(), axis));
}

int64_t Placement::countOrdinals() const {
  if (indexing.form != Form::Nd)
    return getPoints()[axis];
  return countElements(slice(getKeyedShape(), axis));
}

//===----------------------------------------------------------------------===//
// Promises
//===----------------------------------------------------------------------===//

Status Placement::checkSorted() const {
  std::map<Dims, llvm::SmallVector<Integer>> lastKeysOfBatch;
  return forEachPosition(getKeyedShape(), [&](const Dims &position) -> Status {
    Dims batch;
    if (indexing.form != Form::Rows)
      batch = slice(position, 0, axis);
    if (indexing.form == Form::Elements)
      batch = batch + slice(position, axis + 1);
    llvm::SmallVector<Integer> keys = getKeys(position);
    if (keys < lastKeysOfBatch[batch])
      return Error{ErrorKind::Value,
                   "the indices are promised to be sorted, but decrease at "
                   "position " +
                       format(position)};
    lastKeysOfBatch[batch] = keys;
    return {};
  });
}

Status Placement::checkUnique() const {
  std::unordered_set<int64_t> reached;
  return forEachPosition(getPoints(), [&](const Dims &point) -> Status {
    std::optional<Dims> position = locate(point);
    if (!position || reached.insert(linearize(*position, data.shape)).second)
      return {};
    return Error{ErrorKind::Value,
                 "the indices are promised to be unique, but two updates reach "
                 "element " +
                     format(*position)};
  });
}

} // namespace mlir::scatter::reference
