"""Writes a function of tensor ops whose sizes are partly known only at run time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Size:
    """An `index` value, and how it follows from the sizes that a call chooses."""

    name: str
    evaluate: Callable
    static: int | None = None

    def __str__(self):
        return self.name if self.static is None else str(self.static)


@dataclass
class Tensor:
    name: str
    sizes: list
    element: str
    constant: np.ndarray | None = None
    """The elements, where they are known at compile time."""

    @property
    def type(self):
        dims = "".join(f"{'?' if size.static is None else size}x" for size in self.sizes)
        return f"tensor<{dims}{self.element}>"


ARITHMETIC = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "floordivsi": lambda a, b: a // b,
    "ceildivsi": lambda a, b: -(-a // b),
    "remsi": np.fmod,
}


def join(items):
    return ", ".join(map(str, items))


def affine_map(rank, dims):
    return f"affine_map<({join(f'd{d}' for d in range(rank))}) -> ({join(f'd{d}' for d in dims)})>"


class Function:
    def __init__(self):
        self.lines = []
        self.arguments = []
        self.free_sizes = 0

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def text(self, results):
        arguments = join(f"{argument.name}: {argument.type}" for argument in self.arguments)
        types = join(result.type for result in results)
        body = [*self.lines, f"return {join(result.name for result in results)} : {types}"]
        return f"func.func @main({arguments}) -> ({types}) {{\n  " + "\n  ".join(body) + "\n}\n"

    def argument(self, sizes, element):
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", list(sizes), element))
        return self.arguments[-1]

    def static_size(self, value):
        return Size(self.emit(f"arith.constant {value} : index"), lambda _: value, value)

    def free_size(self):
        number, self.free_sizes = self.free_sizes, self.free_sizes + 1
        holder = self.argument([Size("", lambda chosen: chosen[number])], "i8")
        name = self.emit(f"tensor.dim {holder.name}, {self.static_size(0).name} : {holder.type}")
        return Size(name, holder.sizes[0].evaluate)

    def size_op(self, op, lhs, rhs):
        rhs = self.static_size(rhs) if isinstance(rhs, int) else rhs
        apply = ARITHMETIC[op]
        if lhs.static is not None and rhs.static is not None:
            return self.static_size(int(apply(lhs.static, rhs.static)))
        name = self.emit(f"arith.{op} {lhs.name}, {rhs.name} : index")
        return Size(name, lambda chosen: int(apply(lhs.evaluate(chosen), rhs.evaluate(chosen))))

    def _make(self, sizes, element, write, constant=None):
        """`write` gets the type of the result."""
        tensor = Tensor("", list(sizes), element)
        tensor.name = self.emit(write(tensor.type))
        if constant is not None and all(size.static is not None for size in sizes):
            tensor.constant = np.broadcast_to(constant, [size.static for size in sizes])
        return tensor

    def empty(self, sizes, element):
        dynamic = join(size.name for size in sizes if size.static is None)
        return self._make(sizes, element, lambda type_: f"tensor.empty({dynamic}) : {type_}")

    def table(self, values, element):
        sizes = [self.static_size(size) for size in values.shape]
        literal = values.tolist() if values.size else ""
        return self._make(
            sizes, element, lambda t: f"arith.constant dense<{literal}> : {t}", values
        )

    def fill(self, literal, sizes, element):
        value, init = self.emit(f"arith.constant {literal} : {element}"), self.empty(sizes, element)
        operands = f"ins({value} : {element}) outs({init.name} : {init.type})"
        constant = np.array(literal) if isinstance(literal, int) else None
        return self._make(sizes, element, lambda t: f"linalg.fill {operands} -> {t}", constant)

    def generic(self, inputs, sizes, element, body, constant=None):
        """`inputs` pairs each tensor with its loops. `body` reads %x0, ... and defines %y."""
        rank, init = len(sizes), self.empty(sizes, element)
        maps = join(affine_map(rank, dims) for _, dims in [*inputs, (init, range(rank))])
        tensors = [tensor for tensor, _ in inputs]
        ins = f"ins({join(t.name for t in tensors)} : {join(t.type for t in tensors)})"
        block = join(f"%x{i}: {t.element}" for i, t in enumerate([*tensors, init]))
        iterators = join(['"parallel"'] * rank)
        text = (
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
            f"{ins if inputs else ''} outs({init.name} : {init.type}) {{ ^bb0({block}): "
            f"{body} linalg.yield {'%y' if body else '%x0'} : {element} }} -> {init.type}"
        )
        return self._make(sizes, element, lambda _: text, constant)

    def iota(self, size, element):
        body = f"%i = linalg.index 0 : index %y = arith.index_cast %i : index to {element}"
        return self.generic([], [size], element, body, np.arange(size.static or 0))

    def broadcast(self, tensor, dims, sizes):
        """Spreads `tensor` over `sizes`, of which it has the ascending `dims`."""
        added = tuple(dim for dim in range(len(sizes)) if dim not in dims)
        constant = None if tensor.constant is None else np.expand_dims(tensor.constant, added)
        init = self.empty(sizes, tensor.element)
        text = (
            f"linalg.broadcast ins({tensor.name} : {tensor.type}) "
            f"outs({init.name} : {init.type}) dimensions = {list(added)}"
        )
        return self._make(sizes, tensor.element, lambda _: text, constant)

    def combine(self, op, lhs, rhs):
        """Applies an integer op to a tensor and a tensor, a size or a number."""
        element, dims = lhs.element, range(len(lhs.sizes))
        if isinstance(rhs, Tensor):
            inputs, known, start, operand = [(lhs, dims), (rhs, dims)], rhs.constant, "", "%x1"
        else:
            size = self.static_size(rhs) if isinstance(rhs, int) else rhs
            inputs, known, operand = [(lhs, dims)], size.static, "%s"
            start = f"%s = arith.index_cast {size.name} : index to {element}"
        is_known = lhs.constant is not None and known is not None
        constant = ARITHMETIC[op](lhs.constant, known) if is_known else None
        body = f"{start} %y = arith.{op} %x0, {operand} : {element}"
        return self.generic(inputs, lhs.sizes, element, body, constant)

    def as_unsigned(self, tensor):
        element = f"u{tensor.element}"
        if tensor.constant is not None:
            return self.table(tensor.constant.astype(f"uint{element[2:]}"), element)
        body = f"%y = builtin.unrealized_conversion_cast %x0 : {tensor.element} to {element}"
        return self.generic([(tensor, range(len(tensor.sizes)))], tensor.sizes, element, body)

    def slice(self, tensor, offset, size, stride):
        text = f"tensor.extract_slice {tensor.name}[{offset}] [{size}] [{stride}] : {tensor.type}"
        is_known = tensor.constant is not None and offset.static is not None
        constant = tensor.constant[offset.static :: stride][: size.static] if is_known else None
        return self._make([size], tensor.element, lambda t: f"{text} to {t}", constant)

    def transpose(self, tensor, permutation):
        init = self.empty([tensor.sizes[dim] for dim in permutation], tensor.element)
        text = (
            f"linalg.transpose ins({tensor.name} : {tensor.type}) "
            f"outs({init.name} : {init.type}) permutation = {list(permutation)}"
        )
        return self._make(init.sizes, tensor.element, lambda _: text)

    def flatten_front(self, tensor, count):
        total = tensor.sizes[0]
        for size in tensor.sizes[1:count]:
            total = self.size_op("muli", total, size)
        groups = [list(range(count))] + [[dim] for dim in range(count, len(tensor.sizes))]
        text = f"tensor.collapse_shape {tensor.name} {groups} : {tensor.type}"
        sizes, constant = [total, *tensor.sizes[count:]], tensor.constant
        if constant is not None:
            constant = constant.reshape([size.static for size in sizes])
        return self._make(sizes, tensor.element, lambda t: f"{text} into {t}", constant)

    def stack(self, tensors):
        """Joins tensors of one shape along a new last dimension."""
        sizes, element, rank = tensors[0].sizes, tensors[0].element, len(tensors[0].sizes)
        groups = [[dim] for dim in range(rank - 1)] + [[rank - 1, rank]] if rank else []
        column = Tensor("", [*sizes, self.static_size(1)], element)
        names = [
            self.emit(
                f"tensor.expand_shape {tensor.name} {groups} output_shape [{join(column.sizes)}] "
                f": {tensor.type} into {column.type}"
            )
            for tensor in tensors
        ]
        known = [tensor.constant for tensor in tensors]
        constant = None if any(part is None for part in known) else np.stack(known, axis=-1)
        text = f"tensor.concat dim({rank}) {join(names)} : ({join([column.type] * len(names))})"
        sizes = [*sizes, self.static_size(len(names))]
        return self._make(sizes, element, lambda t: f"{text} -> {t}", constant)

    def scatter(self, form, reduction, updates, data, indices, options):
        text = (
            f"scatter.{form} {reduction} {updates.name} into {data.name}[{indices.name}] {options} "
            f": {updates.type} into {data.type}[{indices.type}]"
        )
        return self._make(data.sizes, data.element, lambda _: text)

    def gather(self, form, data, indices, sizes, options):
        init = self.empty(sizes, data.element)
        text = (
            f"scatter.gather_{form} {data.name}[{indices.name}] into {init.name} {options} "
            f": {data.type}[{indices.type}] into {init.type}"
        )
        return self._make(sizes, data.element, lambda _: text)
