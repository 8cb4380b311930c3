//===- CostModel.cpp - Choosing a schedule at run time --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/CostModel.h"
