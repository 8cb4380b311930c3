"""`scatter-lower-to-mpi` gives programs whose ranks hold the blocks of the reference's result."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mlir_scatter as ms

TEXT = """
shard.grid @grid(shape = {grid})
func.func @main(%data: tensor<8x4xf32>, %indices: {indices}, %updates: {updates})
    -> tensor<8x4xf32> attributes {{llvm.emit_c_interface}} {{
  %s0 = shard.sharding @grid split_axes = {axes[0]} : !shard.sharding
  %s1 = shard.sharding @grid split_axes = {axes[1]} : !shard.sharding
  %s2 = shard.sharding @grid split_axes = {axes[2]} : !shard.sharding
  %s3 = shard.sharding @grid split_axes = {axes[3]} : !shard.sharding
  %d = shard.shard %data to %s0 : tensor<8x4xf32>
  %i = shard.shard %indices to %s1 : {indices}
  %u = shard.shard %updates to %s2 : {updates}
  %out = {op}
  %o = shard.shard %out to %s3 : tensor<8x4xf32>
  return %o : tensor<8x4xf32>
}}
"""
RANK = """
import ctypes, sys
import numpy as np
from mpi4py import MPI

class Descriptor(ctypes.Structure):
    _fields_ = [("words", ctypes.c_int64 * 7)]

for case in sys.argv[1:]:
    file = np.load(f"{case}/{MPI.COMM_WORLD.rank}.npz")
    *inputs, expected = (file[name] for name in file)
    steps = [np.array(x.strides) // x.itemsize for x in inputs]
    words = [(x.ctypes.data,) * 2 + (0, *x.shape, *s) for x, s in zip(inputs, steps)]
    out, *given = (Descriptor(each) for each in [(), *words])
    ctypes.CDLL(f"{case}/module.so")._mlir_ciface_main(*map(ctypes.byref, [out, *given]))
    assert ctypes.string_at(out.words[1], expected.nbytes) == expected.tobytes(), case
    sys.stdout.write("done\\n")
"""
ROWS = (
    "scatter.rows {} %u into %d[%i] axis 0 : tensor<64x4xf32> into tensor<8x4xf32>[tensor<64xi64>]"
)
ELEMENTS = "scatter.elements add %u into %d[%i] axis 1 : {0}f32> into tensor<8x4xf32>[{0}i64>]"
ND = "scatter.nd mean %u into %d[%i] : tensor<64xf32> into tensor<8x4xf32>[tensor<64x2xi64>]"
GATHER = """scatter.gather_rows %d[%i] into %u axis 0
    : tensor<8x4xf32>[tensor<8xi64>] into tensor<8x4xf32>"""
#: The op, the shapes of the indices and updates, each tensor's axes, and whether it communicates.
CASES = {
    "window": (ROWS.format("add"), (64,), (64, 4), "[[],[0]] [[]] [[],[0]] [[],[0]]", False),
    "destination": (ROWS.format("mean"), (64,), (64, 4), "[[0]] [[]] [[]] [[0]]", False),
    "batch": (ELEMENTS.format("tensor<8x6x"), (8, 6), (8, 6), "[[0]] [[0]] [[0]] [[0]]", False),
    "short": (ELEMENTS.format("tensor<4x6x"), (4, 6), (4, 6), "[[0]] [[]] [[]] [[0]]", True),
    "both": (ROWS.format("add"), (64,), (64, 4), "[[0]] [[0]] [[0]] [[0]]", True),
    "moved": (ROWS.format("none"), (64,), (64, 4), "[[0]] [[]] [[]] [[],[0]]", True),
    "gather": (GATHER, (8,), (8, 4), "[[0]] [[0]] [[0]] [[0]]", True),
    "two_keys": (ND, (64, 2), (64,), "[[0],[1]] [[1]] [[1]] [[0],[1]]", True),
}


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def block(array, axes, grid, rank):
    place = np.unravel_index(rank, grid)
    for dim, own in enumerate(re.findall(r"\[(\d?)\]", axes)):
        array = np.split(array, grid[int(own)], dim)[place[int(own)]] if own else array
    return np.ascontiguousarray(array)


def build(name, folder):
    op, indices, updates, axes, communicates = CASES[name]
    types = {"indices": tensor(indices, "i64"), "updates": tensor(updates, "f32")}
    grid = (2, 2) if "[1]" in axes or name == "short" else (4,)
    text = TEXT.format(grid="x".join(map(str, grid)), axes=axes.split(), op=op, **types)
    lowered = ms.run_passes(text, "scatter-lower-to-mpi").text
    assert bool(re.search("MPI_All", lowered)) == communicates
    folder.mkdir()
    translate = ["mlir-translate-22", "--mlir-to-llvmir", "-o", folder / "module.ll"]
    subprocess.run(translate, input=lowered.encode(), check=True)
    libraries = Path(sys.prefix) / "lib"
    link = [ms.paths.runtime_library(), f"-L{libraries}", "-lmpi", f"-Wl,-rpath,{libraries}"]
    flags = ["-shared", "-fPIC", "-w", "-Wl,-Bsymbolic", "-o", folder / "module.so"]
    subprocess.run(["clang-22", folder / "module.ll", *link, *flags], check=True)

    rng = np.random.default_rng(0)
    data, values = (rng.standard_normal(shape).astype(np.float32) for shape in ((8, 4), updates))
    limit = 8 if len(indices) == 1 else 4
    arrays = [data, rng.integers(-limit, limit, indices), values]
    plain = re.sub(r"(?m)^.*shard\.(grid|sharding ).*$", "", text)
    plain = re.sub(r"shard\.shard (%\w+) to %s\d : (.*)", r"tensor.cast \1 : \2 to \2", plain)
    arrays.append(ms.compile(plain, target="reference")(*arrays))
    for rank in range(4):
        blocks = (block(*each, grid, rank) for each in zip(arrays, axes.split(), strict=True))
        np.savez(folder / f"{rank}.npz", *blocks)
    return folder


def test_ranks_compute_their_blocks(launch, tmp_path):
    pytest.importorskip("mpi4py")
    folders = [build(name, tmp_path / name) for name in CASES]
    output = launch("mpi", 4, sys.executable, "-m", "mpi4py", "-c", RANK, *folders)
    assert output.count("done") == 4 * len(CASES)


def test_blocks_must_be_equal():
    op, _, _, axes, _ = CASES["destination"]
    types = {"indices": "tensor<64xi64>", "updates": "tensor<64x4xf32>"}
    with pytest.raises(ValueError, match="cannot split a size of 8 into 3 equal blocks"):
        ms.run_passes(
            TEXT.format(grid=3, axes=axes.split(), op=op, **types), "scatter-lower-to-mpi"
        )
