"""A compiled ONNX model."""

from __future__ import annotations

import contextlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import onnx

from .. import _compile
from .._arrays import as_array, dtype_of, is_on_device
from .._devices import residents
from .._devices.cuda import to_host
from .._ir.types import TRACKED_ELEMENTS, Array
from .._stored import in_native_form
from .errors import NotStaticError
from .graphs import names_read
from .importer import ImportedModel, InputType, Specialization, declared_type, import_graph
from .inlining import inline_functions
from .loading import ModelSource, load_model

_KEPT_VARIANTS = 32
#: After this many imports that each needed one more input, all small inputs are fixed.
_SELECTIVE_IMPORTS = 16


class ModelInputs:
    """The inputs that a model declares, and the check of arrays against them."""

    def __init__(self, graph: onnx.GraphProto, on_gpu: bool = False) -> None:
        self._on_gpu = on_gpu
        self.defaults = frozenset(initializer.name for initializer in graph.initializer)
        self.types = {info.name: declared_type(info) for info in graph.input}
        self.required = [name for name in self.types if name not in self.defaults]

    def convert(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Check what every runtime does: the names, the types and the sizes that are numbers."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"expected a dict of inputs by name, but got {type(inputs).__name__}")
        unknown = [name for name in inputs if name not in self.types]
        missing = [name for name in self.required if name not in inputs]
        if unknown or missing:
            faults = [f"the model has no input {name!r}" for name in unknown]
            faults += [f"input '{name}' is missing" for name in missing]
            takes = ", ".join(f"{name}: {self.types[name]}" for name in self.required)
            raise ValueError(f"{'; '.join(faults)} (the model takes {takes or 'no inputs'})")
        return {
            name: as_input(name, x, self.types[name], self._on_gpu) for name, x in inputs.items()
        }

    def check(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Like ``convert``. Dimensions with one name must also be equal."""
        arrays = self.convert(inputs)
        symbols: dict[str, tuple[int, str]] = {}
        for name, array in arrays.items():
            for dim, size in zip(self.types[name].dims or (), array.shape, strict=False):
                if isinstance(dim, str) and symbols.setdefault(dim, (size, name))[0] != size:
                    first_size, first = symbols[dim]
                    raise ValueError(
                        f"dimension '{dim}' is {first_size} in input '{first}', "
                        f"but {size} in input '{name}'"
                    )
        return arrays


def as_input(name: str, value: Any, declared: InputType, on_gpu: bool = False) -> Array:
    """The value as an array of the declared type. Only Python numbers and lists are converted."""
    dtype = declared.element.dtype
    array: Array = value
    try:
        if not (on_gpu and is_on_device(value)):
            array = in_native_form(np.asarray(as_array(value, dtype, "it")), dtype)
    except (TypeError, ValueError) as error:
        given = ""
        with contextlib.suppress(TypeError, ValueError):
            given = f", but got {as_array(value).dtype}"
        raise type(error)(f"expected input '{name}' of type {dtype}{given}: {error}") from None
    if dtype_of(array) != dtype:
        raise TypeError(f"expected input '{name}' of type {dtype}, but got {dtype_of(array)}")
    dims = declared.dims
    if dims is not None and (
        len(dims) != array.ndim
        or any(isinstance(d, int) and d != size for d, size in zip(dims, array.shape, strict=True))
    ):
        expected = str(declared).removeprefix(str(dtype))
        raise ValueError(
            f"expected input '{name}' of shape {expected}, but got {list(array.shape)}"
        )
    return array


def _inputs_behind(graph: onnx.GraphProto, value: str | None) -> set[str] | None:
    """The names whose elements ``value`` is computed from, or None if that is not known."""
    producers = {name: node for node in graph.node for name in node.output if name}
    if value not in producers and all(info.name != value for info in graph.input):
        return set() if value is None else None
    seen: set[str] = set()
    pending = [str(value)]
    while pending:
        name = pending.pop()
        if name not in seen:
            seen.add(name)
            if name in producers and producers[name].op_type not in ("Shape", "Size"):
                pending += names_read(producers[name])
    return seen


def import_for_inputs(
    model: onnx.ModelProto, arrays: Mapping[str, Array], in_place: Mapping[str, str] | None = None
) -> tuple[ImportedModel, list[str]]:
    """Import for these shapes, and for the values of the inputs that decide a rank or an axis.

    Also returns the names of those inputs.
    """
    shapes = {name: tuple(array.shape) for name, array in arrays.items()}
    values: dict[str, Array] = {}
    attempts = 0
    while True:
        try:
            fixed = Specialization(shapes, values, frozenset(arrays), in_place or {})
            return import_graph(model, fixed, weights_as_arguments=True), [*values]
        except NotStaticError as error:
            attempts += 1
            is_selective = attempts <= _SELECTIVE_IMPORTS
            behind = _inputs_behind(model.graph, error.value) if is_selective else None
            more = {
                name: to_host(array).copy()
                for name, array in arrays.items()
                if (behind is None or name in behind)
                and name not in values
                and math.prod(array.shape) <= TRACKED_ELEMENTS
            }
            if not more:
                raise
            values.update(more)


def _check_writable(name: str, given: Any, arrays: Mapping[str, Array]) -> None:
    array = arrays[name]
    if is_on_device(array):
        return  # The call checks its layout, and copies an input that it overlaps.
    if not hasattr(given, "__dlpack__") or (
        isinstance(given, np.ndarray) and not given.dtype.isnative
    ):
        raise TypeError(f"input '{name}' is written in place, so it must be an array of its type")
    if not (array.flags.writeable and array.flags.c_contiguous):
        raise ValueError(
            f"input '{name}' is written in place, so it must be writable and contiguous"
        )
    for other, value in arrays.items():
        if other != name and not is_on_device(value) and np.may_share_memory(array, value):
            raise ValueError(f"input '{name}' is written in place, but overlaps input '{other}'")


class _Function:
    def __init__(self, imported: ImportedModel, compiler: Callable[[str], Any]) -> None:
        self._inputs, self._outputs = imported.inputs, imported.outputs
        self._weights = imported.weights
        for weight in self._weights:
            residents.keep(weight)
        self._call = compiler(imported.text)

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        results = self._call(*[arrays[name] for name in self._inputs], *self._weights)
        if len(self._outputs) == 1:
            return {self._outputs[0]: results}
        return dict(zip(self._outputs, results or (), strict=True))


class CompiledModel:
    """A model that is ready to run. One function serves all sizes of its symbolic dimensions.

    Where a rank or an axis depends on the inputs, the model is compiled for the inputs that
    it is given instead, when it first meets them.
    """

    def __init__(
        self,
        model: ModelSource,
        target: str = "cpu",
        in_place: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self._model = model = inline_functions(load_model(model))
        self._inputs = ModelInputs(model.graph, on_gpu=target == "gpu")
        self._compiler = lambda text: _compile.compile(text, target=target, **options)
        self._variants: OrderedDict[Hashable, _Function] = OrderedDict()
        self._fixed_inputs: set[str] = set()
        self._lock = threading.Lock()
        self._general: _Function | None = None
        self.input_names = list(self._inputs.required)
        self.output_names = [output.name for output in model.graph.output]
        self._in_place = dict(in_place or {})
        sources = list(self._in_place.values())
        for output, source in self._in_place.items():
            if output not in self.output_names or source not in self.input_names:
                raise ValueError(
                    f"in_place must map outputs to inputs, not '{output}' to '{source}'"
                )
            if sources.count(source) > 1:
                raise ValueError(f"in_place writes two outputs into input '{source}'")
        try:
            fixed = Specialization(in_place=self._in_place)
            imported = import_graph(model, fixed, weights_as_arguments=True)
        except NotStaticError:
            return
        self._general = _Function(imported, self._compiler)

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Run on arrays by input name, and return arrays by output name.

        Raises ``ValueError`` for a wrong name or shape, ``TypeError`` for a wrong type, and
        ``IndexError``, with the name of the node, for an index out of range.
        """
        arrays = self._inputs.check(inputs)
        for name in self._in_place.values():
            _check_writable(name, inputs[name], arrays)
        is_general = len(arrays) == len(self.input_names)
        outputs = (self._general if is_general and self._general else self._variant(arrays))(arrays)
        outputs.update((output, arrays[source]) for output, source in self._in_place.items())
        return {name: outputs[name] for name in self.output_names}

    def _key(self, arrays: Mapping[str, Array]) -> Hashable:
        return frozenset(
            (
                name,
                tuple(array.shape),
                to_host(array).tobytes() if name in self._fixed_inputs else None,
            )
            for name, array in arrays.items()
        )

    def _variant(self, arrays: Mapping[str, Array]) -> _Function:
        with self._lock:
            if self._key(arrays) not in self._variants:
                imported, fixed = import_for_inputs(self._model, arrays, self._in_place)
                self._fixed_inputs.update(fixed)
                self._variants[self._key(arrays)] = _Function(imported, self._compiler)
                if len(self._variants) > _KEPT_VARIANTS:
                    self._variants.popitem(last=False)
            self._variants.move_to_end(self._key(arrays))
            return self._variants[self._key(arrays)]
