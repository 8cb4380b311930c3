//===- TorchTypes.h - Between torch's tensors and builtin ones --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHTYPES_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHTYPES_H

#include "Converter.h"

namespace mlir::scatter::foreign {

/// The builtin form of a `!torch.vtensor` with a known element type, or null.
TensorType getBuiltinType(Type torchType);

/// Refuses a type that has no builtin form.
LogicalResult refuseTorchType(Converter &b, Type torchType);

/// The name of `op`, which may be null, or the one that a `torch.operator`
/// carries.
StringRef getTorchName(Operation *op);

bool isNone(Value value);

/// Fails unless `torchTensor` has a builtin form. A constant stays one.
FailureOr<Value> toBuiltinTensor(Converter &b, Value torchTensor);

/// `torchType` must have a builtin form.
Value fromBuiltinTensor(Converter &b, Value tensor, Type torchType);

/// Gives builtin types to the tensor arguments and results of the functions
/// below `root` that nothing calls.
void convertTorchSignatures(Operation *root);

/// Removes the constants, lists and casts below `root` that nothing uses.
void removeUnusedTorchOps(Operation *root);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHTYPES_H
