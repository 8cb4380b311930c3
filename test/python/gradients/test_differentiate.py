"""scatter-differentiate against finite differences of the reference evaluator."""

import itertools

import numpy as np
import pytest

import mlir_scatter as ms
from mlir_scatter.gradients import differentiate, vjp

TYPES = {"float64": "f64", "complex128": "complex<f64>", "int64": "i64", "uint8": "ui8"}
REDUCTIONS = ["none", "add", "sub", "mul", "div", "min", "max", "mean"]
# The op with its placement, then the shapes of the data, the indices and the updates.
FORMS = {
    "rows": ("rows", "axis -2", (2, 4, 3), (7,), (2, 7, 3)),
    "elements": ("elements", "axis 1", (3, 4), (2, 7), (3, 8)),
    "scalar": ("elements", "axis 0", (4, 3), (5, 2), ()),
    "nd": ("nd", "", (4, 4, 2), (3, 4, 2), (3, 4, 2)),
    "batched": ("nd", "batch_dims 1", (2, 4), (2, 2, 3, 1), (2, 2, 3)),
    "whole": ("nd", "", (3,), (4, 0), (4, 3)),
}


def type_of(array, static=True):
    sizes = "".join(f"{size if static else '?'}x" for size in array.shape)
    return f"tensor<{sizes}{TYPES[array.dtype.name]}>"


def function(arrays, result, body, static=True):
    parameters = ", ".join(f"%{name}: {type_of(array, static)}" for name, array in arrays.items())
    return f"func.func @main({parameters}) -> {result} {{\n{body}\nreturn %out : {result}\n}}"


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


def like(random, array):
    noise = random.normal(size=np.shape(array))
    return np.asarray(
        noise + 1j * random.normal(size=noise.shape) if np.iscomplexobj(array) else noise
    )


def check(text, arrays, order=1, target="cpu"):
    """Each gradient, times a random direction, is the slope of the function along it."""
    random = np.random.default_rng(0)
    arguments = list(arrays)
    forward = ms.compile(text, "reference")
    for _ in range(order):
        cotangents = [like(random, result) for result in as_list(forward(*arguments))]
        backward = vjp(text, target=target)
        gradients = as_list(backward(*arguments, *cotangents))
        positions = [i for i, argument in enumerate(arguments) if argument.dtype.kind in "fc"]
        for position, gradient in zip(positions, gradients, strict=True):
            assert gradient.shape == arguments[position].shape
            direction, losses = like(random, gradient), []
            for step in (1e-6, -1e-6):
                moved = arguments.copy()
                moved[position] = np.asarray(moved[position] + step * direction)
                results = as_list(forward(*moved))
                losses.append(sum(map(np.vdot, cotangents, results)).real)
            slope = (losses[0] - losses[1]) / 2e-6
            assert np.vdot(gradient, direction).real == pytest.approx(slope, rel=1e-5, abs=1e-6)
        text, forward, arguments = differentiate(text).text, backward, arguments + cotangents


def factors(random, shape, zeros=False):
    values = random.uniform(0.5, 2, shape) * random.choice([-1, 1], shape)
    return np.asarray(values * (random.random(shape) > 0.3) if zeros else values)


def scatter_cases():
    """Each reduction with each form; the options take turns."""
    bounds = itertools.cycle(["drop", "error", "clamp", "drop", "assume"])
    for row, reduction in enumerate(REDUCTIONS):
        for column, form in enumerate(FORMS):
            include_self = reduction in ("sub", "div") or (row + column) % 2 == 0
            yield reduction, form, next(bounds), include_self


@pytest.mark.parametrize(("reduction", "form", "bounds", "include_self"), list(scatter_cases()))
def test_scatter(reduction, form, bounds, include_self):
    op, placement, data, indices, updates = FORMS[form]
    random = np.random.default_rng(1)
    reach = 6 if bounds in ("drop", "clamp") else 3
    arrays = {
        "data": factors(random, data, zeros=reduction in ("mul", "div")),
        "indices": random.integers(-reach, reach, indices),
        "updates": factors(random, updates, zeros=reduction == "mul"),
    }
    static = form not in ("rows", "elements")
    data, indices, updates = (type_of(array, static) for array in arrays.values())
    body = f"""%out = scatter.{op} {reduction} %updates into %data[%indices] {placement}
        bounds {bounds} {{include_self = {str(include_self).lower()}}}
        : {updates} into {data}[{indices}]"""
    order = 2 if form == "nd" or (form == "elements" and reduction in ("mul", "div")) else 1
    target = "cpu" if form == "rows" else "loops"
    check(function(arrays, data, body, static), arrays.values(), order, target)


@pytest.mark.parametrize("reduction", ["none", "sub", "mul"])
def test_complex_scatter(reduction):
    random = np.random.default_rng(2)
    arrays = {
        "data": like(random, np.zeros(3, complex)),
        "indices": np.array([0, 2, 0, 0, 2]),
        "updates": like(random, np.zeros(5, complex)) * [1, 0, 1, 1, 1],
    }
    data, indices, updates = map(type_of, arrays.values())
    body = f"""%out = scatter.rows {reduction} %updates into %data[%indices] axis 0
        : {updates} into {data}[{indices}]"""
    check(function(arrays, data, body), arrays.values(), order=2)


