//===- ScatterPlugin.cpp - Entry points for stock mlir-opt ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "scatter/Pipelines/Registration.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Scatter", SCATTER_VERSION,
          [](DialectRegistry *registry) {
            scatter::registerScatterDialect(*registry);
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Scatter", SCATTER_VERSION,
          scatter::registerScatterPasses};
}
