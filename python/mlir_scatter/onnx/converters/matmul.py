"""Matrix products and Einsum."""

from __future__ import annotations

import functools
import re
from collections import Counter

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.scalars import Scalar
from ..._ir.types import Tensor, accumulator
from ..errors import ModelError
from ..node import Node
from .table import converts


def _multiply_add(*operands: Scalar) -> Scalar:
    return operands[-1] + functools.reduce(Scalar.__mul__, operands[:-1])


def _product(builder: Builder, left: Tensor, right: Tensor) -> Tensor:
    """The product of two stacks of matrices, in the accumulator's type."""
    builder.require(
        sizes.equal(left.shape[-1], right.shape[-2]),
        "shape",
        *("cannot multiply matrices of shapes ", left.shape, " and ", right.shape),
    )
    depth = left.shape[-1] if isinstance(left.shape[-1], int) else right.shape[-2]
    left = layout.refine(builder, left, (*left.shape[:-1], depth))
    right = layout.refine(builder, right, (*right.shape[:-2], depth, right.shape[-1]))
    element = accumulator(left.element)
    left, right = (kernels.convert(builder, tensor, element) for tensor in (left, right))
    if right.rank == 2:
        rows = layout.flatten(builder, left, left.rank - 1)
        zeros = kernels.fill(builder, 0, element, (rows.shape[0], right.shape[1]))
        ins = f"{builder.use(rows)}, {builder.use(right)} : {rows.type}, {right.type}"
        text = f"linalg.matmul ins({ins}) outs({zeros.name} : {zeros.type}) ->"
        product = builder.tensor(text, element, zeros.shape)
        return layout.reshape(builder, product, left.shape[:-1] + right.shape[1:])
    batch = kernels.broadcast_shapes(builder, left.shape[:-2], right.shape[:-2])
    row, column, inner = range(len(batch), len(batch) + 3)
    inputs: list[tuple[Tensor, kernels.Access]] = []
    for tensor, loops in ((left, [row, inner]), (right, [inner, column])):
        access = kernels.broadcast_access(tensor.shape[:-2], batch)
        if access is None:
            whole = kernels.broadcast_to(builder, tensor, batch + tensor.shape[-2:])
            inputs.append((whole, [*range(len(batch)), *loops]))
        else:
            inputs.append((tensor, [*access, *loops]))
    zeros = kernels.fill(builder, 0, element, (*batch, left.shape[-2], right.shape[-1]))
    return kernels.generic(builder, inputs, zeros, range(inner), inner + 1, _multiply_add)


@converts("MatMul")
def matmul(node: Node) -> Tensor:
    builder, left, right = node.builder, node.ranked(0, 1), node.ranked(1, 1)
    product = _product(
        builder,
        layout.reshape(builder, left, (1, *left.shape)) if left.rank == 1 else left,
        layout.reshape(builder, right, (*right.shape, 1)) if right.rank == 1 else right,
    )
    *batch, rows, columns = product.shape
    shape = (*batch, *[rows] * (left.rank > 1), *[columns] * (right.rank > 1))
    return kernels.convert(builder, layout.reshape(builder, product, shape), left.element)


@converts("Gemm")
def gemm(node: Node) -> Tensor:
    builder, element = node.builder, node[0].element
    if node[0].rank != 2 or node[1].rank != 2:
        raise ModelError(f"expected two matrices, but got ranks {node[0].rank} and {node[1].rank}")
    left, right = (
        layout.transpose(builder, node[position], [1, 0] if node.integer(flag) else [0, 1])
        for position, flag in enumerate(("transA", "transB"))
    )
    product = _product(builder, left, right)
    alpha, beta = node.real("alpha"), node.real("beta")
    bias = node.optional(2) if beta else None
    if bias is None and alpha == 1:
        return kernels.convert(builder, product, element)
    if bias:
        full = kernels.broadcast_shapes(builder, product.shape, bias.shape)
        product = layout.expect_shape(builder, product, full, "a product")

    def combine(x: Scalar, *shift: Scalar) -> Scalar:
        return (x * alpha + shift[0].to(x.element) * beta if shift else x * alpha).to(element)

    return kernels.elementwise(builder, [product, bias] if bias else [product], element, combine)


def _parse_equation(equation: str, ranks: list[int]) -> tuple[list[list[str]], list[str]]:
    """The label of each axis of the inputs and the output. An ellipsis counts from its end."""
    term = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(ranks) or not all(re.fullmatch(term, t) for t in [*terms, output]):
        raise ModelError(f"'{equation}' is not an equation for {len(ranks)} inputs")

    def labels(text: str, hidden: int) -> list[str]:
        head, dots, tail = text.partition("...")
        return [*head, *(f".{i}" for i in range(hidden if dots else 0, 0, -1)), *tail]

    hidden = [rank - len(t.replace("...", "")) for t, rank in zip(terms, ranks, strict=True)]
    axes = [labels(t, count) for t, count in zip(terms, hidden, strict=True)]
    if not arrow:
        once = [c for c, n in Counter(inputs).items() if n == 1 and c.isalpha()]
        output = "..." + "".join(sorted(once))
    result = labels(output, max(hidden))
    known = {label for term_axes in axes for label in term_axes}
    if list(map(len, axes)) != ranks or len(known.intersection(result)) != len(result):
        raise ModelError(f"'{equation}' does not fit inputs of ranks {ranks}")
    return axes, result


@converts("Einsum")
def einsum(node: Node) -> Tensor:
    builder, element = node.builder, accumulator(node[0].element)
    equation = node.attribute("equation").decode(errors="replace")
    axes, result = _parse_equation(equation, [tensor.rank for tensor in node.tensors])
    size_of: dict[str, sizes.Size] = {}
    for tensor, labels in zip(node.tensors, axes, strict=True):
        for label, size in zip(labels, tensor.shape, strict=True):
            (size_of[label],) = kernels.broadcast_shapes(builder, (size_of.get(label, 1),), (size,))
    loops = list(dict.fromkeys([*result, *size_of]))
    inputs = []
    for tensor, labels in zip(node.tensors, axes, strict=True):
        whole = kernels.broadcast_to(builder, tensor, tuple(size_of[label] for label in labels))
        inputs.append((kernels.convert(builder, whole, element), [loops.index(x) for x in labels]))
    zeros = kernels.fill(builder, 0, element, tuple(size_of[label] for label in result))
    total = kernels.generic(builder, inputs, zeros, range(len(result)), len(loops), _multiply_add)
    return kernels.convert(builder, total, node[0].element)
