#!/usr/bin/env bash
# Installs a wheel or a git URL into a fresh environment, and uses it away from the checkout, with
# the system's LLVM and compilers out of sight. PYTHON names another interpreter for it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export MLIR_SCATTER_CACHE_DIR=$work/cache

"${PYTHON:-$root/.venv/bin/python}" -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
pip install --quiet --disable-pip-version-check "$@"
cp "$root"/test/data/models/gcn_dynamo.{onnx,npz} "$work"
cd "$work"

# Runs a command in a mount namespace of its own, in which LLVM's files are empty.
without_llvm() {
  unshare --map-root-user --mount bash -euc '
    for file in /usr/lib/*/lib{LLVM,MLIR}*.so*; do
      [[ -L $file || ! -f $file ]] || mount --bind /dev/null "$file"
    done
    for folder in /usr/lib/llvm-*; do mount -t tmpfs none "$folder"; done
    PATH=$PWD/venv/bin exec "$@"' - "$@"
}

without_llvm mlir-scatter run gcn_dynamo.onnx --inputs gcn_dynamo.npz
without_llvm mlir-scatter import gcn_dynamo.onnx -o model.mlir
without_llvm scatter-opt --scatter-lower-to-loops model.mlir | grep -c scf.for
without_llvm mlir-scatter compile gcn_dynamo.onnx --emit object -o model.o
without_llvm mlir-scatter compile gcn_dynamo.onnx --emit ptx -o model.ptx
plugin=$(mlir-scatter plugin-path)
mlir-opt-22 --load-dialect-plugin="$plugin" --load-pass-plugin="$plugin" \
  --pass-pipeline='builtin.module(scatter-lower-to-cpu)' model.mlir | grep -c llvm.func
cc -shared -Wl,--no-undefined -o model.so model.o -lm \
  "$(python -c 'import mlir_scatter as ms; print(ms.paths.runtime_library())')"
site=$(echo venv/lib/python*/site-packages)
ls "$site"/mlir_scatter/{py.typed,_native*.so}
if nm --dynamic --defined-only "$site"/mlir_scatter/_native*.so | grep -v ' scatter_\| PyInit_'; then
  echo "the extension module exports more than its own symbols" >&2
  exit 1
fi

# The frameworks take gigabytes, so they are borrowed where the checkout has them for this Python.
for borrowed in "$root"/{.venv,build/peers}/"${site#venv/}"; do
  [[ ! -d $borrowed ]] || echo "$borrowed"
done >"$site/frameworks.pth"
ln -s "$(command -v bash)" venv/bin/bash
without_llvm python "$root/test/python/installed.py" "$root/README.md"
echo "$1 installs and runs"
