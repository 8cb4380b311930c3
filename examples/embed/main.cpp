//===- main.cpp - The scatter dialect in another compiler -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Runs a pass of its own on a file, and then one of the dialect's pipelines.

#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Pipelines/Registration.h"

using namespace mlir;

namespace {
/// This compiler skips an update whose index is out of range, as XLA does.
struct DropBadIndices : PassWrapper<DropBadIndices, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DropBadIndices)

  void runOnOperation() override {
    getOperation().walk(
        [](scatter::RowsOp op) { op.setBounds(scatter::Bounds::Drop); });
    llvm::outs() << getOperation() << "\n";
  }
};
} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: embed-example FILE.mlir\n";
    return 2;
  }
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  scatter::registerScatterDialect(registry);
  scatter::registerScatterPasses();
  MLIRContext context(registry);

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  auto pm = PassManager::on<ModuleOp>(&context);
  pm.addPass(std::make_unique<DropBadIndices>());
  if (!module || failed(parsePassPipeline("scatter-lower-to-loops", pm)) ||
      failed(pm.run(*module)))
    return 1;
  llvm::outs() << *module << "\n";
  return 0;
}
