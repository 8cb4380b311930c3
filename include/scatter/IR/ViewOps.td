//===- ViewOps.td - Views of tensors -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_VIEWOPS_TD
#define SCATTER_IR_VIEWOPS_TD

include "scatter/IR/ScatterBase.td"

#endif // SCATTER_IR_VIEWOPS_TD
