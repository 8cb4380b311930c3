//===- ValueBounds.cpp - Bounds on sizes, for upstream's analysis ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// The result has the shape of the first operand.
template <typename OpTy>
struct PassThroughModel
    : ValueBoundsOpInterface::ExternalModel<PassThroughModel<OpTy>, OpTy> {
  void
  populateBoundsForShapedValueDim(Operation *op, Value value, int64_t dim,
                                  ValueBoundsConstraintSet &constraints) const {
    constraints.bound(value)[dim] ==
        constraints.getExpr(op->getOperand(0), dim);
  }
};

struct ExtentModel
    : ValueBoundsOpInterface::ExternalModel<ExtentModel, ExtentOp> {
  void
  populateBoundsForIndexValue(Operation *, Value value,
                              ValueBoundsConstraintSet &constraints) const {
    constraints.bound(value) >= 0;
  }
};
} // namespace

void scatter::registerValueBoundsModels(DialectRegistry &registry) {
  // Upstream itself ties the results of an op in destination-passing style to
  // its destinations.
  registry.addExtension(+[](MLIRContext *context, ScatterDialect *) {
    CheckOp::attachInterface<PassThroughModel<CheckOp>>(*context);
    PlannedOp::attachInterface<PassThroughModel<PlannedOp>>(*context);
    ExtentOp::attachInterface<ExtentModel>(*context);
  });
}
