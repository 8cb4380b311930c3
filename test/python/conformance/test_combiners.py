"""A region is applied to the old value and each update, in order, on every target."""

import numpy as np
import pytest
from differential import (
    TARGETS,
    assert_same_bits,
    assert_same_outcome,
    outcome,
    tensor_type,
    threads,
)

import mlir_scatter as ms

# The element types, the region, and the same in Python.
COMBINERS = {
    "xor": (
        [np.uint8],
        "^bb0(%old: i8, %new: i8): %0 = arith.xori %old, %new : i8\n scatter.return %0 : i8",
        lambda old, new: [old ^ new],
    ),
    "decay": (
        [np.float32],
        """^bb0(%old: f32, %new: f32):
        %half = arith.constant 0.5 : f32
        %0 = arith.mulf %old, %half : f32
        %1 = arith.addf %0, %new : f32
        scatter.return %1 : f32""",
        lambda old, new: [old * np.float32(0.5) + new],
    ),
    "keep_first_positive": (
        [np.float16],
        """^bb0(%old: f16, %new: f16):
        %zero = arith.constant 0.0 : f16
        %0 = arith.cmpf ogt, %old, %zero : f16
        %1 = arith.select %0, %old, %new : f16
        scatter.return %1 : f16""",
        lambda old, new: [old if old > 0 else new],
    ),
    "argmax": (
        [np.float32, np.int64],
        """^bb0(%old: f32, %who: i64, %new: f32, %label: i64):
        %0 = arith.cmpf ogt, %new, %old : f32
        %1 = arith.select %0, %new, %old : f32
        %2 = arith.select %0, %label, %who : i64
        scatter.return %1, %2 : f32, i64""",
        lambda old, who, new, label: [new, label] if new > old else [old, who],
    ),
    "previous": (
        [np.complex128, np.complex128, np.bool_],
        """^bb0(%a: complex<f64>, %b: complex<f64>, %odd: i1,
             %c: complex<f64>, %d: complex<f64>, %flip: i1):
        %0 = arith.xori %odd, %flip : i1
        scatter.return %c, %a, %0 : complex<f64>, complex<f64>, i1""",
        lambda a, b, odd, c, d, flip: [c, a, odd ^ flip],
    ),
}
# The shapes of the data, the indices and the updates, and the place of the update at `p`.
FORMS = {
    "rows axis 0": ((5, 19), (9,), (9, 19), lambda i, p: (i[p[0]], p[1])),
    "elements axis 1": ((4, 5), (3, 7), (3, 7), lambda i, p: (p[0], i[p])),
    "nd axis 1": ((2, 5, 5), (2, 30, 2), (2, 30), lambda i, p: (p[0], *i[p])),
}


def module(name, form, data, indices, updates, options="", dynamic=False, kind="tensor"):
    def types(arrays):
        return [tensor_type(array, dynamic).replace("tensor", kind) for array in arrays]

    count = len(data)
    arguments = ", ".join(f"%a{i}: {t}" for i, t in enumerate(types([*data, indices, *updates])))
    dests, values = (", ".join(f"%a{first + i}" for i in range(count)) for first in (0, count + 1))
    results = ", ".join(types(data))
    form, placement = form.split(" ", 1)
    op = f"""scatter.combine {form} {values} into {dests}[%a{count}] {placement} {options}
        : {", ".join(types(updates))} into {results}[{types([indices])[0]}]
        {{ {COMBINERS[name][1]} }}"""
    if kind == "memref":
        return f"func.func @main({arguments}) {{\n{op}\nreturn\n}}"
    names = ", ".join(f"%out#{i}" for i in range(count))
    return f"""func.func @main({arguments}) -> ({results}) {{
      %out:{count} = {op}
      return {names} : {results}
    }}"""


def operands(name, shapes, low=-5, high=5):
    random = np.random.default_rng(0)

    def values(shape):
        return [random.integers(-3, 9, shape).astype(dtype) for dtype in COMBINERS[name][0]]

    return values(shapes[0]), random.integers(low, high, shapes[1]), values(shapes[2])


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", COMBINERS)
def test_updates_are_applied_in_order(name, form):
    *shapes, place = FORMS[form]
    data, indices, updates = operands(name, shapes)
    expected = tuple(array.copy() for array in data)
    for point in np.ndindex(shapes[2]):
        at = place(indices, point)
        values = COMBINERS[name][2](*(a[at] for a in expected), *(a[point] for a in updates))
        for array, value in zip(expected, values, strict=True):
            array[at] = value

    text = module(name, form, data, indices, updates, dynamic=form.startswith("rows"))
    for target in TARGETS:
        actual = ms.compile(text, target)(*data, indices, *updates)
        assert_same_bits(as_tuple(actual), expected, target)
    text = module(name, form, data, indices, updates, kind="memref")
    for target in "reference", "cpu":
        written = tuple(array.copy() for array in data)
        ms.compile(text, target)(*written, indices, *updates)
        assert_same_bits(written, expected, target)


@pytest.mark.parametrize("schedule", ["auto", "split", "ownership", "segments"])
@pytest.mark.parametrize("name", ["decay", "argmax", "previous"])
def test_threads_keep_the_order(name, schedule):
    data, indices, updates = operands(name, ((50, 40), (3000,), (3000, 40)), -60, 60)
    options = f"bounds drop schedule {schedule}"
    text = module(name, "rows axis 0", data, indices, updates, options, dynamic=True)
    expected = ms.compile(text, "reference")(*data, indices, *updates)
    for target in ["cpu", *["gpu-sim"] * (schedule != "ownership")]:
        with threads(3):
            assert_same_bits(ms.compile(text, target)(*data, indices, *updates), expected, target)


@pytest.mark.parametrize("mistake", ["index", "updates", "data"])
def test_errors_are_those_of_the_other_scatters(mistake):
    data, indices, updates = operands("argmax", FORMS["rows axis 0"])
    text = module("argmax", "rows axis 0", data, indices, updates, dynamic=True)
    if mistake == "index":
        indices[3] = 5
    else:
        arrays = updates if mistake == "updates" else data
        arrays[1] = arrays[1][1:]
    expected = outcome(ms.compile(text, "reference"), *data, indices, *updates)
    assert isinstance(expected, IndexError if mistake == "index" else ValueError)
    for target in TARGETS[1:]:
        actual = outcome(ms.compile(text, target), *data, indices, *updates)
        assert_same_outcome(actual, expected, target)
