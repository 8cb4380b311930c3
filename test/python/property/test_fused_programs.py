"""Random graph programs, which invite fusion, give the reference's bits and errors.

Any value may be used again, so producers are shared, and destinations are read after their scatter.
"""

import numpy as np
import pytest
from differential import assert_same_outcome, outcome, seeds, threads
from random_kernels import pick

import mlir_scatter as ms

MATRIX, VECTOR, LIST = "tensor<?x?xf32>", "tensor<?xf32>", "tensor<?xi64>"
BOTH, ROW = "affine_map<(i, j) -> (i, j)>", "affine_map<(i, j) -> (i)>"


class Program:
    """Has one matrix with a row for each node, and one with a row for each edge, to start from."""

    def __init__(self, rng):
        self.rng, self.lines = rng, []
        self.values = {"nodes": ["%x"], "edges": ["%e"]}
        steps = [self.gather, self.scatter, self.scatter, self.arithmetic, self.scale]
        for _ in range(rng.integers(2, 7)):
            pick(rng, steps)()
        self.scatter()
        if rng.random() < 0.6:
            pick(rng, [self.arithmetic, self.scale])("nodes")
        self.results = [self.values["nodes"][-1], self.any(pick(rng, ["nodes", "edges"]))]
        self.results = self.results[: rng.integers(1, 3)]

    def emit(self, text, kind=None):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        if kind:
            self.values[kind].append(name)
        return name

    def any(self, kind):
        return (
            self.values[kind][-1] if self.rng.random() < 0.6 else pick(self.rng, self.values[kind])
        )

    def empty(self, kind):
        return self.emit(f"tensor.empty(%{kind}, %width) : {MATRIX}")

    def indices(self):
        bounds = pick(self.rng, ["error", "error", "error", "drop", "clamp"])
        return pick(self.rng, ["%from", "%to", "%to"]), f"axis 0 bounds {bounds}"

    def gather(self):
        (indices, options), init = self.indices(), self.empty("edges")
        self.emit(
            f"scatter.gather_rows {self.any('nodes')}[{indices}] into {init} {options}"
            f" : {MATRIX}[{LIST}] into {MATRIX}",
            "edges",
        )

    def scatter(self):
        (indices, options), data = self.indices(), self.any("nodes")
        if self.rng.random() < 0.5:
            value = self.emit(f"arith.constant {pick(self.rng, ['0.0', '0.0', '1.0'])} : f32")
            empty = self.empty("nodes")
            data = self.emit(f"linalg.fill ins({value} : f32) outs({empty} : {MATRIX}) -> {MATRIX}")
        reduction = pick(self.rng, ["add", "add", "mean", "max", "none", "mul"])
        include_self = pick(self.rng, ["true", "false"])
        self.emit(
            f"scatter.rows {reduction} {self.any('edges')} into {data}[{indices}] {options}"
            f" {{include_self = {include_self}}} : {MATRIX} into {MATRIX}[{LIST}]",
            "nodes",
        )

    def arithmetic(self, kind=None):
        kind = kind or pick(self.rng, ["nodes", "edges"])
        self.binary(kind, pick(self.rng, self.values[kind]), MATRIX, BOTH)

    def scale(self, kind=None):
        kind = kind or pick(self.rng, ["nodes", "edges"])
        self.binary(kind, f"%{kind}_weights", VECTOR, ROW)

    def binary(self, kind, other, other_type, other_map):
        op = pick(self.rng, ["addf", "subf", "mulf", "divf", "maximumf"])
        first = self.any(kind)
        init = first if self.rng.random() < 0.2 else self.empty(kind)
        self.emit(
            f"""linalg.generic {{indexing_maps = [{BOTH}, {other_map}, {BOTH}],
                                iterator_types = ["parallel", "parallel"]}}
                ins({first}, {other} : {MATRIX}, {other_type}) outs({init} : {MATRIX}) {{
            ^bb0(%a: f32, %b: f32, %unused: f32):
              %c = arith.{op} %a, %b : f32
              linalg.yield %c : f32
            }} -> {MATRIX}""",
            kind,
        )

    def __str__(self):
        types, body = ", ".join(MATRIX for _ in self.results), "\n".join(self.lines)
        return f"""
        func.func @main(%x: {MATRIX}, %e: {MATRIX}, %from: {LIST}, %to: {LIST},
                        %nodes_weights: {VECTOR}, %edges_weights: {VECTOR}) -> ({types}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %nodes = tensor.dim %x, %c0 : {MATRIX}
          %width = tensor.dim %x, %c1 : {MATRIX}
          %edges = tensor.dim %e, %c0 : {MATRIX}
          {body}
          return {", ".join(self.results)} : {types}
        }}"""


def draw_graph(rng, nodes, edges, width, stray):
    sources, targets = rng.integers(-nodes, nodes, (2, edges))
    if rng.random() < 0.3:
        targets = np.sort(targets % nodes)
    if stray:
        pick(rng, [sources, targets])[rng.integers(edges)] = nodes
    x, e, *weights = (
        rng.standard_normal(shape, np.float32)
        for shape in [(nodes, width), (edges, width), nodes, edges]
    )
    return x, e, sources, targets, *weights


@pytest.mark.parametrize("seed", seeds(16))
def test_cpu_matches_reference(seed):
    rng = np.random.default_rng(seed)
    text = str(Program(rng))
    reference = ms.compile(text, target="reference")
    width = [{}, {"vector_bits": 128}, {}, {"vector_bits": 256}][seed % 4]
    cpu = ms.compile(text, **width)
    sizes = [(3, 0, 2, False), (5, 9, 3, False), (5, 9, 3, True), (700, 5000, 19, seed % 5 == 0)]
    for size in sizes:
        arrays = draw_graph(rng, *size)
        expected = outcome(reference, *arrays)
        for count in (1, 2, 7):
            with threads(count):
                assert_same_outcome(outcome(cpu, *arrays), expected, f"{size}, {count}: {text}")
