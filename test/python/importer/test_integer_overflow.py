"""The importer follows single integers as expressions, which must overflow as tensors do."""

import random

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_helpers import floats, int64, parse

import mlir_scatter as ms

CODES = {32: 6, 64: 7}


def wrap(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPS = {
    "Add": lambda a, b: a + b,
    "Sub": lambda a, b: a - b,
    "Mul": lambda a, b: a * b,
    "Div": quotient,
    "Mod": lambda a, b: a % b,
    "Min": min,
    "Max": max,
    "Neg": lambda a: -a,
    "Abs": abs,
    "Less": lambda a, b: a < b,
    "Equal": lambda a, b: a == b,
    "Cast": lambda a: a,
}


def random_program(rng, steps):
    """A model on two numbers and a dimension, its inputs, and the value of every node."""
    model = parse("g (int64 a, int32 b, bool[n, 0] x) => (int64[1] n) { n = Shape<end = 1>(x) }")
    a, b = (rng.choice([-(2**k), 2**k - 1, 2 ** (k - 1), -7]) for k in (63, 31))
    n = rng.choice([5, 2**31 + 3, 2**39])
    pool = [("a", 64, a), ("b", 32, b), ("n", 64, n)]
    for bits in CODES:
        for value in (4, -1, 2 ** (bits - 2), 2 ** (bits - 1) - 1):
            name = f"c{len(pool)}"
            array = np.array(value, f"int{bits}")
            model.graph.initializer.append(numpy_helper.from_array(array, name))
            pool.append((name, bits, value))
    expected = {"n": n}
    while len(expected) < steps:
        op, name = rng.choice(list(OPS)), f"v{len(expected)}"
        operands = [rng.choice(pool[:3] + pool[11:])]
        bits = operands[0][1]
        if op not in ("Neg", "Abs", "Cast"):
            operands.append(rng.choice([x for x in pool if x[1] == bits]))
        if op in ("Div", "Mod") and operands[1][2] == 0:
            continue
        options = {"to": CODES[bits := 96 - bits]} if op == "Cast" else {}
        model.graph.node.append(helper.make_node(op, [x[0] for x in operands], [name], **options))
        model.graph.output.add(name=name)
        expected[name] = wrap(OPS[op](*(x[2] for x in operands)), bits)
        if op not in ("Less", "Equal"):
            pool.append((name, bits, expected[name]))
    return model, {"a": a, "b": b, "x": np.zeros((n, 0), bool)}, expected


@pytest.mark.parametrize("seed", range(6))
def test_every_node_wraps(seed):
    model, inputs, expected = random_program(random.Random(seed), 60)
    outputs = ms.onnx.compile(model).run(inputs)
    assert {name: array.item() for name, array in outputs.items()} == expected


def test_a_product_of_sizes_wraps():
    model = parse("""g (float[n] x) => (int64 y) <int64[1] big = {4611686018427387904}> {
        n = Shape(x)
        both = Concat<axis = 0>(n, big)
        product = ReduceProd<keepdims = 0>(both)
        y = Div(product, n) }""")
    assert ms.onnx.compile(model).run({"x": floats(4)})["y"].item() == 0


def test_a_size_that_wrapped_is_checked():
    model = parse("""g (int64[1] n) => (float[?] y) <int64[1] one = {1}> {
        positive = Max(n, one)
        shape = Add(positive, one)
        y = ConstantOfShape(shape) }""")
    with pytest.raises(ValueError, match="a size is negative"):
        ms.onnx.compile(model).run({"n": int64([2**63 - 1])})


def test_sizes_stay_known_through_overflowing_steps_that_cancel():
    model = parse("""g (int64 at, float[n, 6] x) => (int64[?] y, float[?, ?, ?] z)
        <int64 one = {1}, int64 three = {3}, int32[2] rest = {2, -1}> {
        end = Add(at, three)
        y = Range(at, end, one)
        rows = Shape<end = 1>(x)
        narrow = Cast<to = 6>(rows)
        joined = Concat<axis = 0>(narrow, rest)
        shape = Cast<to = 7>(joined)
        z = Reshape(x, shape) }""")
    text = ms.onnx.import_model(model)
    assert "-> (tensor<3xi64>" in text
    assert 'tensor<?x2x3xf32> {onnx.name = "z"}' in text
