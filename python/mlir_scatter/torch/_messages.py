"""Messages that are not stored: an expression over gathered rows, and the kernel that reduces it.

``pyg.enable()`` builds expressions of tensors, and the ``torch.compile`` back end of graph nodes.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .._kernels import Template
from .._message_text import Program, Read, message_text
from ._autograd import Call, Recorded
from ._bridge import operands_of, type_of
from ._sorted_graphs import find_sorted
from ._tensors import needs_gradient

#: Narrower floats are left to torch, which rounds after each op.
FUSED_TYPES = (torch.float32, torch.float64)
#: The most operands and functions of one kernel, whose backward pass grows with their product.
MAX_TERMS = 48

_MESSAGES = Template(message_text)
_message_text = functools.lru_cache(maxsize=1024)(message_text)


@dataclass(eq=False)
class Term:
    """A tensor, the rows of one, or an element-wise function of other terms."""

    shape: Sequence[int]
    tensor: Any = None
    index: Any = None
    wrap_negative: bool = False
    function: str = ""
    operands: Sequence["Term"] = ()

    @property
    def is_stored(self) -> bool:
        return not self.function and self.index is None

    def walk(self) -> list["Term"]:
        """Each term once, after its operands."""
        seen: dict[Term, None] = {}
        self._visit(seen)
        return list(seen)

    def _visit(self, seen: dict["Term", None]) -> None:
        # A recursive closure would be a cycle, and keep the tensors until the next collection.
        if self not in seen:
            for operand in self.operands:
                operand._visit(seen)
            seen[self] = None


def linearize(
    message: Term, targets: Any, reduction: str, include_self: bool, wrap_negative: bool = False
) -> tuple[Program, list[Any]]:
    """The program, and its operands and indices. A gathered term has the rank of the message."""
    terms = message.walk()
    leaves = [term for term in terms if not term.function]
    steps = [term for term in terms if term.function]
    indices = {id(x): x for x in (targets, *(term.index for term in leaves)) if x is not None}

    def read(term: Term) -> Read:
        sizes = enumerate(term.shape, len(message.shape) - len(term.shape))
        dims = tuple(
            dim
            for dim, size in sizes
            if (dim == 0 and term.index is not None) or not statically_known_true(size == 1)
        )
        index = None if term.index is None else list(indices).index(id(term.index))
        return Read(dims, index, term.wrap_negative)

    position = {term: number for number, term in enumerate(leaves + steps)}
    calls = tuple((step.function, tuple(position[x] for x in step.operands)) for step in steps)
    program = Program(tuple(map(read, leaves)), calls, reduction, include_self, wrap_negative)
    return program, [*(term.tensor for term in leaves), *indices.values()]


def _kernel(*inputs: Any) -> Any:
    *tensors, program = inputs
    targets = 1 + len(program.reads)
    if found := find_sorted(tensors[targets], len(tensors[0])):
        tensors[targets] = found[0]
        tensors += found[1:]
    target, arrays = operands_of(tensors)
    return _MESSAGES.run(target, program, arrays)


def _describe(*inputs: Any) -> Call:
    *tensors, program = inputs
    return Call(_message_text(program, *map(type_of, tensors)), tensors, range(len(tensors)))


def aggregate(program: Program, data: Tensor, arguments: Sequence[Tensor]) -> Tensor:
    """Reduce the messages into a copy of ``data``. All the tensors are plain."""
    tensors = [data, *arguments]
    for position, read in enumerate(program.reads, 1):
        tensor = tensors[position]
        if tensor.dim() != len(read.dims):
            first = data.dim() - tensor.dim()
            tensors[position] = tensor.squeeze(
                [dim - first for dim in range(first, data.dim()) if dim not in read.dims]
            )
    if needs_gradient(*tensors):
        return Recorded.apply(*tensors, program, _kernel, _describe)  # type: ignore[no-any-return, no-untyped-call]
    return _kernel(*tensors, program)  # type: ignore[no-any-return]
