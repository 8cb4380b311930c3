"""Two families of problems beside torch: random shapes, to find cliffs, and fixed graphs."""

import contextlib
import math
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from .. import _ops, _runtime, graph
from .. import torch as drop_in
from .._arrays import as_array
from .timing import Call, best_times

_KINDS = ["rows"] * 3 + ["elements"] * 2 + ["nd", "gather_rows", "gather_elements"]
_REDUCTIONS = ["add"] * 3 + ["none"] * 2 + ["max", "mean"]
_TYPES = [torch.float32] * 6 + [torch.float64, torch.int64, torch.float16, torch.bfloat16]
_WIDTHS = [1, 1, 3, 4, 9, 16, 33, 64, 128, 300, 1024]
_TORCH_NAMES = {"add": "sum", "max": "amax", "mean": "mean"}
#: Nodes, edges and features: Cora, hidden layers, the size of ogbn-arxiv, and a denser graph.
_GRAPHS = [
    (2708, 13_000, 16),
    (20_000, 400_000, 16),
    (20_000, 400_000, 64),
    (20_000, 400_000, 256),
    (170_000, 1_200_000, 128),
    (200_000, 3_000_000, 47),
]


class Problem(NamedTuple):
    name: str
    #: Our call, which also takes ``target``.
    core: Any
    peers: list[Call]
    in_torch: Call | None = None


def _index(rng: Generator, spread: str, size: int, shape: Any, axis: int) -> Tensor:
    index = (rng.random(shape) ** (4 if spread == "skewed" else 1) * size).astype(np.int64)
    return torch.from_numpy(np.sort(index, axis) if spread == "sorted" else index)


def _core(name: str, *tensors: Tensor, **options: Any) -> Call:
    return partial(getattr(_ops, name), *map(as_array, tensors), **options)


def _draw(rng: Generator, scale: float) -> Problem:
    kind, reduction = str(rng.choice(_KINDS)), str(rng.choice(_REDUCTIONS))
    spread, dtype = str(rng.choice(["uniform", "skewed", "sorted"])), _TYPES[rng.integers(10)]
    elements, width = int(scale * 10 ** rng.uniform(4, 7)), int(rng.choice(_WIDTHS))
    outer = 1 if kind == "nd" else int(rng.choice([1, 1, 1, 8, 64, 1000]))
    count = max(elements // (outer * width), 4)
    before = [outer] if 1 < outer <= 2 * elements // (width * count) else []
    after, axis = [width] * (width > 1), len(before)
    size = max(int(count * 10 ** rng.uniform(-2.5, 0.5)), 4)
    keyed = [math.isqrt(size)] * 2 if kind == "nd" else [size]
    data, updates = (
        torch.from_numpy(4 * rng.standard_normal([*before, *middle, *after])).to(dtype)
        for middle in (keyed, [count])
    )
    if kind == "nd" or kind.startswith("gather"):
        reduction = "add" if kind == "nd" and reduction != "none" else "none"
    name = f"{kind} {reduction} {str(dtype)[6:]} {spread} {[*updates.shape]} in {[*data.shape]}"

    if kind == "nd":
        flat = _index(rng, spread, math.prod(keyed), count, 0)
        parts = flat // keyed[1], flat % keyed[1]
        core = _core("scatter_nd", data, torch.stack(parts, -1), updates, reduction=reduction)
        put = data, parts, updates, reduction == "add"
        return Problem(
            name, core, [partial(torch.index_put, *put)], partial(drop_in.index_put, *put)
        )
    by_rows = kind.endswith("rows")
    index = _index(rng, spread, size, *((count, 0) if by_rows else (updates.shape, axis)))
    full = index.view(-1, *[1] * len(after)).expand_as(updates) if by_rows else index
    if kind.startswith("gather"):
        peers: list[Call] = [partial(data.gather, axis, full)]
        peers += [partial(data.index_select, axis, index)] * by_rows
        layer = partial(drop_in.index_select if by_rows else drop_in.gather, data, axis, index)
        return Problem(name, _core(kind, data, index, axis=axis), peers, layer)
    function = "scatter" if reduction == "none" else "scatter_reduce"
    how = [] if reduction == "none" else [_TORCH_NAMES[reduction]]
    theirs, ours = (
        partial(getattr(x, function), data, axis, full, updates, *how) for x in (torch, drop_in)
    )
    peers = [theirs]
    if by_rows and reduction in ("none", "add"):
        peers.append(partial(data.index_add if how else data.index_copy, axis, index, updates))
    core = _core(f"scatter_{kind}", data, index, updates, axis=axis, reduction=reduction)
    return Problem(name, core, peers, ours)


def sweep(seed: int, scale: float, count: int) -> Iterator[Problem]:
    rng = np.random.default_rng(seed)
    return (_draw(rng, scale) for _ in range(count))


def planned(seed: int, scale: float) -> Iterator[Problem]:
    """FBGEMM, MKL and SciPy get the edges sorted for free, as we do through a plan."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(seed)
    for *counts, width in _GRAPHS:
        nodes, edges = (max(int(n * scale * rng.uniform(0.9, 1.1)), 1) for n in counts)
        features = rng.standard_normal((nodes, width), np.float32)
        sources, targets = rng.integers(nodes, size=(2, edges))
        weights = rng.random(edges, np.float32)
        plan = graph.plan(targets, nodes, sources=sources, weights=weights)
        arrays = weights[plan.order], sources[plan.order].astype(np.int32), plan.starts.copy()
        x, values, columns, starts = map(torch.from_numpy, (features, *arrays))
        bag = partial(torch.nn.functional.embedding_bag, mode="sum", include_last_offset=True)
        peers: list[Call] = [
            partial(bag, columns, x, starts, per_sample_weights=values),
            partial(
                torch.sparse.mm, torch.sparse_csr_tensor(starts, columns, values, (nodes, nodes)), x
            ),
            partial(csr_array(arrays, (nodes, nodes)).__matmul__, features),
        ]
        name = f"{nodes} nodes, {edges} edges, {width} features"
        yield Problem(name, partial(plan.propagate, features), peers)


def run(problems: Iterator[Problem], in_torch: bool) -> bool:
    """Print a line for each, and say whether all had the bits of the plain loops."""
    torch.set_num_threads(_runtime.get_num_threads())
    ratios, all_right = [], True
    for problem in problems:
        is_right = problem.core().tobytes() == problem.core(target="loops").tobytes()
        calls = [
            problem.in_torch if in_torch and problem.in_torch else problem.core,
            *problem.peers,
        ]
        named = {str(number): call for number, call in enumerate(calls)}
        ours, *theirs = best_times(named, 0, lambda _: contextlib.nullcontext()).values()
        ratios.append(min(theirs) / ours)
        all_right &= is_right
        verdict = "" if is_right else " WRONG"
        print(f"{ratios[-1]:7.2f}x {ours * 1e3:9.3f} ms  {problem.name}{verdict}", flush=True)
    print(
        f"{statistics.geometric_mean(ratios):.2f} times the best peer; behind on "
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}; worst {min(ratios):.2f}"
    )
    return all_right
