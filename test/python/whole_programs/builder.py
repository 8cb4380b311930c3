"""Writes upstream ops and views on tensors and memrefs alike.

The writer knows every size. The types tell the compiler only some of them.
"""

import contextlib
import math
import re
from dataclasses import dataclass, replace

from optimizer.program_text import affine_map, join
from random_kernels import pick

CALLERS = "the caller's memory"


def spell(number):
    return "?" if number is None else str(number)


def times(a, b):
    """MLIR's product of two numbers that may be dynamic."""
    return 0 if 0 in (a, b) else None if None in (a, b) else a * b


@dataclass(frozen=True, eq=False)
class Array:
    name: str
    shape: tuple
    dims: tuple
    """The shape as the type has it, with `None` for a dynamic size."""
    element: str
    is_memref: bool
    layout: tuple | None = None
    """The strides and then the offset, unless the layout is the identity."""
    is_dense: bool = True
    """Whether it is contiguous on every call."""
    storage: frozenset | None = frozenset()
    """The allocations that a memref may be part of, or `None` for any."""

    @property
    def dialect(self):
        return "memref" if self.is_memref else "tensor"

    @property
    def type(self):
        text = "".join(f"{spell(dim)}x" for dim in self.dims) + self.element
        if self.layout:
            *strides, offset = map(spell, self.layout)
            text += f", strided<[{join(strides)}], offset: {offset}>"
        return f"{self.dialect}<{text}>"

    @property
    def typed(self):
        return f"{self.name} : {self.type}"

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def strides_and_offset(self):
        strides = [1] * self.rank
        for dim in reversed(range(self.rank - 1)):
            strides[dim] = times(strides[dim + 1], self.dims[dim + 1])
        return self.layout or (*strides, 0)

    def with_any_layout(self):
        return replace(self, layout=(None,) * (self.rank + 1)) if self.is_memref else self

    def is_apart_from(self, other):
        return None not in (self.storage, other.storage) and not self.storage & other.storage


