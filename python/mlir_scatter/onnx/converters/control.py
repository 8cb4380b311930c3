"""Ops that pass values on: Identity, If and Loop."""

from __future__ import annotations

from collections.abc import Sequence

from ..emit import kernels, layout, sizes
from ..emit.builder import UNKNOWN, Block, Builder, with_own_sizes
from ..emit.scalars import Scalar, scalar
from ..emit.types import BOOL, I64, INDEX, Tensor, known_tensor
from ..errors import ModelError, ModelTypeError, NotStaticError, UnsupportedError
from ..node import Node, Value
from .table import converts

#: A loop with a constant number of steps, up to this many, is written out.
_UNROLLED_STEPS = 64


@converts("Identity")
def identity(node: Node) -> Value:
    return node.values[0] or node[0]


@converts("Dropout")
def dropout(node: Node) -> list[Tensor]:
    if training := node.optional(2):
        if training.constant is None:
            raise node.not_static(2)
        if training.constant.any():
            raise UnsupportedError("training mode is not supported")
    if not node.wants(1):
        return [node[0]]
    element = BOOL if node.version >= 10 else node[0].element
    return [node[0], kernels.fill(node.builder, 1, element, node[0].shape)]


def _common_type(a: Tensor, b: Tensor, decider: str) -> Tensor:
    """A type for either tensor. ``decider`` names the value that chooses between them."""
    if a.element != b.element:
        raise ModelTypeError(f"one value is both {a.element.dtype} and {b.element.dtype}")
    if a.rank != b.rank:
        raise NotStaticError(f"one value has both rank {a.rank} and rank {b.rank}", decider)
    shape = tuple(x if x == y else UNKNOWN for x, y in zip(a.shape, b.shape, strict=True))
    return Tensor(a.element, shape)


def _as_types(builder: Builder, values: Sequence[Tensor], types: Sequence[Tensor]) -> list[str]:
    pairs = zip(values, types, strict=True)
    return [builder.use(layout.refine(builder, value, type_.shape)) for value, type_ in pairs]


def _only_tensors(values: Sequence[Value | None], decider: str) -> list[Tensor]:
    tensors = [value for value in values if isinstance(value, Tensor)]
    if len(tensors) < len(values):
        raise NotStaticError("the length of a sequence is not known before the run", decider)
    return tensors


def _convert_branch(node: Node, name: str) -> tuple[Block, list[Tensor]]:
    try:
        with node.builder.block(Block()) as block:
            results = node.convert_graph(node.attribute(name), [])
    except (UnsupportedError, ModelTypeError):
        raise
    except ModelError as error:
        # The branch may be one that these shapes never take.
        raise NotStaticError(f"{name}: {error}", node.proto.input[0]) from None
    if len(results) != len(node.proto.output):
        raise ModelError(f"{name} has {len(results)} outputs, not {len(node.proto.output)}")
    return block, _only_tensors(results, node.proto.input[0])


@converts("If")
def if_(node: Node) -> Sequence[Value]:
    builder = node.builder
    condition = kernels.single(builder, node[0])
    if (constant := node[0].constant) is not None:
        branch = "then_branch" if constant.all() else "else_branch"
        return node.convert_graph(node.attribute(branch), [])
    branches = [_convert_branch(node, name) for name in ("then_branch", "else_branch")]
    (taken, if_true), (skipped, if_false) = branches
    merged = [
        _common_type(a, b, node.proto.input[0]) for a, b in zip(if_true, if_false, strict=True)
    ]
    types = ", ".join(tensor.type for tensor in merged)
    for block, results in branches:
        with builder.block(block):
            builder.statement(
                f"scf.yield {', '.join(_as_types(builder, results, merged))} : {types}"
            )
    text = f"scf.if {condition.name} -> ({types}) {taken.text} else {skipped.text}"
    return list(map(with_own_sizes, merged, builder.results(text, len(merged))))


def _step(node: Node, counter: Tensor, carried: Sequence[Value]) -> tuple[Tensor, list[Value]]:
    """One step of a loop: whether to go on, then the carried values and the scanned ones."""
    inputs = [counter, known_tensor(True), *carried]
    proceed, *results = node.convert_graph(node.attribute("body"), inputs) or [counter]
    if not isinstance(proceed, Tensor) or proceed.element != BOOL or len(results) < len(carried):
        raise ModelError(f"the body must yield a condition and {len(carried)} carried values")
    # Without a condition at the start, the op ignores the body's.
    return proceed if node.optional(1) else known_tensor(True), results


