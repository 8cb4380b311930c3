//===- scatter-opt.cpp - mlir-opt with the scatter dialect ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "scatter/Pipelines/Registration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  mlir::scatter::registerScatterDialect(registry);
  mlir::scatter::registerScatterPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "The scatter optimizer\n", registry));
}
