//===- Dialect.h - The C API of the scatter dialect ---------------*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_C_DIALECT_H
#define SCATTER_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The handle also brings the dialect's models of upstream interfaces, and its
/// transform ops.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Scatter, scatter);

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

typedef enum MlirScatterReduction {
  MlirScatterReductionNone = 0,
  MlirScatterReductionAdd = 1,
  MlirScatterReductionSub = 2,
  MlirScatterReductionMul = 3,
  MlirScatterReductionDiv = 4,
  MlirScatterReductionMin = 5,
  MlirScatterReductionMax = 6,
  MlirScatterReductionMean = 7,
  MlirScatterReductionCustom = 8,
} MlirScatterReduction;

typedef enum MlirScatterBounds {
  MlirScatterBoundsError = 0,
  MlirScatterBoundsDrop = 1,
  MlirScatterBoundsClamp = 2,
  MlirScatterBoundsAssume = 3,
} MlirScatterBounds;

typedef enum MlirScatterForm {
  MlirScatterFormNd = 0,
  MlirScatterFormElements = 1,
  MlirScatterFormRows = 2,
} MlirScatterForm;

typedef enum MlirScatterSchedule {
  MlirScatterScheduleAuto = 0,
  MlirScatterScheduleSequential = 1,
  MlirScatterScheduleSplit = 2,
  MlirScatterScheduleOwnership = 3,
  MlirScatterScheduleSegments = 4,
  MlirScatterSchedulePrivatized = 5,
  MlirScatterScheduleAtomic = 6,
} MlirScatterSchedule;

typedef enum MlirScatterErrorKind {
  MlirScatterErrorKindIndex = 1,
  MlirScatterErrorKindShape = 2,
  MlirScatterErrorKindZeroDivision = 3,
  MlirScatterErrorKindValue = 4,
  MlirScatterErrorKindMemory = 5,
} MlirScatterErrorKind;

// NOLINTEND(modernize-use-using,performance-enum-size)

// Each of these enums has an attribute. `Get` loads the dialect, and returns a
// null attribute for a number that is not in the enum.

MLIR_CAPI_EXPORTED bool mlirAttributeIsAScatterReduction(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirAttribute
mlirScatterReductionAttrGet(MlirContext ctx, MlirScatterReduction value);
MLIR_CAPI_EXPORTED MlirScatterReduction
mlirScatterReductionAttrGetValue(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirTypeID mlirScatterReductionAttrGetTypeID(void);

MLIR_CAPI_EXPORTED bool mlirAttributeIsAScatterBounds(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirAttribute
mlirScatterBoundsAttrGet(MlirContext ctx, MlirScatterBounds value);
MLIR_CAPI_EXPORTED MlirScatterBounds
mlirScatterBoundsAttrGetValue(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirTypeID mlirScatterBoundsAttrGetTypeID(void);

MLIR_CAPI_EXPORTED bool mlirAttributeIsAScatterForm(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirAttribute mlirScatterFormAttrGet(MlirContext ctx,
                                                        MlirScatterForm value);
MLIR_CAPI_EXPORTED MlirScatterForm
mlirScatterFormAttrGetValue(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirTypeID mlirScatterFormAttrGetTypeID(void);

MLIR_CAPI_EXPORTED bool mlirAttributeIsAScatterSchedule(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirAttribute
mlirScatterScheduleAttrGet(MlirContext ctx, MlirScatterSchedule value);
MLIR_CAPI_EXPORTED MlirScatterSchedule
mlirScatterScheduleAttrGetValue(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirTypeID mlirScatterScheduleAttrGetTypeID(void);

MLIR_CAPI_EXPORTED bool mlirAttributeIsAScatterErrorKind(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirAttribute
mlirScatterErrorKindAttrGet(MlirContext ctx, MlirScatterErrorKind value);
MLIR_CAPI_EXPORTED MlirScatterErrorKind
mlirScatterErrorKindAttrGetValue(MlirAttribute attr);
MLIR_CAPI_EXPORTED MlirTypeID mlirScatterErrorKindAttrGetTypeID(void);

#ifdef __cplusplus
}
#endif

#endif // SCATTER_C_DIALECT_H
