"""Write an ONNX model with its scatters removed or made cheaper."""

from __future__ import annotations

import argparse
import functools
from collections import Counter

from . import rewriting


def configure(parser: argparse.ArgumentParser) -> None:
    rewriting.add_arguments(parser)
    parser.add_argument(
        "--forbid",
        action="extend",
        type=lambda text: text.replace(",", " ").split(),
        default=[],
        metavar="OP,OP",
        help="ops that the target runtime lacks: rewrite them whatever it costs, or fail",
    )


def run(arguments: argparse.Namespace) -> None:
    from ..onnx.graphs import all_nodes
    from ..onnx.saving import save_model
    from ..onnx.simplifier import check_equivalent, simplify_model
    from ..onnx.simplifier.outcomes import warn_of_races

    original, is_external, inputs = rewriting.read(arguments)
    simplified = simplify_model(original, arguments.forbid)
    for outcome in simplified.outcomes:
        print(outcome)
    fates = Counter(outcome.fate for outcome in simplified.outcomes)
    before, after = (len(list(all_nodes(model.graph))) for model in (original, simplified.model))
    print(
        f"scatters: {fates['removed']} removed, {fates['cheaper']} made cheaper, "
        f"{fates['stays']} kept; nodes: {before} before, {after} after",
        flush=True,
    )
    warn_of_races(simplified.outcomes, "`mlir-scatter accelerate` replaces such nodes")

    def write() -> str:
        save_model(simplified.model, arguments.output, external_data=is_external)
        return str(arguments.output)

    check = functools.partial(check_equivalent, original, simplified, inputs)
    rewriting.check_and_write(arguments, check if simplified.is_changed else None, write)
