//===- ViewLayout.h - Arithmetic on sizes and strides -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_VIEWLAYOUT_H
#define SCATTER_IR_VIEWLAYOUT_H

#include "mlir/IR/Builders.h"
#include "scatter/IR/ScatterDialect.h"

namespace mlir::scatter {

/// An integer or a truth value: a constant, an SSA value, or unknown.
struct Quantity {
  Quantity() = default;
  Quantity(int64_t constant) : constant(constant) {}
  Quantity(Value value) : value(value) {}

  bool is(int64_t other) const { return constant == other; }
  int64_t orDynamic() const { return constant.value_or(ShapedType::kDynamic); }

  std::optional<int64_t> constant;
  Value value;
};

struct Layout {
  Quantity offset;
  SmallVector<Quantity> sizes, strides;
  /// The strides are known to be the products of the later sizes.
  bool rowMajor = false;
};

/// The addresses `[begin, end)` that hold the elements of a buffer.
struct Span {
  Quantity begin, end, isEmpty;
};

/// States the rules of views once for the verifier and the lowering. It folds
/// what the types decide. The rest becomes ops if there is a builder, and is
/// unknown if there is none.
class LayoutCalculator {
public:
  LayoutCalculator() = default;
  explicit LayoutCalculator(ImplicitLocOpBuilder &builder)
      : builder(&builder) {}

  SmallVector<Quantity> getSizes(TypedValue<ShapedType> shaped);
  Layout getLayout(TypedValue<MemRefType> memref);
  Layout getRowMajor(ArrayRef<Quantity> sizes, Quantity offset);
  Quantity isContiguous(const Layout &layout);

  /// Whether a stride fails to step over all that the smaller ones reach.
  Quantity overlapsItself(const Layout &layout);
  Span getSpan(const Layout &layout, Quantity base, int64_t elementBytes);
  Quantity meetsAny(const Span &span, ArrayRef<Span> others);
  Quantity negate(Quantity condition);

  /// Replaces a -1 in `shape`, and requires the element count of `source`.
  SmallVector<Quantity> resolveShape(const Layout &source,
                                     ArrayRef<Quantity> shape);
  /// The view of `source` with `sizes`, and whether there is one.
  std::pair<Layout, Quantity> getView(const Layout &source,
                                      ArrayRef<Quantity> sizes);
  Layout select(Quantity condition, const Layout &lhs, const Layout &rhs);

  /// Raises an error unless `condition` holds. Each `[]` in `message`
  /// stands for the next of `lists`, and each `#` for one of a single number.
  void require(Quantity condition, StringRef message,
               ArrayRef<ArrayRef<Quantity>> lists,
               ErrorKind kind = ErrorKind::Shape);
  /// The message of the first requirement that cannot hold, or nothing.
  StringRef getError() const { return error; }
  /// Whether any requirement is not known to hold.
  bool mayFail() const { return undecided || !error.empty(); }

  /// These need a builder.
  Value materializeIndex(Quantity quantity);
  Value materializeBool(Quantity quantity);

private:
  template <typename OpTy, typename Fn>
  Quantity apply(Quantity lhs, Quantity rhs, Fn fold);
  Quantity add(Quantity lhs, Quantity rhs);
  Quantity multiply(Quantity lhs, Quantity rhs);
  Quantity divide(Quantity lhs, Quantity rhs);
  Quantity equal(Quantity lhs, Quantity rhs);
  Quantity atMost(Quantity lhs, Quantity rhs);
  Quantity both(Quantity lhs, Quantity rhs);
  Quantity either(Quantity lhs, Quantity rhs);
  Quantity select(Quantity condition, Quantity lhs, Quantity rhs);
  Quantity count(ArrayRef<Quantity> sizes);
  Quantity countSaturating(ArrayRef<Quantity> sizes);

  ImplicitLocOpBuilder *builder = nullptr;
  std::string error;
  bool undecided = false;
};

} // namespace mlir::scatter

#endif // SCATTER_IR_VIEWLAYOUT_H
