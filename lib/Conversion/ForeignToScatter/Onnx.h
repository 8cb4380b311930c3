//===- Onnx.h - ONNX's scatters and gathers ---------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_ONNX_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_ONNX_H

#include "Converter.h"

namespace mlir::scatter::foreign {

/// An ONNX node, whichever dialect carries it.
struct OnnxNode {
  /// As in "onnx.ScatterND".
  StringRef name;
  /// Builtin tensors. An absent optional input is left out.
  SmallVector<Value> inputs;
  ShapedType resultType;
  /// What the op puts before the name of each attribute.
  StringRef attributePrefix;
};

bool isOnnxScatterOrGather(StringRef name);

/// `op`, an ONNX Constant whose attributes start with `prefix`, as an
/// `arith.constant` of `type`. Null if its value has another form.
Value buildOnnxConstant(Converter &b, Operation *op, StringRef prefix,
                        TensorType type);

FailureOr<Value> convertOnnxNode(Converter &b, const OnnxNode &node);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_ONNX_H
