//===- TransformOps.cpp - The stages, on handles --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Pipelines/TransformOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Pipelines/Passes.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Legality.h"
#include "scatter/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::transform;

#define GET_OP_CLASSES
#include "scatter/Pipelines/TransformOps.cpp.inc"

using Outcome = DiagnosedSilenceableFailure;

static Outcome refuse(Operation *transform, Operation *target,
                      const Twine &why) {
  Outcome outcome = emitSilenceableFailure(transform)
                    << "cannot take '" << target->getName() << "', as " << why;
  outcome.attachNote(target->getLoc()) << "the payload op";
  return outcome;
}

/// Gives each target to `step`, which appends the ops that the result holds.
static Outcome applyToEach(
    Operation *transform, TransformResults &results, TransformState &state,
    function_ref<Outcome(Operation *, SmallVector<Operation *> &)> step) {
  SmallVector<Operation *> produced;
  Outcome outcome = Outcome::success();
  for (Operation *target :
       llvm::to_vector(state.getPayloadOps(transform->getOperand(0)))) {
    Outcome next = step(target, produced);
    if (!next.succeeded()) {
      outcome = std::move(next);
      break;
    }
  }
  for (OpResult result : transform->getResults())
    results.set(result, produced);
  return outcome;
}

static LogicalResult runOn(OpPassManager &passes, Operation *target) {
  PassManager pm(target->getName());
  static_cast<OpPassManager &>(pm) = passes;
  return pm.run(target);
}

static Outcome definiteUnless(LogicalResult result) {
  return succeeded(result) ? Outcome::success() : Outcome::definiteFailure();
}

Outcome ScatterGeneralizeOp::apply(TransformRewriter &,
                                   TransformResults &results,
                                   TransformState &state) {
  return applyToEach(*this, results, state, [&](Operation *op, auto &produced) {
    if (!isNamedOp(op))
      return refuse(*this, op, "it is neither a scatter nor a gather");
    FailureOr<SmallVector<GenericOp>> generics = generalize(op);
    if (succeeded(generics))
      llvm::append_range(produced, *generics);
    return definiteUnless(generics);
  });
}

Outcome ScatterFuseOp::apply(TransformRewriter &, TransformResults &results,
                             TransformState &state) {
  return applyToEach(*this, results, state, [&](Operation *op, auto &produced) {
    if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return refuse(*this, op, "it is neither a function nor a module");
    OpPassManager passes(op->getName());
    passes.addPass(createFusePass());
    produced.push_back(op);
    return definiteUnless(runOn(passes, op));
  });
}

static bool isFlag(StringRef parameter) {
  return parameter == "stage" || parameter == "stream";
}

LogicalResult ScatterScheduleOp::verify() {
  if (!symbolizeSchedule(getSchedule()))
    return emitOpError() << "has the unknown schedule " << getScheduleAttr();
  for (NamedAttribute parameter : getParameters()) {
    StringRef name = parameter.getName();
    if (!isFlag(name) &&
        !llvm::is_contained({"tasks", "dim", "block", "ahead"}, name))
      return emitOpError() << "has the unknown parameter '" << name << "'";
    int64_t least = name == "dim" ? -1 : name == "ahead" ? 0 : 1;
    auto value = dyn_cast<IntegerAttr>(parameter.getValue());
    if (isFlag(name) && !isa<BoolAttr>(parameter.getValue()))
      return emitOpError() << "expected a bool for '" << name << "'";
    if (!isFlag(name) && (!value || !value.getType().isSignlessInteger(64) ||
                          value.getInt() < least))
      return emitOpError() << "expected an integer of at least " << least
                           << " for '" << name << "'";
  }
  return success();
}

