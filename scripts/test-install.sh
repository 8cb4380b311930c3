#!/usr/bin/env bash
# Installs a wheel or a git URL into a fresh environment, and uses it away from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export MLIR_SCATTER_CACHE_DIR=$work/cache PATH=$work/venv/bin:$PATH

"$root/.venv/bin/python" -m venv "$work/venv"
pip install --quiet --disable-pip-version-check "$@"
cp "$root"/test/data/models/gcn_dynamo.{onnx,npz} "$work"
cd "$work"

mlir-scatter run gcn_dynamo.onnx --inputs gcn_dynamo.npz
mlir-scatter import gcn_dynamo.onnx -o model.mlir
scatter-opt --scatter-lower-to-loops model.mlir | grep -c scf.for
plugin=$(mlir-scatter plugin-path)
mlir-opt-22 --load-dialect-plugin="$plugin" --load-pass-plugin="$plugin" \
  --pass-pipeline='builtin.module(scatter-lower-to-cpu)' model.mlir | grep -c llvm.func
mlir-scatter compile gcn_dynamo.onnx --emit object -o model.o
cc -shared -Wl,--no-undefined -o model.so model.o -lm \
  "$(python -c 'import mlir_scatter as ms; print(ms.paths.runtime_library())')"
ls venv/lib/python*/site-packages/mlir_scatter/py.typed
echo "$1 installs and runs"
