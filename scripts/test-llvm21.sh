#!/usr/bin/env bash
# Builds the dialect, its passes and the plugin against conda-forge's MLIR 21, and runs the lit tests.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=${LLVM21_PREFIX:-$PWD/build-llvm21/prefix}
if [[ ! -d $prefix/lib/cmake/mlir ]]; then
  command -v micromamba >/dev/null || {
    echo "mlir-scatter: install micromamba, or set LLVM21_PREFIX to an installation of MLIR 21" >&2
    exit 1
  }
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
    mlir=21 llvmdev=21 llvm-tools=21
fi

# conda-forge's LLVM has no lit, and that of LLVM 22 does as well.
cmake --preset default -B build-llvm21 -DCMAKE_CXX_FLAGS_RELEASE="-O0 -DNDEBUG" \
  -DMLIR_DIR="$prefix/lib/cmake/mlir" -DLLVM_DIR="$prefix/lib/cmake/llvm" \
  -DSCATTER_LIT="$(llvm-config-22 --bindir)/lit" >/dev/null
cmake --build build-llvm21 --target scatter-opt ScatterPlugin ScatterRuntimeShared scatter-capi-test
ctest --test-dir build-llvm21 --tests-regex lit --verbose
