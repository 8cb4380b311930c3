//===- ConstantTables.cpp - Finds the structure of constants --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Analysis/SymbolicEvaluator.h"

using namespace mlir;
using namespace mlir::scatter;

/// Reading more elements of one constant than this is not worth the time.
static constexpr int64_t kMaxSamples = int64_t(1) << 22;

namespace {
/// The values that a nest of loops reads from a constant, in row-major order.
struct Samples {
  /// The amount by which one step of the loop at `axis` always changes the
  /// value, if there is one.
  std::optional<WideInt> getStep(size_t axis) const {
    int64_t stride =
        ShapedType::getNumElements(ArrayRef(shape).drop_front(axis + 1));
    return getStep(stride, shape[axis]);
  }

  /// The same for a loop of `length` steps of `stride` samples.
  std::optional<WideInt> getStep(int64_t stride, int64_t length) const {
    WideInt step = WideInt(values[stride]) - values[0];
    for (auto i = stride; i < static_cast<int64_t>(values.size()); ++i)
      if (i / stride % length != 0 &&
          WideInt(values[i]) - values[i - stride] != step)
        return std::nullopt;
    return step;
  }

  /// For one loop, the lengths of the nested runs along which it is affine.
  void findPeriods(std::set<int64_t> &periods) const {
    int64_t count = shape.front();
    for (int64_t stride = 1;;) {
      WideInt step = WideInt(values[stride]) - values[0];
      int64_t period = stride;
      while (period < count &&
             WideInt(values[period]) - values[period - stride] == step)
        period += stride;
      if (period >= count || count % period != 0 ||
          !getStep(stride, period / stride))
        return;
      periods.insert(period);
      stride = period;
    }
  }

  Interval getRange() const {
    auto [least, most] = std::minmax_element(values.begin(), values.end());
    return {*least, *most};
  }

  SmallVector<int64_t> shape;
  std::vector<int64_t> values;
};
} // namespace

/// Reads `table` at every row-major `offset`. Fails unless that is an affine
/// function of loops of static size.
static std::optional<Samples> sample(DenseIntElementsAttr table,
                                     const Expr &offset) {
  if (!Interval{0, table.getNumElements() - 1}.contains(offset.getRange()))
    return std::nullopt;
  Samples samples;
  samples.values = {static_cast<int64_t>(offset.getOffset())};
  for (auto [loop, factor] : offset.getTerms()) {
    int64_t size = loop->kind == Atom::Loop
                       ? loop->operands[0].getConstant().value_or(0)
                       : 0;
    if (size < 2 ||
        size > kMaxSamples / static_cast<int64_t>(samples.values.size()))
      return std::nullopt;
    samples.shape.push_back(size);
    std::vector<int64_t> offsets;
    for (int64_t outer : samples.values)
      for (int64_t i = 0; i < size; ++i)
        offsets.push_back(outer + i * static_cast<int64_t>(factor));
    samples.values = std::move(offsets);
  }
  bool hasSign = Interval::of(table.getElementType()).lo < 0;
  for (int64_t &value : samples.values) {
    APInt bits = *(table.begin() + value);
    value = hasSign ? bits.getSExtValue()
                    : static_cast<int64_t>(bits.getZExtValue());
  }
  return samples;
}

static std::optional<Samples> sampleAll(DenseIntElementsAttr table) {
  ExprBuilder scratch;
  SmallVector<Expr> sizes(table.getType().getShape()), counters;
  for (auto [dim, size] : llvm::enumerate(sizes))
    counters.push_back(dim < kMaxLoops
                           ? scratch.loop(static_cast<int64_t>(dim), size)
                           : Expr::unknown());
  return sample(table, scratch.linearize(counters, sizes));
}

/// The element at any `position`, if `all` of a table are an affine function.
static Expr interpolate(const Samples &all, ArrayRef<int64_t> shape,
                        ArrayRef<Expr> position) {
  Expr value = all.values.front();
  size_t axis = 0;
  for (auto [index, size] : llvm::zip_equal(position, shape)) {
    std::optional<WideInt> step = size == 1 ? 0 : all.getStep(axis++);
    value = step ? value + index * *step : Expr::unknown();
  }
  return value;
}

Expr SymbolicEvaluator::evaluateTable(Value tensor, DenseElementsAttr table,
                                      ArrayRef<Expr> position) {
  if (table.isSplat() && !table.empty())
    return evaluateConstant(table.getSplatValue<Attribute>());
  auto integers = dyn_cast<DenseIntElementsAttr>(table);
  Type type = table.getElementType();
  if (!integers || table.empty() ||
      (!type.isIndex() && type.getIntOrFloatBitWidth() > 64))
    return Expr::unknown();
  Expr offset = linearize(position, getSizes(tensor));
  std::optional<Samples> samples = sample(integers, offset);
  Atom element(Atom::Element, position, tensor);
  if (!samples) {
    std::optional<Samples> all = sampleAll(integers);
    if (!all)
      return Expr::unknown();
    element.range = all->getRange();
    Expr affine = interpolate(*all, table.getType().getShape(), position);
    return affine.isUnknown() ? intern(element) : affine;
  }

  Expr affine = samples->values.front();
  for (auto [axis, term] : llvm::enumerate(offset.getTerms())) {
    std::optional<WideInt> step = samples->getStep(axis);
    affine = step ? affine + Expr(*term.atom) * *step : Expr::unknown();
    if (step != 0)
      continue;
    for (Expr &index : element.operands)
      for (Summand part : llvm::to_vector(index.getTerms()))
        if (part.atom == term.atom)
          index = index - Expr(*part.atom) * part.factor;
  }
  if (!affine.isUnknown())
    return affine;

  if (samples->shape.size() == 1)
    samples->findPeriods(hints[offset.getTerms().front().atom->number].periods);
  element.range = samples->getRange();
  return intern(element);
}
