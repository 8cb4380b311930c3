"""Times a model on ONNX Runtime as it is, simplified and accelerated."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._arrays import Array
from ..onnx import sessions
from ..onnx.accelerator import accelerate_model
from ..onnx.loading import open_model
from ..onnx.model import ModelInputs
from ..onnx.simplifier import check_equivalent, simplify_model
from ..onnx.simplifier.check import find_inputs
from .timing import Call, best_times, only_cores


def time_forms(
    path: Path, inputs: Mapping[str, Array] | None, threads: int, seconds: float
) -> Iterator[str]:
    """The lines of the report. A form that differs from the original raises an error."""
    if not sessions.is_installed():
        raise ImportError("timing a model needs onnxruntime: pip install onnxruntime")
    original = open_model(path)
    if inputs is None:
        inputs = find_inputs(original)
        yield "The inputs are generated, and as small as can be. Pass --inputs for real ones."
    arrays = ModelInputs(original.graph).convert(inputs)
    yield ", ".join(f"{name}: {x.dtype}{list(x.shape)}" for name, x in arrays.items())
    simplified, accelerated = simplify_model(original), accelerate_model(original)
    check_equivalent(original, simplified, arrays).insist(required=True)
    accelerated.check(original, arrays).insist(required=True)
    with contextlib.ExitStack() as stack:
        stack.enter_context(only_cores(threads))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        forms: dict[str, tuple[Path, ...]] = {
            "original": (path,),
            "simplified": (stack.enter_context(sessions.saved(simplified.model)),),
            "accelerated": accelerated.save(folder / "model.onnx"),
        }
        calls: dict[str, Call] = {
            name: functools.partial(
                sessions.create(*files, intra_op_num_threads=threads).run, None, arrays
            )
            for name, files in forms.items()
        }
        times = best_times(calls, seconds, lambda _: contextlib.nullcontext())
    yield f"ONNX Runtime on {threads} thread{'s' * (threads > 1)}, the fastest run:"
    for name, time in times.items():
        yield f"  {name:12}{time * 1e3:10.3f} ms {times['original'] / time:7.2f}x"