@pytest.mark.parametrize(
    ("op", "placement", "indices", "result"),
    [
        ("gather_rows", "axis 1", (2, 5), (3, 2, 5)),
        ("gather_rows", "axis 0", (), (4,)),
        ("gather_rows", "axis 0 bounds drop", (9,), (9, 4)),
        ("gather_elements", "axis -1 bounds clamp", (2, 7), (2, 7)),
        ("gather_nd", "bounds drop", (9, 2), (9,)),
        ("gather_nd", "batch_dims 1", (3, 5, 1), (3, 5)),
    ],
)
def test_gather(op, placement, indices, result):
    random = np.random.default_rng(3)
    reach = 6 if "bounds" in placement else 3
    arrays = {"data": factors(random, (3, 4)), "indices": random.integers(-reach, reach, indices)}
    data, indices, result = map(type_of, [*arrays.values(), np.empty(result)])
    body = f"""%init = tensor.empty() : {result}
      %out = scatter.{op} %data[%indices] into %init {placement}
          : {data}[{indices}] into {result}"""
    check(function(arrays, result, body), arrays.values(), order=2)


@pytest.mark.parametrize(
    ("mode", "starts"),
    [("", np.array([0, 2])), ("circular", np.array([-7, 4])), ("circular", np.uint8([254, 3]))],
)
def test_window(mode, starts):
    random = np.random.default_rng(4)
    arrays = {"data": factors(random, (2, 2, 5)), "starts": starts}
    arrays["updates"] = factors(random, (2, 2, 3))
    data, starts, updates = (type_of(array, static=False) for array in arrays.values())
    body = f"""%out = scatter.window %updates into %data[%starts] axis -1 {mode}
        : {updates} into {data}[{starts}]"""
    check(function(arrays, data, body, static=False), arrays.values())


def test_ops_between_scatters():
    random = np.random.default_rng(5)
    arrays = {
        "x": factors(random, (4, 3)),
        "w": factors(random, (3, 2)),
        "b": factors(random, (2,)),
    }
    t = "tensor<4x2xf64>"
    body = f"""
      %empty = tensor.empty() : {t}
      %bias = linalg.broadcast ins(%b : tensor<2xf64>) outs(%empty : {t}) dimensions = [0]
      %y = linalg.matmul ins(%x, %w : tensor<4x3xf64>, tensor<3x2xf64>) outs(%bias : {t}) -> {t}
      %tanh = math.tanh %y : {t}
      %size = math.absf %y : {t}
      %root = math.sqrt %size : {t}
      %log = math.log %root : {t}
      %exp = math.exp %tanh : {t}
      %sin = math.sin %log : {t}
      %rsqrt = math.rsqrt %exp : {t}
      %ratio = arith.divf %sin, %rsqrt : {t}
      %larger = arith.maximumf %ratio, %tanh : {t}
      %flat = tensor.collapse_shape %larger [[0, 1]] : {t} into tensor<8xf64>
      %odd = tensor.extract_slice %flat[1] [4] [2] : tensor<8xf64> to tensor<4xf64>
      %out = tensor.concat dim(0) %odd, %b, %flat
          : (tensor<4xf64>, tensor<2xf64>, tensor<8xf64>) -> tensor<14xf64>"""
    check(function(arrays, "tensor<14xf64>", body), arrays.values(), order=2)


def extremum_gradients(arg):
    text = f"""
      func.func @main(%data: tensor<4xf64>, %indices: tensor<7xi64>, %updates: tensor<7xf64>)
          -> tensor<4xf64> {{
        %init = tensor.empty() : tensor<4xi64>
        %out:{1 + arg} = scatter.rows max %updates into %data[%indices] axis 0 bounds drop
            {"arg(%init : tensor<4xi64>)" * arg} : tensor<7xf64> into tensor<4xf64>[tensor<7xi64>]
        return %out#0 : tensor<4xf64>
      }}"""
    data, indices = np.array([5.0, 0, 1, 1]), np.array([0, 0, 1, 1, 2, 2, 9])
    gradients = vjp(text)(data, indices, np.array([5, 5, 2, 2, 7, np.nan, 0]), np.full(4, 6.0))
    return [gradient.tolist() for gradient in gradients]


def test_ties_share_the_gradient_evenly_and_a_nan_wins():
    assert extremum_gradients(arg=False) == [[2, 0, 0, 6], [2, 2, 3, 3, 0, 6, 0]]


def test_arg_sends_the_gradient_to_the_first_winner():
    assert extremum_gradients(arg=True) == [[6, 0, 0, 6], [0, 0, 6, 0, 0, 6, 0]]


def test_dropped_zero_divisor_gets_zero_and_shapes_are_checked():
    arrays = {"data": np.array([6.0]), "indices": np.array([0, 5]), "updates": np.array([2.0, 0])}
    body = """%out = scatter.rows div %updates into %data[%indices] axis 0 bounds drop
        : tensor<?xf64> into tensor<?xf64>[tensor<?xi64>]"""
    backward = vjp(function(arrays, "tensor<?xf64>", body, static=False), wrt=[2])
    assert backward(*arrays.values(), np.ones(1)).tolist() == [-1.5, 0]
    with pytest.raises(
        ValueError, match="cotangent of result 0 of size 1 in dimension 0, but got 3"
    ):
        backward(*arrays.values(), np.ones(3))
