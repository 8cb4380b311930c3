"""Writes a function that gathers rows, combines them element by element, and scatters them."""

from collections.abc import Callable
from typing import NamedTuple

from ._arrays import ArrayType
from ._graph_text import require_size
from ._ir import kernels, named
from ._ir.builder import Builder
from ._ir.named import GatherOptions, ScatterOptions
from ._ir.scalars import Scalar
from ._op_text import with_plan


def _sigmoid(x: Scalar) -> Scalar:
    """The exponent is never positive, so that the derivative does not overflow either."""
    power = (x < 0).select(x, -x).math("exp")
    return (x < 0).select(power, 1) / (power + 1)


#: The element-wise functions, by torch's names and with its derivatives at the kinks.
FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "neg": lambda x: -x,
    "square": lambda x: x * x,
    "exp": lambda x: x.math("exp"),
    "sqrt": lambda x: x.math("sqrt"),
    "tanh": lambda x: x.math("tanh"),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "relu": lambda x: (x <= 0).select(x.like(0), x),
    "leaky_relu": lambda x, slope: (x > 0).select(x, x * slope),
}


class Read(NamedTuple):
    """An operand of a message. Dimension 0 of the messages runs over the edges."""

    #: The dimensions of the messages that the operand has. It is broadcast along the others.
    dims: tuple[int, ...]
    #: Which of the indices picks its rows, if they are gathered.
    rows: int | None = None
    wrap_negative: bool = False


class Program(NamedTuple):
    """Its values are the reads and then the steps, and the last is the message."""

    reads: tuple[Read, ...]
    #: The name of a function, and the positions of its arguments among the values.
    steps: tuple[tuple[str, tuple[int, ...]], ...]
    reduction: str
    include_self: bool
    wrap_negative: bool


def message_text(program: Program, *types: ArrayType) -> str:
    """A function of the destination, the operands and the indices, with the targets first.

    A plan's starts and order may follow.
    """
    builder = Builder()
    count = 2 + len(program.reads) + max(read.rows or 0 for read in program.reads)
    data, *rest = (builder.tensor_argument(f"argument{i}", types[i]) for i in range(count))
    operands, indices = rest[: len(program.reads)], rest[len(program.reads) :]
    indices[0] = with_plan(builder, indices[0], types[count:])
    shape, rank = indices[0].shape + data.shape[1:], data.rank

    inputs = []
    for read, operand in zip(program.reads, operands, strict=True):
        if read.rows is not None:
            options = GatherOptions("rows", wrap_negative=read.wrap_negative)
            operand = named.gather(builder, options, operand, indices[read.rows])
        for position, dim in enumerate(read.dims):
            require_size(builder, "an operand", operand, position, shape[dim])
        inputs.append((operand, read.dims))

    def body(*elements: Scalar) -> Scalar:
        values = list(elements[:-1])
        for name, arguments in program.steps:
            values.append(FUNCTIONS[name](*(values[position] for position in arguments)))
        return values[-1]

    messages = inputs[0][0]
    if program.steps or messages.rank != rank:
        init = builder.empty(data.element, shape)
        messages = kernels.generic(builder, inputs, init, range(rank), rank, body)
    scatter = ScatterOptions(
        "rows", 0, program.reduction, program.include_self, wrap_negative=program.wrap_negative
    )
    return builder.finish(*named.scatter(builder, scatter, data, indices[0], messages))
