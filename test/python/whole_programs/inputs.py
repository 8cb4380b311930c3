"""Makes a program's arguments, among them arrays that share memory."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
from differential import ELEMENT_TYPES
from random_kernels import draw_lists, lay_out, pick, random_values

from .builder import Array

MOVED_ONLY = {"f8E5M2": ml_dtypes.float8_e5m2, "f4E2M1FN": ml_dtypes.float4_e2m1fn}
DTYPES = ELEMENT_TYPES | MOVED_ONLY | {"index": np.int64}
LAYOUTS = ["contiguous", "stepped", "reversed", "transposed"]
MARGIN = 3


@dataclass
class Values:
    array: Array
    reduction: str
    """The values suit this one."""

    def draw(self, rng, _may_fail):
        dtype = np.dtype(DTYPES[self.array.element])
        values = random_values(rng, self.array.shape, dtype, self.reduction)
        return values | 1 if self.reduction == "div" and dtype.kind in "iu" else values


@dataclass
class Indices:
    array: Array
    batch: tuple
    listed: tuple
    keyed: tuple
    options: dict
    axis: int | None = None
    """Where the list goes among the dimensions of `batch`, if not last."""

    def draw(self, rng, may_fail):
        options = self.options
        if options["bounds"] == "error" and not may_fail:
            options = options | {"bounds": "assume"}
        dtype = np.dtype(DTYPES[self.array.element])
        lists = draw_lists(rng, self.batch, self.listed, self.keyed, dtype, options)
        if self.axis is not None:
            lists = np.moveaxis(lists[..., 0], -1, self.axis)
        return lists.reshape(self.array.shape).copy()


def place(memory, start, shape, layout):
    """A view of `memory`, which has room for twice the elements of `shape` after `start`."""
    step = 2 if layout == "stepped" else 1
    flat = memory[start:][: step * int(np.prod(shape)) : step]
    if layout == "reversed":
        flat = flat[::-1]
    return flat.reshape(shape, order="F" if layout == "transposed" else "C")


def make_arguments(rng, recipes, *, may_overlap, may_fail):
    """The arguments, and the arrays that hold all of their memory, with its gaps and margins."""
    arrays = [recipe.array for recipe in recipes if isinstance(recipe, Values)]
    dtype = np.dtype(DTYPES[arrays[0].element])
    shared = random_values(rng, 2 * max(array.size for array in arrays) + 2 * MARGIN, dtype)
    arguments, memory = [], [shared]
    for recipe in recipes:
        if isinstance(recipe, list):
            arguments.append(pick(rng, recipe))
            continue
        array, values = recipe.array, recipe.draw(rng, may_fail)
        # Each new layout of a tensor would be another compile.
        layout = pick(rng, LAYOUTS) if array.layout else "contiguous"
        share = may_overlap * (0.8 if array.is_memref else 0.2)
        if isinstance(recipe, Indices) or recipe.reduction == "div":
            memory.append(lay_out(values, layout))
            arguments.append(memory[-1])
        elif rng.random() < share:
            start = pick(rng, [0, 0, 1, MARGIN, (shared.size - 2 * array.size) // 2])
            arguments.append(place(shared, start, array.shape, layout))
        else:
            memory.append(np.ones(2 * array.size + 2 * MARGIN, dtype))
            arguments.append(place(memory[-1], MARGIN, array.shape, layout))
            arguments[-1][...] = values
    return arguments, memory
