"""For each scatter: what was proved, what was fused, the schedule and why."""

from __future__ import annotations

import argparse
from pathlib import Path

import mlir_scatter

from .._library import native
from . import models
from .arrays import read_arrays

_PIPELINE = "scatter-lower-to-vector{remarks=true}"
_SCATTERS = ("scatter.nd", "scatter.elements", "scatter.rows", "scatter.window")


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument(
        "--inputs", type=Path, metavar="FILE.npz", help="explain for the sizes of these arrays"
    )
    parser.add_argument("--all", action="store_true", help="also the ops that are not scatters")


def _from_onnx(path: Path, inputs: Path | None) -> tuple[str, dict[str, str]]:
    """The text, and a heading for the location of each scatter."""
    from ..onnx.graphs import SCATTER_OPS, all_nodes
    from ..onnx.importer import import_graph
    from ..onnx.model import ModelInputs, import_for_inputs
    from ..onnx.node import node_label

    model = models.read_onnx(path)
    if inputs:
        declared = ModelInputs(model.graph)
        imported, _ = import_for_inputs(
            model, declared.check(read_arrays(inputs, declared.types)[0])
        )
    else:
        imported = import_graph(model, weights_as_arguments=True)
    ops = (*SCATTER_OPS, "OneHot", "MaxUnpool")
    scatters = [node for node in all_nodes(model.graph) if node.op_type in ops]
    return imported.text, {node_label(n): f"{n.op_type} '{node_label(n)}'" for n in scatters}


def _from_mlir(path: Path) -> tuple[str, dict[str, str]]:
    text, headings = models.read_mlir(path), {}
    for op in native.describe_ops(text):
        if op.name in _SCATTERS:
            title = f"{op.name} {op.attributes.get('reduction', '')}".rstrip()
            name = "" if op.location.startswith("input:") else f", '{op.location}'"
            headings[op.location] = f"{title} at {path}:{op.line}{name}"
    return text, headings


def run(arguments: argparse.Namespace) -> None:
    if not models.is_mlir(arguments.model):
        text, headings = _from_onnx(arguments.model, arguments.inputs)
    elif arguments.inputs:
        raise ValueError(
            "--inputs is for ONNX models; give an .mlir function static shapes instead"
        )
    else:
        text, headings = _from_mlir(arguments.model)
    notes: dict[str, list[str]] = {location: [] for location in headings}
    for remark in mlir_scatter.run_passes(text, _PIPELINE).remarks:
        notes.setdefault(remark.location, []).append(remark.message)
    if not headings:
        print("The model has no scatters.")
    for location, messages in notes.items():
        if location in headings or arguments.all:
            print(headings.get(location, location))
            for message in dict.fromkeys(messages) or [
                "it was folded away, or merged into another op"
            ]:
                print(f"  - {message}")
