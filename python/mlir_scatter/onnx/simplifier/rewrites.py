"""From the structure of a scatter's indices to the nodes that replace it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto

from ..._ir import layout, sizes
from ..._ir.sizes import Size
from ..._ir.types import BOOL, Array, Element
from .structure import COMPUTED_AT_RUN_TIME, MAX_TABLE, KeepError, Structure, tabulate
from .writer import NodeWriter, Ref

#: The most updates to one element that are combined, one round of nodes for each.
_MAX_ROUNDS = 8
#: Up to this stride, a strided write interleaves slices. A Gather of single elements is slow.
_MAX_STRANDS = 4
_BOOL_COMBINERS = {"add": "Or", "max": "Or", "mul": "And", "min": "And"}


@dataclass(frozen=True)
class Scatter:
    node: onnx.NodeProto
    element: Element
    reduction: str
    data: Ref
    updates: Ref
    structure: Structure
    #: How many dimensions the original indices address.
    depth: int
    #: Says whether a TensorScatter may be written.
    has_cache_op: Callable[[], bool]


class _Range(NamedTuple):
    """``length`` ascending positions along an axis."""

    axis: int
    start: Size
    length: Size
    stride: Size
    #: Whether they may go on from the start of the axis after its end.
    wraps: bool = False


def combine(writer: NodeWriter, reduction: str, element: Element, old: Ref, new: Ref) -> Ref:
    if reduction == "none":
        return new
    op = _BOOL_COMBINERS[reduction] if element == BOOL else reduction.capitalize()
    return Ref(writer.node(op, old.name, new.name), old.shape)


class Rewrite:
    """Splits the data's axes into ranges, which become slices, and keys, which pick rows in them.

    ``lookup`` gives an existing value and the node that produces it.
    """

    def __init__(
        self,
        scatter: Scatter,
        writer: NodeWriter,
        lookup: Callable[[str], tuple[Ref, onnx.NodeProto | None]],
    ) -> None:
        self.scatter, self.writer, self.lookup = scatter, writer, lookup
        self.structure = structure = scatter.structure
        uses = Counter(loop for access in structure.dims for loop in access.loops)
        self.keys = [
            axis
            for axis, access in enumerate(structure.dims)
            if access.stripe is None or any(uses[loop] > 1 for loop in access.loops)
        ]
        self.stripes = {
            axis: access.stripe
            for axis, access in enumerate(structure.dims)
            if access.stripe and axis not in self.keys
        }
        bound = {stripe.loop for stripe in self.stripes.values()}
        self.free_loops = [loop for loop in range(len(structure.loops)) if loop not in bound]
        #: The loops that run over the list of keys.
        self.row_loops = [loop for loop in self.free_loops if structure.loops[loop] != 1]
        self.rows = math.prod(structure.loops[loop] for loop in self.row_loops)
        #: What the scatter became.
        self.description = ""

    def run(self) -> Ref:
        data = self.scatter.data
        if 0 in self.structure.loops:
            self.description = "nothing, since it has no updates"
            return data
        ranges = [self._range(axis) for axis in self.stripes if not self.structure.dims[axis].whole]
        if len(ranges) == 1 and (result := self._write_cache(ranges[0])):
            return result
        windows = [data]
        for each in ranges:
            windows.append(self._take(windows[-1], each))
        result = self._update_window(windows.pop())
        for each, outer in zip(reversed(ranges), reversed(windows), strict=True):
            result = self._put_back(outer, result, each)
        if not self.description:
            gathers = any(node.op_type == "Gather" and node.attribute for node in self.writer.nodes)
            how = "Concat and Gather" if gathers else "Slice and Concat"
            self.description = f"{how} (a slice write)" if ranges else "a write of the whole tensor"
        return result

    # Ranges

    def _count(self, axis: int) -> Size:
        loop = self.stripes[axis].loop
        return 1 if loop is None else self.structure.loops[loop]

    def _range(self, axis: int) -> _Range:
        stripe, count = self.stripes[axis], self._count(axis)
        start = stripe.offset + min(stripe.stride, 0) * (count - 1)
        last = start + abs(stripe.stride) * (count - 1)
        inside = sizes.both(
            sizes.at_most(0, start), sizes.less(last, self.scatter.data.shape[axis])
        )
        if inside == 0 and sizes.less(0, count) == 1:
            raise KeepError("an index is out of range")
        wraps = stripe.wraps and count != 1
        fits = sizes.at_most(count, self.scatter.data.shape[axis]) == 1
        if wraps and self.scatter.reduction != "none" and not fits:
            raise KeepError("its run of positions may wrap around and meet itself")
        return _Range(axis, start, count, abs(stripe.stride), wraps)

    def _write_cache(self, where: _Range) -> Ref | None:
        """A run at a run-time offset, as the op that runtimes do in place."""
        scatter, writer = self.scatter, self.writer
        is_run = where.axis > 0 and where.stride == 1 and not self.keys and self.rows == 1
        is_moving = any(atom.from_data for atom in sizes.atoms_of(where.start))
        if not (is_run and is_moving and scatter.reduction == "none" and scatter.has_cache_op()):
            return None
        self.description = "a TensorScatter (a write at a run-time offset)"
        starts = writer.node("Expand", writer.size(where.start), writer.size(scatter.data.shape[0]))
        operands = scatter.data.name, self._arranged_updates(list(self.stripes)).name, starts
        mode = "circular" if where.wraps else "linear"
        name = writer.node("TensorScatter", *operands, axis=where.axis, mode=mode)
        return Ref(name, scatter.data.shape)

    def _take(self, value: Ref, where: _Range) -> Ref:
        writer, (axis, start, count, stride, wraps) = self.writer, where
        if not wraps:
            return writer.slice(value, axis, start, start + count * stride, count, stride)
        moved = writer.node("Add", writer.positions(count), writer.size(start))
        table = writer.node("Mod", moved, writer.size(value.shape[axis]))
        return writer.gather(value, axis, table, count)

    def _diagonal(self, axis: int, key_sizes: sizes.Shape) -> _Range | None:
        """Keys that all ascend with one loop are evenly spaced along their merged axis."""
        if len(self.row_loops) != 1:
            return None
        start: Size = 0
        stride: Size = 0
        for key, size in zip(self.keys, key_sizes, strict=True):
            stripe = self.structure.dims[key].stripe
            if stripe is None or stripe.loop not in self.row_loops or stripe.stride < 0:
                return None
            start, stride = start * size + stripe.offset, stride * size + stripe.stride
        if stride == 0 or layout.static([self.rows, *key_sizes]):
            return None
        return _Range(axis, start, self.rows, stride)

    def _put_back(self, outer: Ref, part: Ref, where: _Range) -> Ref:
        writer, (axis, start, count, stride, wraps) = self.writer, where
        full = outer.shape[axis]
        if wraps:
            # Counted back from the last update, which wins if the run meets itself.
            ahead = writer.node("Sub", writer.size(start + count - 1), writer.positions(full))
            back = writer.node("Mod", ahead, writer.size(full))
            chosen = writer.node("Less", back, writer.size(count))
            row = writer.node("Sub", writer.size(count - 1), back)
            return self._choose_rows(outer, part, axis, chosen, row)
        if stride == 1:
            before = writer.slice(outer, axis, 0, start, start)
            after = writer.slice(outer, axis, start + count, full, full - start - count)
            return writer.concat([before, part, after], axis)
        if (
            isinstance(stride, int)
            and stride <= _MAX_STRANDS
            and start in range(stride)
            and count * stride == full
        ):
            strands = [
                part if first == start else writer.slice(outer, axis, first, full, count, stride)
                for first in range(stride)
            ]
            shape = (*part.shape[: axis + 1], 1, *part.shape[axis + 1 :])
            woven = writer.concat([writer.reshape(x, shape) for x in strands], axis + 1)
            return writer.reshape(woven, outer.shape)
        if (fixed := layout.static([full, start, count, stride])) and fixed[0] <= MAX_TABLE:
            return self._replace_rows(outer, part, axis, fixed[1] + fixed[3] * np.arange(fixed[2]))
        positions = writer.positions(full)
        distance = writer.node("Sub", positions, writer.size(start))
        step = writer.node("Div", distance, writer.size(stride))
        exact = writer.node("Equal", writer.node("Mul", step, writer.size(stride)), distance)
        after_start = writer.node("Greater", distance, writer.size(-1))
        inside = writer.node("And", after_start, writer.node("Less", step, writer.size(count)))
        return self._choose_rows(outer, part, axis, writer.node("And", exact, inside), step)

    # Rows

    def _choose_rows(self, data: Ref, updates: Ref, axis: int, chosen: str, row: str) -> Ref:
        """Take row ``row[i]`` of the updates wherever ``chosen[i]`` holds."""
        writer, full = self.writer, data.shape[axis]
        moved = writer.node("Add", row, writer.size(full))
        table = writer.node("Where", chosen, moved, writer.positions(full))
        return writer.gather(writer.concat([data, updates], axis), axis, table, full)

    def _replace_rows(self, data: Ref, updates: Ref, axis: int, targets: Array) -> Ref:
        """Put row ``i`` of the updates at ``targets[i]``; of equal targets, the last."""
        writer, full = self.writer, data.shape[axis]
        length = full if isinstance(full, int) and full <= MAX_TABLE else int(targets.max()) + 1
        if length > MAX_TABLE:
            raise KeepError("a table of its positions would be too large")
        distinct, from_end = np.unique(targets[::-1], return_index=True)
        table = np.arange(length)
        table[distinct] = length + len(targets) - 1 - from_end
        both = writer.concat([writer.slice(data, axis, 0, length, length), updates], axis)
        head = writer.gather(both, axis, writer.constant(table), length)
        return writer.concat([head, writer.slice(data, axis, length, full, full - length)], axis)

    def _combine(self, old: Ref, new: Ref) -> Ref:
        return combine(self.writer, self.scatter.reduction, self.scatter.element, old, new)

    def _arranged_updates(self, axes: Sequence[int | None]) -> Ref:
        """The updates with a dimension for each of these axes, and for None, one of rows."""
        writer = self.writer
        order: list[int] = []
        for axis in axes:
            loops = self.row_loops if axis is None else [self.stripes[axis].loop]
            order += [loop for loop in loops if loop is not None]
        order += [loop for loop in range(len(self.structure.loops)) if loop not in order]
        updates = writer.transpose(
            writer.reshape(self.scatter.updates, self.structure.loops), order
        )
        shape = tuple(self.rows if axis is None else self._count(axis) for axis in axes)
        updates = writer.reshape(updates, shape)
        for position, axis in enumerate(axes):
            if axis is not None and self.stripes[axis].stride < 0:
                updates = writer.flip(updates, position)
        return updates

    def _update_window(self, window: Ref) -> Ref:
        writer, keys = self.writer, self.keys
        if not keys and self.rows == 1:
            return self._combine(window, self._arranged_updates(list(self.stripes)))
        # The keys become one axis, at the place of the first of them.
        axis = keys[0] if keys else 0
        others = list(self.stripes)
        order = [*others[:axis], *keys, *others[axis:]]
        grouped = writer.transpose(window, order)
        data = writer.merge(grouped, axis, len(keys))
        updates = self._arranged_updates([*others[:axis], None, *others[axis:]])
        key_sizes = grouped.shape[axis : axis + len(keys)]
        if mask := self._mask():
            result = self._write_masked(data, updates, axis, mask, key_sizes)
        elif line := self._diagonal(axis, key_sizes):
            self.description = "Concat and Gather (a write of a diagonal)"
            result = self._put_back(data, self._combine(self._take(data, line), updates), line)
        elif index := self._smaller_index():
            result = self._write_rows(data, updates, axis, index)
        else:
            result = self._write_constant_rows(data, updates, axis, self._targets(key_sizes))
        return writer.transpose(writer.reshape(result, grouped.shape), np.argsort(order).tolist())

    def _targets(self, key_sizes: sizes.Shape) -> Array:
        """For each row of the updates, its position along the merged key axes."""
        counts = layout.static([self.structure.loops[loop] for loop in self.row_loops])
        if counts is None or math.prod(counts) > MAX_TABLE:
            raise KeepError(COMPUTED_AT_RUN_TIME)
        targets = np.zeros(math.prod(counts), np.int64)
        grid = np.indices(counts).reshape(len(counts), len(targets))
        counters = dict(zip(self.row_loops, grid, strict=True))
        for position, (axis, size) in enumerate(zip(self.keys, key_sizes, strict=True)):
            index = tabulate(self.structure.dims[axis].index, counters)
            if isinstance(size, int):
                if index.min() < -size or index.max() >= size:
                    raise KeepError("an index is out of range")
                targets = targets * size + index % size
            elif position == 0 and index.min() >= 0:
                targets += index
            else:
                raise KeepError("its indices are constant, but their positions depend on a size")
        return targets

    def _write_constant_rows(self, data: Ref, updates: Ref, axis: int, targets: Array) -> Ref:
        writer = self.writer
        self.description = "Concat and Gather (constant indices)"
        if self.scatter.reduction == "none":
            return self._replace_rows(data, updates, axis, targets)
        waiting = np.arange(len(targets))
        for _ in range(_MAX_ROUNDS):
            rows = waiting[np.unique(targets[waiting], return_index=True)[1]]
            old = writer.gather(data, axis, writer.constant(targets[rows]), len(rows))
            new = writer.gather(updates, axis, writer.constant(rows), len(rows))
            data = self._replace_rows(data, self._combine(old, new), axis, targets[rows])
            if not (waiting := np.setdiff1d(waiting, rows)).size:
                return data
        raise KeepError(f"it combines more than {_MAX_ROUNDS} updates into one element")

    def _mask(self) -> Ref | None:
        """The tensor whose nonzero positions the keys list, in order."""
        reads = [self.structure.read(self.structure.dims[axis].index) for axis in self.keys]
        if not reads or reads[0] is None or len(self.row_loops) != 1:
            return None
        name, counter = reads[0][0], ["loop", self.row_loops[0]]
        found, producer = self.lookup(name)
        if producer is None or producer.op_type != "NonZero" or self.scatter.reduction != "none":
            return None
        in_order = reads == [(name, [component, counter]) for component in range(len(reads))]
        if not in_order or found.shape != (len(reads), self.rows):
            return None
        return self.lookup(producer.input[0])[0]

    def _write_masked(
        self, data: Ref, updates: Ref, axis: int, mask: Ref, key_sizes: sizes.Shape
    ) -> Ref:
        writer = self.writer
        self.description = "CumSum, Where and Gather (a masked write)"
        truth = writer.node("Cast", mask.name, to=TensorProto.BOOL)
        flags = writer.node("Cast", truth, to=TensorProto.INT64)
        if mask.shape != key_sizes:
            missing = [full - own for full, own in zip(key_sizes, mask.shape, strict=True)]
            flags = writer.node("Pad", flags, writer.sizes([0] * len(missing) + missing))
        flags = writer.merge(Ref(flags, key_sizes), 0, len(key_sizes)).name
        row = writer.node("CumSum", flags, writer.scalar(0), exclusive=1)
        chosen = writer.node("Cast", flags, to=TensorProto.BOOL)
        return self._choose_rows(data, updates, axis, chosen, row)

    def _smaller_index(self) -> Ref | None:
        """One index for each row, where the original lists a tuple for each element."""
        if len(self.keys) != 1 or self.scatter.depth < 2:
            return None
        read = self.structure.read(self.structure.dims[self.keys[0]].index)
        if read is None:
            return None
        index = self.lookup(read[0])[0]
        walked = [(at, size) for at, size in zip(read[1], index.shape, strict=True) if size != 1]
        if walked != [(["loop", loop], self.structure.loops[loop]) for loop in self.row_loops]:
            return None
        return index

    def _write_rows(self, data: Ref, updates: Ref, axis: int, index: Ref) -> Ref:
        writer, reduction = self.writer, self.scatter.reduction
        if axis == 0 and reduction == "none":
            self.description = "a ScatterND with one index for each row"
            column = writer.reshape(index, (self.rows, 1))
            return replace(
                data, name=writer.node("ScatterND", data.name, column.name, updates.name)
            )
        # ScatterElements combines in order, where ONNX Runtime's ScatterND races on equal indices.
        self.description = "a ScatterElements with a broadcast index"
        line = writer.reshape(index, layout.with_size((1,) * len(data.shape), axis, self.rows))
        wide = writer.node("Expand", line.name, writer.node("Shape", updates.name))
        options = {} if reduction == "none" else {"reduction": reduction}
        name = writer.node("ScatterElements", data.name, wide, updates.name, axis=axis, **options)
        return Ref(name, data.shape)
