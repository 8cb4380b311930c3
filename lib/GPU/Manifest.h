//===- Manifest.h - The host program as JSON --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_GPU_MANIFEST_H
#define SCATTER_LIB_GPU_MANIFEST_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace mlir::scatter {

/// Describes what `entry` and the functions of its module do on the host, in
/// the format of docs/gpu.md. Views and affine ops must have been expanded.
FailureOr<llvm::json::Object> buildManifest(func::FuncOp entry);

} // namespace mlir::scatter

#endif // SCATTER_LIB_GPU_MANIFEST_H
