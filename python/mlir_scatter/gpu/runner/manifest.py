"""Runs the host program of a launch manifest. Needs only the standard library."""

from __future__ import annotations

import base64
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

VERSION = 1

Json = dict[str, Any]


class Device(Protocol):
    """An ordered queue of work. Addresses are integers."""

    def allocate(self, size: int) -> int: ...
    def free(self, address: int) -> None: ...
    def write(self, address: int, data: bytes) -> None: ...
    def read(self, address: int, size: int) -> bytes: ...
    def launch(
        self, kernel: str, grid: Sequence[int], block: Sequence[int], words: Sequence[int]
    ) -> None:
        """Each parameter is in the low bytes of one unsigned 64-bit word."""


@dataclass(frozen=True)
class Array:
    """Device memory. The offset and the strides count elements."""

    address: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def contiguous(cls, address: int, sizes: Sequence[int]) -> Array:
        strides = tuple(math.prod(sizes[dim + 1 :]) for dim in range(len(sizes)))
        return cls(address, 0, tuple(sizes), strides)


def element_bytes(mlir_type: str) -> int:
    """The size in memory of an element, such as ``f32`` or ``complex<f64>``."""
    bits = re.search(r"\d+", mlir_type)
    size = -(-int(bits[0]) // 8) if bits else 8
    return 2 * size if mlir_type.startswith("complex") else size


def _unsigned(value: int, bits: int = 64) -> int:
    return value & ((1 << bits) - 1)


def _signed(value: int, bits: int) -> int:
    return _unsigned(value + (1 << bits - 1), bits) - (1 << bits - 1)


def _truncated(lhs: int, rhs: int) -> int:
    return abs(lhs) // abs(rhs) * (-1 if (lhs < 0) != (rhs < 0) else 1)


def _ceiling(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


_Binary = dict[str, Callable[[int, int], int]]
_ORDERS: _Binary = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
_ON_SIGNED: _Binary = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": _truncated,
    "remsi": lambda lhs, rhs: lhs - _truncated(lhs, rhs) * rhs,
    "ceildivsi": _ceiling,
    "floordivsi": operator.floordiv,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "minsi": min,
    "maxsi": max,
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"s{name}": order for name, order in _ORDERS.items()},
}
_ON_UNSIGNED: _Binary = {
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": _ceiling,
    "shrui": operator.rshift,
    "minui": min,
    "maxui": max,
    **{f"u{name}": order for name, order in _ORDERS.items()},
}
_ERRORS: dict[str, type[Exception]] = {
    "index": IndexError,
    "zero_division": ZeroDivisionError,
    "memory": MemoryError,
}


def _compute(op: str, bits: int, lhs: int, rhs: int) -> int:
    if op in _ON_SIGNED:
        result = _ON_SIGNED[op](lhs, rhs)
    else:
        result = _ON_UNSIGNED[op](_unsigned(lhs, bits), _unsigned(rhs, bits))
    # True is the one-bit number whose bit is set.
    return -result if isinstance(result, bool) else _signed(result, bits)


def _words(value: int | Array) -> list[int]:
    if isinstance(value, Array):
        return [value.address, value.address, value.offset, *value.sizes, *value.strides]
    return [value]


def _format(message: str, numbers: Sequence[int]) -> str:
    remaining = iter(numbers)

    def fill(match: re.Match[str]) -> str:
        return str(_unsigned(next(remaining)) if match[1] else next(remaining))

    return re.sub(r"\{(u?)\}", fill, message)


