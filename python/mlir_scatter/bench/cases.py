"""Each row of the benchmark: our call through the public API, its peers and the right answer."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _ops, _runtime, graph
from .._arrays import Array
from . import peers, workloads
from .timing import Call


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    scale: float = 1.0
    libraries: Collection[str] = ()
    edge_index: Array | None = None
    """The graph of the training rows. By default it is random, with the size of Pubmed's."""


@dataclass(frozen=True)
class Case:
    ours: Call
    peers: dict[str, Call]
    expected: list[Array]
    exact: bool = True
    """Whether ours must have the very bits."""
    floor: Call | None = None


def _ours(w: workloads.Workload) -> Call:
    if w.op == "gcn_layer":
        arguments = w.extra["x"], w.extra["src"], w.indices, w.updates
        return partial(graph.propagate, *arguments, size=len(w.data))
    if w.op == "gat_softmax":
        return partial(graph.scatter_softmax, w.updates, w.indices, len(w.data))
    data = w.data.copy() if w.in_place else w.data
    options = {"axis": w.axis, "reduction": w.reduction, "include_self": w.include_self}
    defaults = {"axis": 0, "reduction": "none", "include_self": True}
    given: dict[str, Any] = {key: value for key, value in options.items() if value != defaults[key]}
    if w.in_place:
        given["out"] = data
    return partial(getattr(_ops, w.op), data, w.indices, w.updates, **given)


def _workload(name: str, settings: Settings) -> Case:
    w = workloads.make(name, settings.seed, settings.scale)
    others = peers.peers(w, settings.libraries)
    return Case(_ours(w), others, [workloads.reference(w)], w.op != "gat_softmax", peers.floor(w))


def _planned(settings: Settings) -> Case:
    """`gcn_layer` on a graph that both sides have prepared beforehand."""
    w = workloads.make("gcn_layer", settings.seed, settings.scale)
    features, sources, nodes = w.extra["x"], w.extra["src"], len(w.data)
    others: dict[str, Call] = {}
    if "scipy" in settings.libraries:
        from scipy.sparse import csr_array

        matrix = csr_array((w.updates, (w.indices, sources)), (nodes, len(features)))
        others["scipy/csr"] = lambda: matrix @ features
    ours = partial(
        graph.plan(w.indices, nodes, sources=sources, weights=w.updates).propagate, features
    )
    return Case(ours, others, [workloads.reference(w)], floor=peers.floor(w))


def _random_graph(settings: Settings, nodes: int, edges: int) -> tuple[int, Array]:
    nodes, edges = (max(1, round(count * settings.scale)) for count in (nodes, edges))
    return nodes, np.random.default_rng(settings.seed).integers(nodes, size=(2, edges))


def _model(name: str, settings: Settings) -> Case:
    """A graph layer as torch exported it to ONNX."""
    from .. import onnx

    path = Path(__file__).with_name("models") / f"{name}.onnx"
    nodes, edge_index = _random_graph(settings, 20_000, 400_000)
    x = np.random.default_rng(settings.seed).standard_normal((nodes, 8), np.float32)
    inputs = {"x": x, "edge_index": edge_index}
    others: dict[str, Call] = {}
    if "onnxruntime" in settings.libraries:
        session = peers.onnxruntime_session(path.read_bytes())
        others["onnxruntime"] = lambda: session.run(None, inputs)[0]
    model = onnx.compile(path)
    expected = onnx.compile(path, target="reference").run(inputs)["out0"]
    return Case(lambda: model.run(inputs)["out0"], others, [expected], exact=False)


def _training(weights: str, settings: Settings) -> Case:
    """A forward and a backward pass of `propagate` in torch, with 64 features."""
    import torch

    from .. import torch as mst

    nodes, edge_index = _random_graph(settings, 19_717, 88_648)
    if settings.edge_index is not None:
        nodes, edge_index = int(settings.edge_index.max()) + 1, settings.edge_index
    sources, targets = torch.from_numpy(edge_index)
    torch.set_num_threads(_runtime.get_num_threads())
    random = torch.Generator().manual_seed(settings.seed)
    x, cotangent = (torch.randn(nodes, 64, generator=random) for _ in range(2))
    scale = None if weights == "none" else torch.rand(len(sources), generator=random)
    inputs = [x.requires_grad_()]
    if scale is not None and weights == "learned":
        inputs.append(scale.requires_grad_())

    def weigh(rows: torch.Tensor) -> torch.Tensor:
        return rows if scale is None else rows * scale[:, None]

    def index_add() -> torch.Tensor:
        return torch.zeros_like(x).index_add_(0, targets, weigh(x.index_select(0, sources)))

    def scatter_add() -> torch.Tensor:
        rows = weigh(x.gather(0, sources[:, None].expand(-1, 64)))
        return torch.zeros_like(x).scatter_add_(0, targets[:, None].expand_as(rows), rows)

    def step(layer: Callable[[], torch.Tensor]) -> tuple[torch.Tensor, ...]:
        out = layer()
        return (out.detach(), *torch.autograd.grad(out, inputs, cotangent))

    others: dict[str, Call] = {}
    if "torch" in settings.libraries:
        others = {f"torch/{f.__name__}": partial(step, f) for f in (index_add, scatter_add)}
    ours = partial(step, partial(mst.propagate, x, sources, targets, scale, size=nodes))
    return Case(ours, others, [tensor.numpy() for tensor in step(index_add)], exact=False)


#: The rows that need torch to run at all.
TRAINING = {
    "train_unweighted": partial(_training, "none"),
    "train_fixed_weights": partial(_training, "fixed"),
    "train_learned_weights": partial(_training, "learned"),
}
CASES: dict[str, Callable[[Settings], Case]] = {
    **{name: partial(_workload, name) for name in workloads.NAMES},
    "gcn_layer_planned": _planned,
    **{name: partial(_model, name) for name in ("gcn_dynamo", "sage_mean_legacy")},
    **TRAINING,
}
#: The rows of the geometric mean. `tiny` measures a call's overhead rather than a kernel.
HEADLINE = frozenset(workloads.NAMES) - {"tiny"}
