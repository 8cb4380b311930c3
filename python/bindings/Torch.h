//===- Torch.h - torch as the host of a call --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PYTHON_BINDINGS_TORCH_H
#define SCATTER_PYTHON_BINDINGS_TORCH_H

#include "Arrays.h"
#include "scatter/Runtime/Runtime.h"

namespace mlir::scatter::python {

/// The CPU target, on torch's threads and with torch's tensors as results.
constexpr llvm::StringLiteral kTorchTarget = "cpu-in-torch";

/// The threads of torch, as many as it may use now, and its heap.
scatter_host getTorchHost();

/// A new contiguous tensor, and its first element.
std::pair<nb::object, void *> allocateTensor(const ValueType &type,
                                             const int64_t *shape);

/// Nothing unless `value` is a plain CPU tensor, of a type that we have, for
/// which no gradient would be recorded.
std::optional<ArrayView> viewPlainTensor(nb::handle value,
                                         bool recordsGradients);

/// Tells the shortcut that is being learnt on this thread, if any, of a call.
void noteKernelCall(nb::handle kernel, llvm::ArrayRef<Argument> arguments,
                    nb::handle result);

} // namespace mlir::scatter::python

#endif // SCATTER_PYTHON_BINDINGS_TORCH_H
