"""Compiles kernels on first use, and finds them again in C++."""

import contextlib
import itertools
import os
import sys
import traceback
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from . import _devices
from ._arrays import ArrayType, as_array
from ._devices import cuda
from ._library import native

_HOST_TARGETS = frozenset(("reference", "linalg", "loops", "cpu", native.TORCH_TARGET))
TARGETS = ("reference", "linalg", "loops", "cpu", "gpu", "gpu-sim")
PIPELINE_OPTIONS = ("optimize", "check_promises", "vector_bits", "verify_each")
DEFAULT_CACHE_MIB = 256
_PACKAGE = os.path.dirname(__file__)

ArgumentClasses = list[tuple[str, list[int], list[int]]]

_recordings: list[list[str]] = []
_templates: "weakref.WeakSet[Template]" = weakref.WeakSet()


def check_target(target: object) -> None:
    if not isinstance(target, str) or target not in TARGETS:
        raise ValueError(f"expected a target from {', '.join(TARGETS)}, but got {target!r}")


def make_options(
    target: str, entry: str | None, pipeline: Mapping[str, Any]
) -> "native.CompileOptions":
    """Check and spell the options that every way of compiling takes."""
    defers = target == cuda.DEFERRING_TARGET
    target = "gpu" if defers else target
    check_target(target)
    for name in pipeline:
        if name not in PIPELINE_OPTIONS:
            raise TypeError(
                f"expected options from {', '.join(PIPELINE_OPTIONS)}, but got {name!r}"
            )
    if pipeline.get("vector_bits", 128) not in (128, 256, 512):
        raise ValueError(f"expected 128, 256 or 512 vector bits, but got {pipeline['vector_bits']}")
    options = native.CompileOptions()
    options.target = target
    options.entry = entry or ""
    options.verify_each = bool(pipeline.get("verify_each"))
    options.pipeline_options = " ".join(
        f"{name.replace('_', '-')}={int(value)}"
        for name, value in sorted({**pipeline, **({"defer_checks": 1} if defers else {})}.items())
        if name != "verify_each"
    )
    return options


def _cache_settings() -> tuple[bytes, int]:
    """The disk cache's folder, which is empty if the cache is off, and its size in bytes."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    default = os.path.join(home, "mlir-scatter") if os.path.isabs(home) else ""
    folder = os.environ.get("MLIR_SCATTER_CACHE_DIR", default)
    size = os.environ.get("MLIR_SCATTER_CACHE_MIB") or str(DEFAULT_CACHE_MIB)
    if not size.isdecimal():
        raise ValueError(f"expected a whole number in MLIR_SCATTER_CACHE_MIB, but got {size!r}")
    return os.fsencode(folder) if int(size) else b"", min(int(size) << 20, 2**63)


def pass_on_warnings(signature: "native.Signature") -> None:
    """Warn at the line from which the package was called."""
    for message in signature.warnings:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        own = itertools.takewhile(lambda file: file.startswith(_PACKAGE), files)
        warnings.warn(message, RuntimeWarning, stacklevel=1 + len(list(own)))


def create_kernel(text: str, options: "native.CompileOptions") -> "native.Kernel":
    for recording in _recordings:
        recording.append(text)
    kernel = native.create_kernel(text, options, *_cache_settings())
    pass_on_warnings(kernel.signature)
    return kernel


def dispatch(
    dispatcher: "native.Dispatcher", build: Any, target: str, key: Hashable, arrays: tuple[Any, ...]
) -> Any:
    """Call the kernel for these arrays, on the host or on the target's device."""
    if target in _HOST_TARGETS:
        return dispatcher.dispatch(build, target, key, arrays)
    check_target(target)
    variant = cuda.current_target.get() if target == "gpu" else target
    return _devices.call(
        target, lambda *ready: dispatcher.dispatch(build, variant, key, ready), arrays
    )


class _RefusedError(Exception):
    """Carries a ``ValueError`` from compiling, to tell it from one of the kernel's own."""


def _without_position(error: Exception) -> Exception:
    """A position in text that the user never saw would not help."""
    return type(error)(getattr(error, "detail", str(error)))


class Template:
    """A family of kernels: one for each target, options and class of arguments.

    ``write(options, *types)`` gives the MLIR text for arguments of these ``ArrayType``s, whose
    sizes are all dynamic but for the last of each argument in ``static_last``. A tensor argument
    gets its layout without help; a memref argument is written as ``type.memref``. ``options`` is
    any hashable value, and ``pipeline(options)`` gives the keywords that ``compile`` would take.

    Call it as ``template(target, options, *arrays)``.
    """

    def __init__(
        self,
        write: Callable[..., str],
        *,
        static_last: Sequence[int] = (),
        pipeline: Callable[[Any], Mapping[str, Any]] = lambda _: {},
    ) -> None:
        self._write = write
        self._pipeline = pipeline
        self._dispatcher = native.Dispatcher(as_array, static_last)
        _templates.add(self)

    def __call__(self, target: str, options: Hashable, *arrays: Any) -> Any:
        return self.run(target, options, arrays)

    def run(self, target: str, options: Hashable, arrays: tuple[Any, ...]) -> Any:
        """The same as a call, and a little faster."""
        try:
            return dispatch(self._dispatcher, self._build, target, options, arrays)
        except _RefusedError as refusal:
            error, types = refusal.args
        raise _without_position(self._error_with_sizes(options, types, arrays) or error)

    def _build(self, target: str, options: Any, classes: ArgumentClasses) -> "native.Kernel":
        types = [ArrayType.from_class(*argument) for argument in classes]
        text = self._write(options, *types)
        settings = make_options(target, None, self._pipeline(options))
        settings.layouts = [strides for _, _, strides in classes]
        try:
            return create_kernel(text, settings)
        except ValueError as error:
            raise _RefusedError(error, types) from None
        except TypeError as error:
            raise _without_position(error) from None

    def _error_with_sizes(
        self, options: Any, types: list[ArrayType], arrays: tuple[Any, ...]
    ) -> ValueError | None:
        """Verify the text again with this call's sizes, for a message with no ``?`` in it."""
        sized = [
            known._replace(shape=tuple(getattr(array, "shape", known.shape)))
            for known, array in zip(types, arrays, strict=True)
        ]
        try:
            native.run_passes(self._write(options, *sized), "", False, False, False)
        except ValueError as error:
            # Other ops may not have been written for static sizes.
            return error if getattr(error, "op", "").startswith("scatter.") else None
        return None

    def forget(self) -> None:
        self._dispatcher.clear()


@contextlib.contextmanager
def record_kernels() -> Iterator[list[str]]:
    """Collect the MLIR text of each distinct kernel that is used inside the ``with`` block."""
    for template in list(_templates):
        template.forget()
    texts: list[str] = []
    _recordings.append(texts)
    try:
        yield texts
    finally:
        _recordings[:] = [other for other in _recordings if other is not texts]
