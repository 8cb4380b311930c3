"""Loop and Scan.

A body is converted once for each time that its types widen. What that shows is kept in the
loop's ``LoopFacts``, so that the levels of a nest add their costs rather than multiply them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..._ir import kernels, layout, sizes
from ..._ir.builder import UNKNOWN, Block, Builder, with_own_sizes
from ..._ir.scalars import Scalar, scalar
from ..._ir.sizes import Size
from ..._ir.types import BOOL, I64, INDEX, Tensor, known_tensor
from ..errors import ModelError, NotStaticError, UnsupportedError
from ..graphs import all_nodes
from ..node import Node, Value, normalize_axes
from .control import common_type, only_tensors
from .slicing import strided_copy
from .table import converts

#: An innermost loop is written out if it is known to end within this many steps and nodes.
_SHORT_STEPS, _SHORT_NODES = 64, 4096
#: A loop that changes a rank or a sequence has to be, within these.
_MAX_STEPS, _MAX_NODES = 1024, 100_000
#: The rows that a scan output has room for at first, where the number of steps is not known.
_FIRST_CAPACITY = 16
_ALWAYS = known_tensor(True)
_ENDLESS = 2**63 - 1

#: From the counter and the carried values: whether to go on, the carried and the scanned values.
_Step = Callable[[Size, Sequence[Value]], tuple[Tensor, list[Value]]]


@dataclass(frozen=True)
class _Loop:
    node: Node
    limit: Size
    #: Whether to start, or None if only the limit ends the loop.
    condition: Tensor | None
    carried: list[Value]
    step: _Step
    #: The value that would have to be known for the loop to be written out.
    decider: str | None


def _stacked(builder: Builder, tensor: Tensor) -> Tensor:
    return layout.reshape(builder, tensor, (1, *tensor.shape))


def _unrolled(loop: _Loop, most: int, budget: int | None = None) -> list[Value] | None:
    """The loop as straight code, if it is known to end within ``most`` steps."""
    builder, notes = loop.node.builder, loop.node.loops
    carried, count, limit = loop.carried, len(loop.carried), loop.limit
    if not isinstance(limit, int) or (limit > most and loop.condition is None):
        return None
    scans: list[list[Tensor]] = []
    proceed = loop.condition or _ALWAYS
    start, spent = notes.converted, notes.unrolled
    with builder.block(Block()) as block:
        for counter in range(limit):
            if proceed.constant is None or counter == most:
                return None
            if not proceed.constant.all():
                break
            if budget is not None and counter:
                each = (notes.converted - start) // counter
                notes.unrolled = spent + each * counter
                if spent + each * (limit if limit <= most else counter) > budget:
                    raise UnsupportedError(
                        "it changes a rank or a sequence, and writing it out takes more than "
                        f"{budget:,} nodes, which is the limit"
                    )
            proceed, results = loop.step(counter, carried)
            carried = results[:count]
            scans.append([_stacked(builder, x) for x in only_tensors(results[count:], "")])
    if not scans:
        return None
    for line in block.lines:
        builder.statement(line)
    return [*carried, *(layout.concatenate(builder, rows, 0) for rows in zip(*scans, strict=True))]


@dataclass(frozen=True)
class _Body:
    """One step, on the SSA values ``counter`` and ``state``."""

    block: Block
    counter: str
    types: list[Tensor]
    state: list[Tensor]
    proceed: Tensor
    carried: list[Tensor]
    rows: list[Tensor]


def _convert_body(loop: _Loop, initial: list[Tensor]) -> _Body:
    """Convert the body until the types of the carried values hold at every step."""
    builder = loop.node.builder
    varying = loop.node.loops.about(loop.node.attribute("body")).varying
    while True:
        types = [
            Tensor(
                x.element, tuple(UNKNOWN if (i, d) in varying else n for d, n in enumerate(x.shape))
            )
            for i, x in enumerate(initial)
        ]
        start = len(builder.serials)
        with builder.block(Block()) as block:
            counter = builder.fresh("step")
            state = [with_own_sizes(type_, builder.fresh("state")) for type_ in types]
            proceed, values = loop.step(sizes.make_atom("value", (), (counter, "index"), 0), state)
        results = only_tensors(values, loop.decider)
        carried, rows = results[: len(types)], results[len(types) :]
        changed = {
            (i, axis)
            for i, (type_, result) in enumerate(zip(types, carried, strict=True))
            for axis, size in enumerate(common_type(type_, result, loop.decider).shape)
            if size != type_.shape[axis]
        }
        if not changed:
            break
        varying |= changed
    sources = {name for row in rows for size in row.shape for name in sizes.sources_of(size)}
    if any(builder.serials[name] >= start for name in sources):
        raise NotStaticError(
            "the shape of a scan output is not known before the loop", loop.decider
        )
    return _Body(block, counter, types, state, proceed, carried, rows)


def _while(
    builder: Builder,
    stop: Size,
    arguments: list[str],
    initial: list[str],
    types: list[str],
    body: Block,
) -> list[str]:
    """A loop on a counter, a flag and tensors, whose body ends with its yield."""
    listed, before = ", ".join(types), [builder.fresh("state") for _ in types]
    with builder.block() as test:
        go = (Scalar(builder, before[0], INDEX) < stop) & Scalar(builder, before[1], BOOL)
        builder.statement(f"scf.condition({go.name}) {', '.join(before)} : {listed}")
    body.lines.insert(0, f"^bb0({', '.join(map('{}: {}'.format, arguments, types))}):")
    bindings = ", ".join(map("{} = {}".format, before, initial))
    text = f"scf.while ({bindings}) : ({listed}) -> ({listed}) {test.text} do {body.text}"
    return builder.results(text, len(types))


def _rolled(loop: _Loop) -> list[Value]:
    builder, initial = loop.node.builder, only_tensors(loop.carried, loop.decider)
    body = _convert_body(loop, initial)
    count, limit = len(initial), sizes.maximum(loop.limit, 0)
    types = [*body.types, *(Tensor(x.element, (UNKNOWN, *x.shape)) for x in body.rows)]
    signature = ["index", "i1", *(tensor.type for tensor in types)]

    def names(values: Sequence[Tensor]) -> list[str]:
        pairs = zip(values, types, strict=True)
        return [builder.use(layout.refine(builder, value, type_.shape)) for value, type_ in pairs]

    def index(name: str) -> Size:
        return sizes.make_atom("value", (), (name, "index"), low=0)

    def buffers(capacity: Size) -> list[Tensor]:
        return [builder.empty(x.element, (capacity, *x.shape)) for x in body.rows]

    def insert(part: Tensor, buffer: Tensor, row: Size) -> Tensor:
        return layout.insert_slice(builder, part, buffer, (row, *(0,) * (buffer.rank - 1)))

    scans = [with_own_sizes(type_, builder.fresh("rows")) for type_ in types[count:]]
    with builder.block(body.block):
        counter = index(body.counter)
        pairs = zip(body.rows, scans, strict=True)
        filled = [insert(_stacked(builder, row), scan, counter) for row, scan in pairs]
        going = [scalar(builder, counter + 1).name, kernels.single(builder, body.proceed).name]
        yielded = ", ".join(going + names([*body.carried, *filled]))
        builder.statement(f"scf.yield {yielded} : {', '.join(signature)}")
    arguments = [body.counter, builder.fresh("go"), *map(builder.use, [*body.state, *scans])]
    flags = [loop.condition or _ALWAYS, body.proceed]
    first = [builder.index(0), kernels.single(builder, flags[0]).name]
    is_counted = limit != _ENDLESS and all(
        x.constant is not None and x.constant.all() for x in flags
    )
    if is_counted or not scans:
        operands = first + names([*initial, *buffers(limit)])
        results = _while(builder, limit, arguments, operands, signature, body.block)
    else:
        # Bufferization copies, at each step, a tensor that may have been replaced. So the steps
        # fill the buffers in a loop of their own, and one around it doubles them.
        outer = [builder.fresh("state") for _ in signature]
        with builder.block(Block()) as growth:
            capacity = sizes.minimum(2 * index(outer[0]) + _FIRST_CAPACITY, limit)
            old = list(map(with_own_sizes, types, outer[2:]))
            larger = [insert(*pair, 0) for pair in zip(old[count:], buffers(capacity), strict=True)]
            operands = outer[:2] + names([*old[:count], *larger])
            inner = _while(builder, capacity, arguments, operands, signature, body.block)
            builder.statement(f"scf.yield {', '.join(inner)} : {', '.join(signature)}")
        operands = first + names([*initial, *buffers(0)])
        results = _while(builder, limit, outer, operands, signature, growth)
    steps = limit if is_counted else index(results[0])
    tensors = list(map(with_own_sizes, types, results[2:]))
    return [*tensors[:count], *(layout.narrow(builder, x, 0, 0, steps) for x in tensors[count:])]


def _convert(loop: _Loop) -> list[Value]:
    facts = loop.node.loops.about(loop.node.attribute("body"))
    ops = [node.op_type for node in all_nodes(facts.body)]
    is_innermost = "Loop" not in ops and "Scan" not in ops
    most = min(_SHORT_STEPS, _SHORT_NODES // max(len(ops), 1))
    if facts.must_unroll:
        if outputs := _unrolled(loop, _MAX_STEPS, _MAX_NODES):
            return outputs
        return _rolled(loop)
    may_be_short = isinstance(loop.limit, int) and (loop.limit <= most or loop.limit > _SHORT_STEPS)
    if is_innermost and may_be_short and (outputs := _unrolled(loop, most)):
        return outputs
    try:
        return _rolled(loop)
    except ModelError as error:
        # With the counter and the sizes of each step at hand, the body may convert after all.
        if type(error) is UnsupportedError:
            raise
        facts.must_unroll = True
        if outputs := _unrolled(loop, _MAX_STEPS, _MAX_NODES):
            return outputs
        raise


@converts("Loop")
def loop(node: Node) -> Sequence[Value]:
    limit = node.size(0) if node.optional(0) else _ENDLESS
    carried = [value or node[i] for i, value in enumerate(node.values) if i >= 2]

    def step(counter: Size, state: Sequence[Value]) -> tuple[Tensor, list[Value]]:
        inputs = [known_tensor(counter, I64), _ALWAYS, *state]
        proceed, *results = node.convert_graph(node.attribute("body"), inputs) or inputs[:1]
        if not isinstance(proceed, Tensor) or proceed.element != BOOL or len(results) < len(state):
            raise ModelError(f"the body must yield a condition and {len(state)} carried values")
        # Without a condition at the start, the op ignores the body's.
        return proceed if node.optional(1) else _ALWAYS, results

    decider = "" if isinstance(limit, int) else node.proto.input[0]
    return _convert(_Loop(node, limit, node.optional(1), carried, step, decider))


@converts("Scan")
def scan(node: Node) -> Sequence[Value]:
    if node.version < 9:
        raise UnsupportedError("Scan is supported from opset 9 on")
    builder, count = node.builder, len(node.values) - node.integer("num_scan_inputs")
    if not 0 <= count < len(node.values):
        raise ModelError(f"expected num_scan_inputs from 1 to {len(node.values)}")
    carried, inputs = node.tensors[:count], node.tensors[count:]

    def placements(side: str, ranks: list[int]) -> list[tuple[int, int]]:
        axes, directions = (
            node.integers(f"scan_{side}_{what}", [0] * len(ranks))
            for what in ("axes", "directions")
        )
        if not len(axes) == len(directions) == len(ranks):
            raise ModelError(f"expected an axis and a direction for {len(ranks)} scan {side}s")
        axes = [normalize_axes([axis], rank)[0] for axis, rank in zip(axes, ranks, strict=True)]
        return list(zip(axes, directions, strict=True))

    read = placements("input", [x.rank for x in inputs])
    length = inputs[0].shape[read[0][0]]
    inputs = [
        layout.expect_shape(builder, x, layout.with_size(x.shape, axis, length), "a scan input")
        for x, (axis, _) in zip(inputs, read, strict=True)
    ]

    def step(counter: Size, state: Sequence[Value]) -> tuple[Tensor, list[Value]]:
        items = []
        for x, (axis, backward) in zip(inputs, read, strict=True):
            item = layout.narrow(builder, x, axis, length - 1 - counter if backward else counter, 1)
            items.append(layout.reshape(builder, item, x.shape[:axis] + x.shape[axis + 1 :]))
        results = node.convert_graph(node.attribute("body"), [*state, *items])
        if len(results) < count:
            raise ModelError(f"the body must yield {count} carried values")
        return _ALWAYS, results

    results = only_tensors(_convert(_Loop(node, length, None, [*carried], step, None)), None)
    outputs = results[:count]
    written = placements("output", [x.rank for x in results[count:]])
    for x, (axis, backward) in zip(results[count:], written, strict=True):
        if backward:
            rest = x.rank - 1
            x = strided_copy(builder, x, [length - 1, *[0] * rest], [*x.shape], [-1, *[1] * rest])
        order = [*range(1, axis + 1), 0, *range(axis + 1, x.rank)]
        outputs.append(layout.transpose(builder, x, order))
    return outputs