/// Why the kernel of `op` cannot take `schedule` and `parameters`, or nothing.
static StringRef findObstacle(GenericOp op, Schedule schedule,
                              DictionaryAttr parameters) {
  auto type = cast<MemRefType>(op.getDestType());
  Type element = type.getElementType();
  if (!type.isStrided() || isNarrowType(element) ||
      element != getSignless(element))
    return "it must first go through scatter-cast-to-storage";
  if (schedule != Schedule::Sequential &&
      llvm::is_contained(type.getShape(), 0))
    return "its destination is empty";
  if (auto dim = parameters.getAs<IntegerAttr>("dim")) {
    int64_t cut = dim.getInt();
    if (cut < 0 ? !op.getUnique()
                : cut >= type.getRank() || op.getBinding()[cut] == kKeyDim)
      return "'dim' is neither bound to a loop nor -1 with 'unique' indices";
  }
  return findObstacle(schedule, op, LoopRoles(op), Backend::Cpu);
}

Outcome ScatterScheduleOp::apply(TransformRewriter &, TransformResults &results,
                                 TransformState &state) {
  Schedule schedule = *symbolizeSchedule(getSchedule());
  return applyToEach(*this, results, state, [&](Operation *op, auto &produced) {
    auto kernel = dyn_cast<KernelOp>(op);
    auto generic = dyn_cast<GenericOp>(op);
    if (generic && !kernel)
      kernel = dyn_cast<KernelOp>(op->getParentOp());
    if (!kernel && (!generic || generic.getNumResults() != 0)) {
      if (!isa<ScatterOpInterface, CombineOp, GenericOp>(op))
        return refuse(*this, op, "it is neither a scatter nor a kernel");
      if (!getParameters().empty())
        return refuse(*this, op, "only a kernel on memrefs has parameters");
      op->setAttr("schedule", ScheduleAttr::get(getContext(), schedule));
      produced.push_back(op);
      return Outcome::success();
    }

    if (kernel && !kernel.getParameters().empty())
      return refuse(*this, op, "it has parameters already");
    StringRef obstacle = ::findObstacle(kernel ? kernel.getMainOp() : generic,
                                        schedule, getParameters());
    if (!obstacle.empty())
      return refuse(*this, op, obstacle);
    if (!kernel)
      kernel = formKernel(generic);
    kernel.setSchedule(schedule);
    Emitter e(kernel);
    for (NamedAttribute parameter : getParameters())
      kernel.addParameter(
          parameter.getName(),
          isFlag(parameter.getName())
              ? e.boolean(cast<BoolAttr>(parameter.getValue()).getValue())
              : e.index(cast<IntegerAttr>(parameter.getValue()).getInt()));
    produced.push_back(kernel);
    return Outcome::success();
  });
}

LogicalResult ScatterLowerOp::verify() {
  if (getTo() != "loops" && getTo() != "vector")
    return emitOpError() << R"(expected "loops" or "vector", but got )"
                         << getToAttr();
  return success();
}

Outcome ScatterLowerOp::apply(TransformRewriter &, TransformResults &results,
                              TransformState &state) {
  LocalTarget to =
      getTo() == "vector" ? LocalTarget::Vector : LocalTarget::Loops;
  return applyToEach(*this, results, state, [&](Operation *op, auto &) {
    if (isa_and_present<KernelOp, GenericOp, CombineOp>(op->getParentOp()))
      return refuse(*this, op, "it is part of another op");
    if (isa_and_present<ScatterDialect>(op->getDialect()) &&
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return refuse(*this, op, "it must first be bufferized");
    return definiteUnless(lowerOps(op, {to, getVectorBits()}, runOn));
  });
}

namespace {
struct Extension : TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)
  using Base::Base;

  template <typename... Dialects>
  void declareGeneratedDialects() {
    (declareGeneratedDialect<Dialects>(), ...);
  }

  void init() {
    declareGeneratedDialects<
        affine::AffineDialect, bufferization::BufferizationDialect,
        cf::ControlFlowDialect, complex::ComplexDialect, func::FuncDialect,
        LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect,
        ScatterDialect, scf::SCFDialect, vector::VectorDialect>();
    registerTransformOps<
#define GET_OP_LIST
#include "scatter/Pipelines/TransformOps.cpp.inc"
        >();
  }
};
} // namespace

void scatter::registerTransformDialectExtension(DialectRegistry &registry) {
  registry.addExtensions<Extension>();
}
