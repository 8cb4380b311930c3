//===- CostModel.h - Choosing a schedule at run time --------------*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_RUNTIME_COSTMODEL_H
#define SCATTER_RUNTIME_COSTMODEL_H

#endif // SCATTER_RUNTIME_COSTMODEL_H