def _stacked(builder: Builder, tensor: Tensor) -> Tensor:
    return layout.reshape(builder, tensor, (1, *tensor.shape))


def _unrolled(node: Node, carried: list[Value], limit: int) -> list[Value] | None:
    """The loop as straight code, if it is known to end after a few steps."""
    builder, count = node.builder, len(carried)
    scans: list[list[Tensor]] = []
    proceed = node.optional(1) or known_tensor(True)
    with builder.block(Block()) as block:
        for counter in range(limit):
            if proceed.constant is None or counter == _UNROLLED_STEPS:
                return None
            if not proceed.constant.all():
                break
            proceed, results = _step(node, known_tensor(counter, I64), carried)
            carried = results[:count]
            scans.append([_stacked(builder, x) for x in _only_tensors(results[count:], "")])
    if not scans:
        return None
    for line in block.lines:
        builder.statement(line)
    return [*carried, *(layout.concatenate(builder, rows, 0) for rows in zip(*scans, strict=True))]


def _loop_types(node: Node, initial: list[Tensor], decider: str) -> list[Tensor]:
    """The types of the carried and the scanned values, which hold at every step."""
    builder, types = node.builder, initial
    previous: list[Tensor] = []
    while True:
        with builder.block(Block()):
            state = [with_own_sizes(type_, builder.fresh("trial")) for type_ in types]
            counter = Tensor(I64, (), builder.fresh("trial"))
            results = _only_tensors(_step(node, counter, state)[1], decider)
        merged = [_common_type(a, b, decider) for a, b in zip(types, results, strict=False)]
        scans = results[len(types) :]
        if [x.shape for x in merged] != [x.shape for x in types]:
            types, previous = merged, []
        elif len(previous) < len(scans):
            previous = scans  # A size that is computed in the body differs from trial to trial.
        elif [x.shape for x in scans] != [x.shape for x in previous]:
            raise NotStaticError("the shape of a scan output is not known before the loop", decider)
        else:
            return [*merged, *(Tensor(x.element, (UNKNOWN, *x.shape)) for x in scans)]


@converts("Loop")
def loop(node: Node) -> Sequence[Value]:
    builder = node.builder
    limit = node.size(0) if node.optional(0) else int(I64.limits[1])
    decider = "" if isinstance(limit, int) else node.proto.input[0]
    carried = [value or node[i] for i, value in enumerate(node.values) if i >= 2]
    if isinstance(limit, int) and (outputs := _unrolled(node, carried, limit)):
        return outputs
    initial = _only_tensors(carried, decider)
    types, count = _loop_types(node, initial, decider), len(initial)
    initial += [builder.empty(x.element, (0, *x.shape[1:])) for x in types[count:]]
    first = kernels.single(builder, node.optional(1) or known_tensor(True))
    operands = [builder.index(0), first.name, *_as_types(builder, initial, types)]
    signature = ["index", "i1", *(tensor.type for tensor in types)]
    listed = ", ".join(signature)
    before, after = ([builder.fresh("state") for _ in signature] for _ in range(2))
    with builder.block() as test:
        go = (Scalar(builder, before[0], INDEX) < limit) & Scalar(builder, before[1], BOOL)
        builder.statement(f"scf.condition({go.name}) {', '.join(before)} : {listed}")
    with builder.block(Block()) as body:
        builder.statement(f"^bb0({', '.join(map('{}: {}'.format, after, signature))}):")
        counter = sizes.make_atom("value", (), (after[0], "index"), low=0)
        state = list(map(with_own_sizes, types, after[2:]))
        proceed, values = _step(node, known_tensor(counter, I64), state[:count])
        results = _only_tensors(values, decider)
        for position in range(count, len(types)):
            rows = [state[position], _stacked(builder, results[position])]
            results[position] = layout.concatenate(builder, rows, 0)
        going = [scalar(builder, counter + 1).name, kernels.single(builder, proceed).name]
        yielded = ", ".join(going + _as_types(builder, results, types))
        builder.statement(f"scf.yield {yielded} : {listed}")
    bindings = ", ".join(map("{} = {}".format, before, operands))
    text = f"scf.while ({bindings}) : ({listed}) -> ({listed}) {test.text} do {body.text}"
    return list(map(with_own_sizes, types, builder.results(text, len(signature))[2:]))
