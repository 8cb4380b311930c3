//===- Bindings.h - The parts of the extension module -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PYTHON_BINDINGS_BINDINGS_H
#define SCATTER_PYTHON_BINDINGS_BINDINGS_H

#include <nanobind/nanobind.h>

namespace mlir::scatter::python {
namespace nb = nanobind;

void bindArrays(nb::module_ &module);
void bindDispatcher(nb::module_ &module);
void bindGpu(nb::module_ &module);
void bindShortcuts(nb::module_ &module);
void bindTorch(nb::module_ &module);

} // namespace mlir::scatter::python

#endif // SCATTER_PYTHON_BINDINGS_BINDINGS_H
