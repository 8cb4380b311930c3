//===- Passes.h - The C API of the scatter passes -----------------*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_C_PASSES_H
#define SCATTER_C_PASSES_H

#include "mlir-c/Support.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Registers every pass and pipeline, for `mlirParsePassPipeline`. Safe to call
/// more than once.
MLIR_CAPI_EXPORTED void mlirRegisterScatterPasses(void);

#ifdef __cplusplus
}
#endif

#endif // SCATTER_C_PASSES_H
