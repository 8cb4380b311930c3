"""Run by scripts/test-install.sh: the README's examples, then the package beside other LLVMs."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from manual import ROOT, run_page

import mlir_scatter as ms

NEIGHBOURS = {
    "jax": "import jax; assert jax.jit(lambda x: x + 1)(1) == 2",
    "triton": "import triton._C.libtriton as t; t.ir.load_dialects(t.ir.context())",
    "iree": "from iree.compiler import ir; ir.Module.parse('module {}', ir.Context())",
    "torch_mlir": "from torch_mlir import ir; ir.Module.parse('module {}', ir.Context())",
}
OURS = "import mlir_scatter as ms; assert ms.scatter_rows([0.0], [0], [2.0]).tolist() == [2.0]"

assert Path(ms.__file__).is_relative_to(sys.prefix)
assert ms.paths.scatter_opt().parent == Path(sys.prefix, "bin").resolve()
Path("test").symlink_to(ROOT / "test")
run_page(Path(sys.argv[1]))
for name, theirs in NEIGHBOURS.items():
    if not importlib.util.find_spec(name):
        print(f"{name} is not installed")
        continue
    for order in ((OURS, theirs), (theirs, OURS)):
        uncached = {"MLIR_SCATTER_CACHE_MIB": "0", "JAX_PLATFORMS": "cpu"}
        subprocess.run([sys.executable, "-c", "\n".join(order)], check=True, env=uncached)
    print(f"loads beside {name}")
