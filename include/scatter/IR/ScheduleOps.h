//===- ScheduleOps.h - The ops of the CPU stages ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_SCHEDULEOPS_H
#define SCATTER_IR_SCHEDULEOPS_H

#include "scatter/IR/KernelOps.h"

#define GET_OP_CLASSES
#include "scatter/IR/ScheduleOps.h.inc"

#endif // SCATTER_IR_SCHEDULEOPS_H
