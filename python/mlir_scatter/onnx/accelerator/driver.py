"""Simplifies a model, takes its regions, and builds, checks and writes the result."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import onnx

from ..._files import replacing
from ..errors import ModelError
from ..graphs import all_nodes, is_scatter
from ..inlining import inline_functions
from ..loading import external_tensors, stored_place
from ..node import node_label
from ..saving import save_model
from ..simplifier import CheckResult, Outcome, simplify_model
from ..simplifier.check import compare
from ..simplifier.outcomes import may_race, source_line
from .graph import DOMAIN, RegionTaker
from .library import Machines, build_library


@dataclass(frozen=True)
class Acceleration:
    model: onnx.ModelProto
    library: bytes
    machines: Machines
    taker: RegionTaker
    #: Those of the scatters that were simplified or that stay.
    outcomes: list[Outcome]

    @property
    def is_changed(self) -> bool:
        return bool(self.taker.nodes) or any(x.fate != "stays" for x in self.outcomes)

    def report(self) -> list[str]:
        lines = [str(outcome) for outcome in self.outcomes]
        for node in self.taker.nodes:
            ops = Counter(op for op, _ in node.members)
            listed = ", ".join(f"{count} {op}" for op, count in ops.items())
            lines.append(f"{node.name!r} became one custom node of {listed}")
        cpus = ", ".join(cpu or "this CPU" for cpu in self.machines.cpus)
        return [
            *lines,
            f"custom nodes: {len(self.taker.nodes)}, of {len(self.taker.functions)} kinds, for "
            f"{cpus}; scatters kept: {sum(x.fate == 'stays' for x in self.outcomes)}",
        ]

    def check(self, original: onnx.ModelProto, inputs: Mapping[str, Any] | None) -> CheckResult:
        """A library for other machines is built again for this one, with the same results."""
        here, library = Machines.choose(), self.library
        if self.machines != here:
            baseline = replace(here, cpus=here.cpus[:1])
            library = build_library(list(self.taker.functions), baseline, self.taker.domain)
        watched = [name for node in self.taker.nodes for name in node.outputs]
        watched += [outcome.output for outcome in self.outcomes if outcome.fate != "stays"]
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "library.so").write_bytes(library)
            return compare(original, self.model, watched, inputs, path)

    def save(self, path: Path, *, external_data: bool = False) -> tuple[Path, Path]:
        library = library_path(path)
        with replacing(library) as file:
            file.write(self.library)
            file.flush()
            save_model(self.model, path, external_data=external_data)
        return path, library


def library_path(model: Path) -> Path:
    if model.suffix == ".so":
        raise ValueError(f"the library would overwrite {model}; name the model, such as x.onnx")
    return model.with_suffix(".so")


def accelerate_model(
    original: onnx.ModelProto, triple: str | None = None, cpu: str | None = None
) -> Acceleration:
    machines = Machines.choose(triple, cpu)
    if any(entry.domain.startswith(DOMAIN) for entry in original.opset_import):
        raise ModelError("the model is already accelerated; start from the original")
    for tensor in external_tensors(original):
        if not stored_place(tensor):
            raise ModelError(
                f"the data of tensor '{tensor.name}' is in another file: pass the model's path"
            )
    simplified = simplify_model(original)
    model = inline_functions(simplified.model, holding=is_scatter)
    taker = RegionTaker(model)
    outcomes = [outcome for outcome in simplified.outcomes if outcome.fate != "stays"]
    for node in filter(is_scatter, all_nodes(model.graph)):
        output = "".join(node.output)
        facts = taker.reasons[output], source_line(node), may_race(node)
        outcomes.append(Outcome(node_label(node), node.op_type, output, "stays", *facts))
    library = build_library(list(taker.functions), machines, taker.domain)
    return Acceleration(model, library, machines, taker, outcomes)
