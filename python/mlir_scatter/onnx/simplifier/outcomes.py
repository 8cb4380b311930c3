"""What a report says of one scatter."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import onnx

from ..errors import RaceWarning
from ..graphs import reduction_of, standard_op

#: A frame of a traceback, and one as TorchScript writes it.
_FRAME = re.compile(r'File "(.+)", line (\d+)|^(\S.*\.py)\((\d+)\): ', re.MULTILINE)
_NAMES_LISTED = 10


@dataclass(frozen=True)
class Outcome:
    """What became of one scatter: it was ``removed``, made ``cheaper``, or it ``stays``."""

    node: str
    op: str
    output: str
    fate: str
    detail: str
    #: The file and line that the exporter recorded, if any.
    source: str = ""
    #: Whether it stays, and can lose updates on ONNX Runtime with several threads.
    races: bool = False

    def __str__(self) -> str:
        if self.fate != "stays":
            return f"{self.op} {self.node!r} became {self.detail}"
        return f"{self.op} {self.node!r} stays: {self.detail}" + f", at {self.source}" * bool(
            self.source
        )


def may_race(node: onnx.NodeProto) -> bool:
    return standard_op(node) == "ScatterND" and reduction_of(node) != "none"


def source_line(node: onnx.NodeProto) -> str:
    """The innermost frame outside torch itself."""
    trace = next((x.value for x in node.metadata_props if x.key.endswith("stack_trace")), "")
    # A traceback ends with that frame, and TorchScript's list starts with it.
    frames = _FRAME.findall(trace)[::-1] + _FRAME.findall(str(node.doc_string))
    places = [f"{a or c}:{b or d}" for a, b, c, d in frames]
    return next((place for place in places if not re.search(r"[/\\]torch[/\\]", place)), "")


def list_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED} more" * (len(names) > _NAMES_LISTED)
    return ", ".join(names[:_NAMES_LISTED]) + more


def warn_of_races(outcomes: Sequence[Outcome], remedy: str) -> None:
    if racing := [repr(outcome.node) for outcome in outcomes if outcome.races]:
        message = (
            "with several threads, ONNX Runtime's ScatterND races and loses updates where "
            f"indices repeat: {list_names(racing)}; {remedy}"
        )
        warnings.warn(message, RaceWarning, stacklevel=3)