class Builder:
    def __init__(self, rng, dynamism):
        self.rng, self.dynamism = rng, dynamism
        self.lines, self.functions, self.depth = [], [], 1
        self.types = {}
        """The type of every value, by name."""
        self.arguments = {}
        """What each argument of `main` is made from, by name."""
        self.visible = []
        """The arrays in scope."""
        self.counters = []
        """The induction variables in scope."""
        self._is_dynamic = {}

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, choices):
        return pick(self.rng, choices)

    def up_to(self, limit):
        return int(self.rng.integers(limit + 1))

    def name(self, type_):
        name = f"%v{len(self.types)}"
        self.types[name] = type_
        return name

    def write(self, line):
        self.lines.append("  " * self.depth + line)

    def scalar(self, type_, text):
        name = self.name(type_)
        self.write(f"{name} = {text}")
        return name

    def named(self, array, **changes):
        array = replace(array, **changes)
        return replace(array, name=self.name(array.type))

    def define(self, array, text):
        """Writes an op whose result is like `array`, and whose type stands for `{}`."""
        array = self.named(array)
        self.write(f"{array.name} = {text.replace('{}', array.type)}")
        self.visible.append(array)
        return array

    @contextlib.contextmanager
    def region(self, opening, closing="}"):
        visible, counters = self.visible, self.counters
        self.write(opening)
        self.visible, self.counters, self.depth = [*visible], [*counters], self.depth + 1
        yield
        self.visible, self.counters, self.depth = visible, counters, self.depth - 1
        if closing:
            self.write(closing)

    def hide(self, shape):
        """Mostly, a size is dynamic everywhere or nowhere."""
        for size in shape:
            if size not in self._is_dynamic or self.chance(0.03):
                self._is_dynamic[size] = self.chance(self.dynamism)
        return tuple(None if self._is_dynamic[size] else size for size in shape)

    def like(self, shape, element, is_memref):
        return Array("", tuple(shape), self.hide(shape), element, is_memref)

    def scalar_argument(self, type_, choices):
        name = self.name(type_)
        self.arguments[name] = choices
        return name

    def constant(self, value):
        return self.scalar("index", f"arith.constant {value} : index")

    def dynamic(self, size):
        """An `index` that holds `size`, though the compiler cannot tell."""
        holders = [
            (array, dim)
            for array in self.visible
            for dim in range(array.rank)
            if array.shape[dim] == size and array.dims[dim] is None
        ]
        if not holders or self.chance(0.1):
            return self.scalar_argument("index", [size])
        array, dim = holders[0] if self.chance(0.7) else self.pick(holders)
        text = f"{array.dialect}.dim {array.name}, {self.constant(dim)} : {array.type}"
        return self.scalar("index", text)

    def sizes(self, array):
        pairs = zip(array.shape, array.dims, strict=True)
        return [self.dynamic(size) if dim is None else size for size, dim in pairs]

    def empty(self, array):
        sizes = join(size for size in self.sizes(array) if isinstance(size, str))
        if not array.is_memref:
            return self.define(array, f"tensor.empty({sizes}) : {{}}")
        fresh = replace(array, layout=None, is_dense=True, storage=frozenset([len(self.types)]))
        return self.define(fresh, f"memref.alloc({sizes}) : {{}}")

    def update(self, dest, text, arrow=False):
        """Writes an op in destination-passing style, and gives what then holds its result."""
        if dest.is_memref:
            self.write(text)
            return dest
        return self.define(dest, text + " -> {}" * arrow)

    def fill(self, scalar, dest):
        text = f"linalg.fill ins({scalar} : {dest.element}) outs({dest.typed})"
        return self.update(dest, text, arrow=True)

    def generic(self, inputs, dest, body, reduced=None):
        """`inputs` pairs each array with its loops. `body` reads %x0, ... and defines %y."""
        rank = dest.rank + (reduced is not None)
        kept = [dim for dim in range(rank) if dim != reduced]
        maps = join(affine_map(rank, dims) for _, dims in [*inputs, (dest, kept)])
        loops = join('"parallel"' if dim in kept else '"reduction"' for dim in range(rank))
        arrays = [array for array, _ in inputs]
        ins = f"ins({join(a.name for a in arrays)} : {join(a.type for a in arrays)}) "
        block = join(f"%x{i}: {array.element}" for i, array in enumerate([*arrays, dest]))
        text = (
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{loops}]}} "
            f"{ins * bool(arrays)}outs({dest.typed}) "
            f"{{ ^bb0({block}): {body} linalg.yield %y : {dest.element} }}"
        )
        return self.update(dest, text, arrow=True)

    def cast(self, array, like):
        if array.type == like.type:
            return array
        result = replace(array, dims=like.dims, layout=like.layout)
        return self.define(result, f"{array.dialect}.cast {array.typed} to {{}}")

    def window(self, array, like):
        """The offsets, sizes and steps of a part of `array`, and the layout that it would have."""
        offsets, steps = [], []
        for whole, size in zip(array.shape, like.shape, strict=True):
            step = 2 if 0 < 2 * size - 1 <= whole and self.chance(0.3) else 1
            slack = whole - max(size - 1, 0) * step - 1 if whole else 0
            offset = self.pick([0, min(1, slack), slack, self.up_to(slack)])
            if slack and self.counters and self.chance(0.6):
                text = f"arith.minui {self.pick(self.counters)}, {self.constant(slack)} : index"
                offset = self.scalar("index", text)
            elif slack and self.chance(self.dynamism / 2):
                offset = self.scalar_argument("index", [0, offset, slack])
            offsets.append(offset)
            steps.append(step)
        *strides, start = array.strides_and_offset
        terms = [
            times(None if isinstance(offset, str) else offset, stride)
            for offset, stride in zip(offsets, strides, strict=True)
        ]
        start = None if None in (start, *terms) else start + sum(terms)
        text = f"[{join(offsets)}] [{join(self.sizes(like))}] [{join(steps)}]"
        return text, (*map(times, strides, steps), start), set(steps) <= {1}

    def slice(self, array, shape):
        if 0 in array.shape:  # Upstream's verifier refuses it, once the type says so.
            return self.empty(self.like(shape, array.element, array.is_memref))
        result = replace(array, shape=tuple(shape), dims=self.hide(shape))
        window, layout, has_no_gaps = self.window(array, result)
        if not array.is_memref:
            return self.define(
                result, f"tensor.extract_slice {array.name}{window} : {array.type} to {{}}"
            )
        is_dense = array.is_dense and has_no_gaps and array.shape[1:] == result.shape[1:]
        result = replace(result, layout=layout, is_dense=is_dense)
        return self.define(result, f"memref.subview {array.name}{window} : {array.type} to {{}}")

    def insert(self, part, array):
        if 0 in array.shape:
            return array
        window, _, _ = self.window(array, part)
        text = f"tensor.insert_slice {part.name} into {array.name}{window} : {part.type} into {{}}"
        return self.define(array, text)

    def transpose(self, array, order):
        shape, dims = (tuple(sizes[dim] for dim in order) for sizes in (array.shape, array.dims))
        result = replace(array, shape=shape, dims=dims)
        if not array.is_memref:
            init = self.empty(result)
            text = f"linalg.transpose ins({array.typed}) outs({init.typed}) permutation = {order}"
            return self.define(result, text)
        layout = tuple(array.strides_and_offset[dim] for dim in [*order, -1])
        result = replace(result, layout=layout, is_dense=False)
        return self.define(
            result, f"scatter.transpose {array.name} by {order} : {array.type} to {{}}"
        )

    def reshape(self, array, shape):
        """The same elements under another shape. A memref that is not dense may be copied."""
        result = replace(array, shape=tuple(shape), dims=self.hide(shape))
        if array.is_memref and (array.layout or self.chance(0.6)):
            return self.view(array, result)
        if array.rank > 1:
            flat = replace(array, shape=(array.size,))
            flat = replace(flat, dims=(None if None in array.dims else array.size,))
            text = f"collapse_shape {array.name} [{list(range(array.rank))}] : {array.type}"
            array = self.define(flat, f"{array.dialect}.{text} into {{}}")
        if len(shape) == 1:
            return array
        array = self.cast(
            array, replace(array, dims=(None if None in result.dims else array.size,))
        )
        groups, sizes = [list(range(len(shape)))], join(self.sizes(result))
        text = f"expand_shape {array.name} {groups} output_shape [{sizes}] : {array.type}"
        return self.define(result, f"{array.dialect}.{text} into {{}}")

    def view(self, array, result):
        if array.layout or self.chance(0.3):
            result = result.with_any_layout()
        others = [other for other in self.visible if other.shape == result.shape]
        if others and array.is_dense and self.chance(0.3):
            other = self.pick(others)
            text = f"view_as {array.name}, {other.name} : {array.type}, {other.type}"
            return self.define(replace(result, dims=other.dims), f"scatter.{text} to {{}}")
        sizes = self.sizes(result)
        if result.size and None in result.dims and self.chance(0.3):
            sizes[result.dims.index(None)] = -1
        op = "view" if array.is_dense and self.chance(0.7) else "reshape"
        text = f"scatter.{op} {array.name} as [{join(sizes)}] : {array.type} to {{}}"
        return self.define(result, text)

    def to_tensor(self, array):
        """By way of a copy, which nothing else can reach."""
        visible = [*self.visible]
        copy = self.empty(array)
        self.write(f"memref.copy {array.name}, {copy.name} : {array.type} to {copy.type}")
        self.visible = visible
        result = Array("", copy.shape, copy.dims, copy.element, is_memref=False)
        text = f"bufferization.to_tensor {copy.name} restrict : {copy.type} to {{}}"
        return self.define(result, text)

    def signature(self, names):
        return join(f"{name}: {self.types[name]}" for name in names)

    def call(self, write_body, passed):
        """Outlines what `write_body` writes. Its parameters are what it uses, and `passed` again.

        `write_body` gets those second parameters, and gives the tensors to return.
        """
        outer = self.lines, self.visible, self.depth
        seconds = {self.named(array): array for array in passed}
        self.lines, self.visible, self.depth = [], [*self.visible, *seconds], 1
        known = set(self.types)
        results = write_body(list(seconds))
        types = join(result.type for result in results)
        self.write(f"return {join(result.name for result in results)} : {types}".rstrip(": "))
        body = "\n".join(self.lines)
        self.lines, self.visible, self.depth = outer

        used = dict.fromkeys(re.findall(r"%v\d+", body))
        names = [name for name in used if name in known or name in self.arguments]
        callee = f"@f{len(self.functions)}"
        attributes = " attributes {no_inline}" * self.chance(0.3)
        header = f"func.func private {callee}({self.signature(names)}) -> ({types}){attributes}"
        self.functions.append(f"{header} {{\n{body}\n}}\n")
        actual = {second.name: array.name for second, array in seconds.items()}
        operands = join(actual.get(name, name) for name in names)
        results = [self.named(result) for result in results]
        self.write(
            f"{self.assign(results)}func.call {callee}({operands}) "
            f": ({join(self.types[name] for name in names)}) -> ({types})"
        )
        self.visible += results
        return results

    def assign(self, results):
        return f"{join(result.name for result in results)} = " if results else ""

    def finish(self, names):
        types = join(self.types[name] for name in names)
        self.write(f"return {join(names)} : {types}".rstrip(": "))
        header = f"func.func @main({self.signature(self.arguments)}) -> ({types}) {{"
        return "\n".join([*self.functions, header, *self.lines, "}\n"])
