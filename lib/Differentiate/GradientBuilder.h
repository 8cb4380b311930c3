//===- GradientBuilder.h - Shorthand for gradient rules ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_DIFFERENTIATE_GRADIENTBUILDER_H
#define SCATTER_LIB_DIFFERENTIATE_GRADIENTBUILDER_H

#include "mlir/IR/Builders.h"

namespace mlir::scatter {

using MixedShape = SmallVector<OpFoldResult>;

/// An input of an element-wise op.
struct MapInput {
  /// Spans the leading loops, so a tensor of rank 0 is broadcast.
  MapInput(Value tensor);
  MapInput(Value tensor, ArrayRef<int64_t> loops)
      : tensor(tensor), loops(loops) {}

  Value tensor;
  /// The loop of each dimension.
  SmallVector<int64_t> loops;
};

class GradientBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using ElementFn = function_ref<Value(ValueRange)>;

  // Scalars: floats and complex numbers, and integers where noted.

  /// Integers too.
  Value constant(Type type, double number);
  Value add(Value lhs, Value rhs);
  Value subtract(Value lhs, Value rhs);
  Value multiply(Value lhs, Value rhs);
  Value divide(Value lhs, Value rhs);
  Value negate(Value value);
  Value conjugate(Value value);
  /// Integers too.
  Value equal(Value lhs, Value rhs);
  /// Integers too.
  Value is(Value value, double number);
  Value select(Value condition, Value lhs, Value rhs);
  /// `value` where `condition` holds, and zero elsewhere.
  Value mask(Value condition, Value value);

  // Tensors.

  MixedShape getShape(Value tensor);
  Value fill(const MixedShape &shape, Type elementType, double number);
  /// Zero, of the type and shape of a scalar or a tensor.
  Value zerosLike(Value value);
  /// An element-wise `linalg.generic`.
  Value map(const MixedShape &shape, Type elementType,
            ArrayRef<MapInput> inputs, ElementFn element);
  /// The same, with the shape and element type of the first input.
  Value map(ArrayRef<MapInput> inputs, ElementFn element);
  /// The sum of all elements, as a tensor of rank 0.
  Value sum(Value tensor);
  Value castTo(Type type, Value tensor);

  /// Raises a shape error unless `actual`, the size of dimension `dim` of
  /// `what`, is `expected`, or with `orMore`, no smaller.
  void requireSize(const Twine &what, int64_t dim, OpFoldResult expected,
                   OpFoldResult actual, bool orMore = false);
};

} // namespace mlir::scatter

#endif // SCATTER_LIB_DIFFERENTIATE_GRADIENTBUILDER_H
