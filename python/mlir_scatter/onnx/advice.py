"""What a model's scatters cost on ONNX Runtime, and what to do about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import onnx

from .._ir.types import Array
from . import sessions
from .graphs import all_nodes, is_scatter, ordered_nodes, subgraphs
from .simplifier import Outcome, costs, simplify_model
from .simplifier.walk import ModelWalk


@dataclass(frozen=True)
class Advice:
    #: What ``simplify`` does with each scatter, and its part of the time, the largest first.
    scatters: list[tuple[Outcome, float]]
    #: The seconds of a run, or None where the parts are estimates, of the scatters' time alone.
    seconds: float | None
    #: Why the inputs that were given could not be timed.
    obstacle: str = ""


def _estimate(walk: ModelWalk, graph: onnx.GraphProto, times: dict[str, float]) -> None:
    with walk.entering(graph):
        for node in ordered_nodes(graph):
            walk.visit(node)
            for subgraph in subgraphs(node):
                _estimate(walk, subgraph, times)
            if is_scatter(node) and len(node.input) == 3 and node.output:
                times[node.output[0]] = costs.at_axis(walk.inference).node(node)


def advise(model: onnx.ModelProto, inputs: Mapping[str, Array] | None) -> Advice:
    """For a model without functions. With ``inputs``, it is profiled."""
    outcomes = simplify_model(model).outcomes
    times: dict[str, float] = {}
    seconds, obstacle = None, ""
    if inputs is not None and outcomes:
        try:
            seconds, each = sessions.profile(model, dict(inputs))
            times = dict(
                zip(("".join(x.output) for x in all_nodes(model.graph)), each, strict=True)
            )
        except sessions.SessionError as error:
            obstacle = str(error)
    if seconds is None and outcomes:
        _estimate(ModelWalk(model), model.graph, times)
    total = seconds or sum(times.values()) or 1
    parts = [(outcome, times.get(outcome.output, 0) / total) for outcome in outcomes]
    return Advice(sorted(parts, key=lambda part: -part[1]), seconds, obstacle)
