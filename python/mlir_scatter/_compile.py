"""Compiles and transforms MLIR text."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ._arrays import ArrayType, as_array, as_operand
from ._kernels import ArgumentClasses, check_target, create_kernel, dispatch, make_options
from ._library import native


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise TypeError(f"expected MLIR text as a str, but got {type(text).__name__}")
    text.encode()  # A lone surrogate gets its own message here.


class Function:
    """A compiled MLIR function. See ``compile``."""

    name: str
    target: str
    arguments: tuple[ArrayType, ...]
    results: tuple[ArrayType, ...]

    def __init__(self, text: str, target: str, entry: str | None, options: dict[str, Any]) -> None:
        check_text(text)
        self._text = text
        self._make_options = functools.partial(make_options, entry=entry, pipeline=options)
        check_target(target)
        self._contiguous = create_kernel(text, self._make_options(target))
        self._dispatcher = native.Dispatcher(as_array, ())
        signature = self._contiguous.signature
        self.name = signature.name
        self.target = target
        self.arguments = tuple(map(ArrayType.from_signature, signature.arguments))
        self.results = tuple(map(ArrayType.from_signature, signature.results))
        self._written = [argument.written for argument in signature.arguments]

    def __call__(self, *arrays: Any) -> Any:
        for array in arrays:
            if type(array) is not np.ndarray:
                arrays = self._convert(arrays)
                break
        return dispatch(self._dispatcher, self._build, self.target, None, arrays)

    def __repr__(self) -> str:
        return f"<mlir_scatter.Function @{self.name} for {self.target}>"

    def _convert(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(values) != len(self.arguments):
            raise TypeError(f"expected {len(self.arguments)} arguments, but got {len(values)}")
        arrays = []
        for position, (value, expected) in enumerate(zip(values, self.arguments, strict=True)):
            if isinstance(value, list | tuple) and self._written[position]:
                raise TypeError(f"argument {position} is written in place, so it must be an array")
            arrays.append(as_operand(value, expected.dtype, f"argument {position}"))
        return tuple(arrays)

    def _build(self, target: str, _options: None, classes: ArgumentClasses) -> "native.Kernel":
        # Arguments of the wrong type or number are for the call to refuse.
        layouts = [
            strides if expected.kind == "tensor" and len(strides) == expected.rank else []
            for (_, _, strides), expected in zip(classes, self.arguments, strict=False)
        ]
        if target == self.target and not any(layouts):
            return self._contiguous
        options = self._make_options(target)
        options.layouts = layouts
        return create_kernel(self._text, options)


def compile(text: str, target: str = "cpu", entry: str | None = None, **options: Any) -> Function:
    """Compile a function of an MLIR module: ``entry``, else ``main``, else the only public one.

    The result takes an array for each argument, and returns one array, a tuple of them, or
    ``None``. Tensor arguments are never written, memref arguments are written in place, and
    results are new arrays. The options are ``optimize``, ``check_promises``, ``vector_bits`` and
    ``verify_each``.

    Text that does not compile raises ``ValueError``, or the error that running it would.
    """
    return Function(text, target, entry, options)


class Remark(NamedTuple):
    """What a pass said about an op."""

    location: str
    """The name in the op's location if there is one, else ``input:line:column``."""
    message: str


class PassResult(NamedTuple):
    text: str
    remarks: list[Remark]


def run_passes(
    text: str,
    pipeline: str,
    *,
    generic: bool = False,
    locations: bool = False,
    allow_unregistered: bool = True,
) -> PassResult:
    """Run a pass pipeline on MLIR text, as ``scatter-opt --pass-pipeline`` would.

    ``generic`` and ``locations`` say how the result is printed.
    """
    check_text(text)
    result, remarks = native.run_passes(text, pipeline, allow_unregistered, generic, locations)
    return PassResult(
        result, [Remark(*(part.decode(errors="replace") for part in remark)) for remark in remarks]
    )
