"""Which scatters cost the time, what to run next, and how we would compile each."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import mlir_scatter

from .._library import native
from .._progress import progress
from . import models
from .arrays import Arrays, add_inputs, read_model_inputs

if TYPE_CHECKING:
    import onnx

    from ..onnx.advice import Advice

_PIPELINE = "scatter-lower-to-vector{remarks=true}"
_SCATTERS = ("scatter.nd", "scatter.elements", "scatter.rows", "scatter.window")
_COSTLIEST = 5
_NO_KERNEL = "it was folded away, merged into another op, or is one that we do not compile"


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    add_inputs(parser, "time and explain the model on these arrays")
    parser.add_argument("--all", action="store_true", help="also the ops that are not scatters")


def _print_advice(advice: Advice, path: Path) -> None:
    count, fates = len(advice.scatters), [outcome.fate for outcome, _ in advice.scatters]
    subject = f"{count} scatter{'s' * (count > 1)}"
    if advice.seconds is None:
        reason = f"not timed: {advice.obstacle}" if advice.obstacle else "--inputs times them"
        print(f"The model has {subject}. Estimated shares of their time ({reason}):")
    else:
        share = sum(part for _, part in advice.scatters)
        print(f"{share:.0%} of {advice.seconds * 1e3:.3g} ms on ONNX Runtime goes to {subject}:")
    for outcome, part in advice.scatters[:_COSTLIEST]:
        print(f"  {part:4.0%} {outcome.op} {outcome.node!r} {outcome.source}".rstrip())
    model = shlex.quote(str(path))
    print("Next:")
    if fates.count("removed") < count:
        print(f"  mlir-scatter accelerate {model} -o fast.onnx  # our kernels, in ONNX Runtime")
    if changed := count - fates.count("stays"):
        print(f"  mlir-scatter simplify {model} -o simple.onnx  # rewrites {changed} of {count}")
    print(f"  mlir-scatter bench {model}  # times each form\n", flush=True)


def _import(model: onnx.ModelProto, inputs: Arrays | None) -> list[str]:
    """The whole model if we can compile it, and otherwise the regions around its scatters."""
    from ..onnx.accelerator.graph import RegionTaker
    from ..onnx.errors import UnsupportedError
    from ..onnx.importer import check_supported, import_graph
    from ..onnx.loading import load_weights
    from ..onnx.model import import_for_inputs

    try:
        check_supported(model.graph)
        load_weights(model)
        if inputs is None:
            return [import_graph(model, weights_as_arguments=True).text]
        return [import_for_inputs(model, inputs)[0].text]
    except UnsupportedError:
        pass
    for info in model.graph.input:
        if inputs and info.name in inputs:
            shape = info.type.tensor_type.shape
            shape.ClearField("dim")
            for size in inputs[info.name].shape:
                shape.dim.add(dim_value=size)
    return [function.text for function in RegionTaker(model, for_report=True).functions]


def _from_onnx(path: Path, inputs: Path | None) -> tuple[list[str], dict[str, list[str]]]:
    """The texts, and for the location of each scatter a heading and the first notes."""
    from ..onnx.advice import advise
    from ..onnx.graphs import all_nodes
    from ..onnx.loading import inline_functions, open_model
    from ..onnx.model import ModelInputs
    from ..onnx.node import node_label
    from ..onnx.simplifier.outcomes import warn_of_races

    model = inline_functions(open_model(path))
    arrays = read_model_inputs(inputs, model)
    arrays = None if arrays is None else ModelInputs(model.graph).check(arrays)
    advice, notes = advise(model, arrays), {}
    if advice.scatters:
        _print_advice(advice, path)
    warn_of_races([x for x, _ in advice.scatters], "`mlir-scatter accelerate` replaces such nodes")
    for outcome, _ in advice.scatters:
        verdict = "keeps it:" if outcome.fate == "stays" else "makes it"
        notes[outcome.node] = [
            f"{outcome.op} '{outcome.node}'",
            f"simplify {verdict} {outcome.detail}",
        ]
    for node in all_nodes(model.graph):
        if node.op_type in ("OneHot", "MaxUnpool"):
            notes[node_label(node)] = [f"{node.op_type} '{node_label(node)}'"]
    return _import(model, arrays), notes


def _from_mlir(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    text, headings = models.read_mlir(path), {}
    for op in native.describe_ops(text):
        if op.name in _SCATTERS:
            title = f"{op.name} {op.attributes.get('reduction', '')}".rstrip()
            name = "" if op.location.startswith("input:") else f", '{op.location}'"
            headings[op.location] = [f"{title} at {path}:{op.line}{name}"]
    return [text], headings


def run(arguments: argparse.Namespace) -> None:
    if not models.is_mlir(arguments.model):
        texts, scatters = _from_onnx(arguments.model, arguments.inputs)
    elif arguments.inputs:
        raise ValueError(
            "--inputs is for ONNX models; give an .mlir function static shapes instead"
        )
    else:
        texts, scatters = _from_mlir(arguments.model)
    remarks: dict[str, list[str]] = {location: [] for location in scatters}
    for text in progress(texts, "compiling"):
        for remark in mlir_scatter.run_passes(text, _PIPELINE).remarks:
            remarks.setdefault(remark.location, []).append(remark.message)
    if not scatters:
        print("The model has no scatters.")
    for location, messages in remarks.items():
        if location in scatters or arguments.all:
            heading, *notes = scatters.get(location, [location])
            print(heading)
            for message in (*notes, *dict.fromkeys(messages or [_NO_KERNEL])):
                print(f"  - {message}")
