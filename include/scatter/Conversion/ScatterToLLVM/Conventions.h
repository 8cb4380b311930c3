//===- Conventions.h - Where we depart from upstream ------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLLVM_CONVENTIONS_H
#define SCATTER_CONVERSION_SCATTERTOLLVM_CONVENTIONS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::scatter {

/// Makes bf16 an i16, since LLVM may flush its subnormals even in a move. Its
/// arithmetic must have been expanded before.
void convertBF16ToBits(LLVMTypeConverter &converter);

/// Upstream marks address arithmetic as unsigned. Drops those marks.
void allowNegativeStrides(Operation *root);

/// Loads and stores integers of under 8 bits as whole bytes, where LLVM would
/// assume that the other bits are zero. Any byte but 0 is a true `i1`.
void accessWholeBytes(Operation *root);

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOLLVM_CONVENTIONS_H
