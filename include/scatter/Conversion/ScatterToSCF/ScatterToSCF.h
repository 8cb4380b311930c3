//===- ScatterToSCF.h - Scalar loop nests -----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H
#define SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H

// These declare `lowerToLoops` and `verifyKernelForm`.
#include "scatter/Builders/Body.h"
#include "scatter/Schedule/Kernels.h"

#endif // SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H
