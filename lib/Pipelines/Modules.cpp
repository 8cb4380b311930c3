//===- Modules.cpp - Pipelines over whole modules -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Pass/PassRegistry.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Pipelines/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_INEACHMODULEPASS
#define GEN_PASS_DEF_VERIFYLOWEREDPASS
#include "scatter/Pipelines/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

Operation *scatter::findNonLLVMOp(Operation *root) {
  Operation *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    // These have their own ways down, with all that is in them.
    if (dialect == "gpu" || dialect == "transform")
      return WalkResult::skip();
    if (dialect == "llvm" || isa<ModuleOp>(op))
      return WalkResult::advance();
    found = op;
    return WalkResult(success(isa<UnrealizedConversionCastOp>(op)));
  });
  return found;
}

static Operation *findOwnOp(Operation *root) {
  Operation *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa_and_present<ScatterDialect>(op->getDialect()) &&
        !isa<RequireOp>(op))
      found = op;
    return WalkResult(success(!found));
  });
  return found;
}

namespace {
struct VerifyLoweredPass
    : scatter::impl::VerifyLoweredPassBase<VerifyLoweredPass> {
  using Base::Base;

  void runOnOperation() final {
    markAllAnalysesPreserved();
    if (Operation *op = toLLVM ? findNonLLVMOp(getOperation())
                               : findOwnOp(getOperation())) {
      op->emitOpError(toLLVM ? "cannot be lowered to the LLVM dialect"
                             : "cannot be lowered by this pipeline");
      signalPassFailure();
    }
  }
};

struct InEachModulePass
    : scatter::impl::InEachModulePassBase<InEachModulePass> {
  using Base::Base;

  explicit InEachModulePass(OpPassManager passes)
      : pipeline(std::move(passes)) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::interleave(
        pipeline.getPasses(), stream,
        [&](Pass &pass) { pass.printAsTextualPipeline(stream); }, ",");
    pipelineText = text;
  }

  LogicalResult initializeOptions(
      StringRef options,
      function_ref<LogicalResult(const Twine &)> errorHandler) final {
    if (failed(Base::initializeOptions(options, errorHandler)))
      return failure();
    pipeline.clear();
    std::string problem;
    llvm::raw_string_ostream stream(problem);
    return succeeded(parsePassPipeline(pipelineText, pipeline, stream))
               ? success()
               : errorHandler(problem);
  }

  void getDependentDialects(DialectRegistry &registry) const final {
    pipeline.getDependentDialects(registry);
  }

  LogicalResult runOn(ModuleOp module) {
    auto nested = llvm::to_vector(module.getOps<ModuleOp>());
    for (ModuleOp inner : nested)
      if (!inner->hasAttr(
              transform::TransformDialect::kWithNamedSequenceAttrName) &&
          failed(runOn(inner)))
        return failure();

    std::vector<Region> contents(nested.size());
    for (auto [inner, content] : llvm::zip_equal(nested, contents)) {
      content.takeBody(inner.getBodyRegion());
      inner.getBodyRegion().emplaceBlock();
    }
    LogicalResult result = runPipeline(pipeline, module);
    for (auto [inner, content] : llvm::zip_equal(nested, contents))
      inner.getBodyRegion().takeBody(content);
    return result;
  }

  void runOnOperation() final {
    if (failed(runOn(getOperation())))
      signalPassFailure();
  }

  OpPassManager pipeline{ModuleOp::getOperationName()};
};
} // namespace

std::unique_ptr<Pass> scatter::createInEachModulePass(OpPassManager pipeline) {
  return std::make_unique<InEachModulePass>(std::move(pipeline));
}
