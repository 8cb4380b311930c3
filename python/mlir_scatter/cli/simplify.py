"""Write an ONNX model with its scatters removed or made cheaper."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

from .arrays import read_arrays
from .models import is_mlir


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="IN.onnx")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.onnx")
    check = parser.add_mutually_exclusive_group()
    check.add_argument(
        "--inputs", type=Path, metavar="FILE.npz", help="check on these inputs, not generated ones"
    )
    check.add_argument("--no-check", action="store_true", help="do not run ONNX Runtime")


def run(arguments: argparse.Namespace) -> None:
    from ..onnx.graphs import all_nodes
    from ..onnx.loading import load_external_data, read_model
    from ..onnx.saving import save_model
    from ..onnx.simplifier import MismatchError, check_equivalent, simplify_model

    if is_mlir(arguments.model):
        raise ValueError(f"simplify takes an ONNX model, but '{arguments.model}' is MLIR")
    original = read_model(arguments.model)
    had_external_data = load_external_data(original, arguments.model)
    names = [info.name for info in original.graph.input]
    inputs = read_arrays(arguments.inputs, names)[0] if arguments.inputs else None
    simplified = simplify_model(original)
    for outcome in simplified.outcomes:
        print(outcome)
    fates = Counter(outcome.fate for outcome in simplified.outcomes)
    before, after = (len(list(all_nodes(model.graph))) for model in (original, simplified.model))
    print(
        f"scatters: {fates['removed']} removed, {fates['cheaper']} made cheaper, "
        f"{fates['stays']} kept; nodes: {before} before, {after} after"
    )
    if not arguments.no_check and (fates["removed"] or fates["cheaper"]):
        try:
            result = check_equivalent(original, simplified, inputs)
        except MismatchError as error:
            raise MismatchError(f"{error}; nothing was written") from None
        print(result)
    save_model(simplified.model, arguments.output, external_data=had_external_data)
    print(f"wrote {arguments.output}")