class _Call:
    """One call of the entry function. Each ``_op`` method runs the step of its name."""

    def __init__(self, manifest: Json, device: Device) -> None:
        self.functions = manifest["functions"]
        self.device = device
        self.values: dict[str, Any] = {}
        self.live: set[int] = set()

    def get(self, operands: Sequence[int | str]) -> list[Any]:
        return [self.values[each] if isinstance(each, str) else each for each in operands]

    def run(self, block: Json, arguments: Sequence[Any] = ()) -> list[Any]:
        self.values.update(zip(block["arguments"], arguments, strict=True))
        for step in block["steps"]:
            op, inputs = step["op"], self.get(step["in"])
            if op == "yield":
                return inputs
            if op in _ON_SIGNED or op in _ON_UNSIGNED:
                results = [_compute(op, step["bits"], *inputs)]
            else:
                results = getattr(self, f"_op_{op}")(step, *inputs) or []
            self.values.update(zip(step.get("out", []), results, strict=True))
        return []

    def _op_convertsi(self, step: Json, value: int) -> list[int]:
        return [_signed(value, step["bits"])]

    def _op_convertui(self, step: Json, value: int) -> list[int]:
        return [_signed(_unsigned(value, step["from"]), step["bits"])]

    def _op_select(self, _: Json, condition: int, first: Any, second: Any) -> list[Any]:
        return [first if condition else second]

    def _op_alias(self, _: Json, value: Any) -> list[Any]:
        return [value]

    def _op_dim(self, _: Json, array: Array, dim: int) -> list[int]:
        return [array.sizes[dim]]

    def _op_address(self, _: Json, array: Array) -> list[int]:
        return [array.address]

    def _op_metadata(self, _: Json, array: Array) -> list[Any]:
        return [Array(array.address, 0, (), ()), array.offset, *array.sizes, *array.strides]

    def _op_view(self, step: Json, array: Array, offset: int) -> list[Array]:
        sizes, strides = tuple(self.get(step["sizes"])), tuple(self.get(step["strides"]))
        return [replace(array, offset=offset, sizes=sizes, strides=strides)]

    def _op_allocate(self, step: Json, *sizes: int) -> list[Array]:
        address = self.device.allocate(max(1, math.prod(sizes) * element_bytes(step["type"])))
        self.live.add(address)
        return [Array.contiguous(address, sizes)]

    def _op_free(self, _: Json, array: Array) -> None:
        self.live.remove(array.address)
        self.device.free(array.address)

    def _op_read(self, step: Json, cell: Array) -> list[int]:
        data = self.device.read(cell.address, -(-step["bits"] // 8))
        value = int.from_bytes(data, "little")
        return [_signed(value != 0 if step["bits"] == 1 else value, step["bits"])]

    def _op_write(self, step: Json, array: Array) -> None:
        self.device.write(array.address, base64.b64decode(step["base64"]))

    def _op_launch(self, step: Json, *parameters: int | Array) -> None:
        words = [_unsigned(word) for value in parameters for word in _words(value)]
        self.device.launch(step["kernel"], self.get(step["grid"]), self.get(step["block"]), words)

    def _op_require(self, step: Json, condition: int, *numbers: int) -> None:
        if not condition:
            raise _ERRORS.get(step["kind"], ValueError)(_format(step["message"], numbers))

    def _op_if(self, step: Json, condition: int) -> list[Any]:
        return self.run(step["blocks"][0 if condition else 1])

    def _op_for(self, step: Json, begin: int, end: int, stride: int, *initial: Any) -> list[Any]:
        carried = list(initial)
        for number in range(begin, end, stride):
            carried = self.run(step["blocks"][0], [number, *carried])
        return carried

    def _op_while(self, step: Json, *initial: Any) -> list[Any]:
        test, body = step["blocks"]
        proceed, *carried = self.run(test, initial)
        while proceed:
            proceed, *carried = self.run(test, self.run(body, carried))
        return carried

    def _op_call(self, step: Json, *arguments: Any) -> list[Any]:
        outer, self.values = self.values, {}
        results = self.run(self.functions[step["function"]], arguments)
        self.values = outer
        return results


def _check_argument(number: int, expected: Json, value: int | Array) -> None:
    if ("shape" in expected) != isinstance(value, Array):
        kind = "an array" if "shape" in expected else "a scalar"
        raise TypeError(f"expected {kind} as argument {number}")
    if not isinstance(value, Array):
        return
    for what, actual in (("shape", value.sizes), ("strides", value.strides)):
        pattern = expected[what]
        if len(pattern) != len(actual) or any(
            want not in (None, have) for want, have in zip(pattern, actual, strict=True)
        ):
            raise ValueError(f"expected argument {number} with {what} {pattern}, but got {actual}")
    if expected["contiguous"] and value != Array.contiguous(value.address, value.sizes):
        raise ValueError(f"expected argument {number} to be contiguous")


def run(manifest: Json, device: Device, arguments: Sequence[int | Array]) -> list[int | Array]:
    """Call the manifest's entry function. The caller frees the arrays that it returns.

    A scalar, a float included, is the signed integer that has its bits.
    """
    if manifest["version"] != VERSION:
        raise ValueError(f"expected a manifest of version {VERSION}, not {manifest['version']}")
    if len(arguments) != len(manifest["arguments"]):
        raise TypeError(f"expected {len(manifest['arguments'])} arguments, got {len(arguments)}")
    for number, value in enumerate(arguments):
        _check_argument(number, manifest["arguments"][number], value)
    call = _Call(manifest, device)
    try:
        return call.run(manifest["functions"][manifest["entry"]], arguments)
    except BaseException:
        for address in call.live:
            device.free(address)
        raise
