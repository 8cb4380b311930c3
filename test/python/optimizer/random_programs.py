"""Small programs of scatters, gathers and index arithmetic, and calls of them."""

import random
from dataclasses import dataclass

import numpy as np
from program_text import Function, Tensor

DTYPES = {"f32": np.float32, "f16": np.float16, "i8": np.int8, "i32": np.int32, "i64": np.int64}
SPECIAL_FLOATS = [0.0, -0.0, np.nan, np.inf, -np.inf]
SPLATS = {
    "f32": ["0.0", "-0.0", "1.0", "-2.5", "0xFF800000", "0x7F800000", "0x7FC00000"],
    "f16": ["0.0", "-0.0", "1.0", "0xFC00", "0x7C00"],
    "i32": ["0", "1", "-2147483648", "2147483647"],
}
REDUCTIONS = ["none"] * 6 + ["add", "add", "sub", "mul", "div", "min", "max", "mean"]


@dataclass
class Places:
    """What an op reaches, whichever way the values move."""

    form: str
    indices: Tensor
    values: list
    placement: str
    wraps: bool

    def options(self, *attributes, arg=""):
        attributes = [*attributes, *([] if self.wraps else ["wrap_negative = false"])]
        return f"{self.placement} {arg}" + (f" {{{', '.join(attributes)}}}" if attributes else "")


class Program(Function):
    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.dynamism = self.random.choice([0, 0, 0.3, 0.8])
        self.element = self.random.choice(["f32", "f32", "f16", "i32"])
        self.index = self.random.choice(["i64", "i64", "i64", "i32", "i8"])
        self.index_arguments, self.update_arguments, results = set(), set(), []
        self.winners = []
        data = self.values([self.size(2, 6) for _ in range(self.random.randint(1, 3))], 0.3)
        for _ in range(self.random.randint(1, 2)):
            data = self.step(data, results)
        self.source = self.text([data, *results, *self.winners])

    def chance(self, probability):
        return self.random.random() < probability

    def size(self, low=1, high=3):
        if self.chance(self.dynamism):
            return self.free_size()
        return self.static_size(0 if self.chance(0.02) else self.random.randint(low, high))

    def values(self, sizes, splat_chance):
        if self.chance(splat_chance):
            return self.fill(self.random.choice(SPLATS[self.element]), sizes, self.element)
        return self.argument(sizes, self.element)

    def stripe(self, limit):
        """Evenly spaced positions along a dimension of size `limit`."""
        offset, stride = self.random.choice([0, 0, 1, 2]), self.random.choice([1, 1, 2])
        if self.chance(0.3) or (limit.static is not None and limit.static <= offset):
            line = self.combine("muli", self.iota(self.size(), self.index), stride)
            return self.combine("addi", line, offset)
        start = self.size_op("minsi", limit, offset)
        length = self.size_op("ceildivsi", self.size_op("subi", limit, start), stride)
        line = self.slice(self.iota(limit, self.index), start, length, stride)
        if self.chance(0.15):
            return self.combine("subi", line, limit)
        return (
            self.combine("subi", self.combine("muli", line, -1), 1) if self.chance(0.15) else line
        )

    def irregular(self, sizes, limit):
        """Indices that follow any of the loops `sizes`."""
        dims = [dim for dim in range(len(sizes)) if self.chance(0.55)]
        own, kind = [sizes[dim] for dim in dims], self.random.random()
        if kind < 0.3 and all(size.static is not None for size in own):
            shape, top = [size.static for size in own], limit.static or 2
            values = [
                self.random.randint(-top, top - self.chance(0.97)) for _ in np.ndindex(*shape)
            ]
            part = self.table(np.array(values, int).reshape(shape), self.index)
        elif kind < 0.45:
            part = self.fill(self.random.choice([0, 0, 1, -1]), own, self.index)
            for dim, size in enumerate(own):
                line = self.broadcast(self.iota(size, self.index), [dim], own)
                line = self.combine("muli", line, self.random.choice([1, 1, 2, -1]))
                part = self.combine("addi", part, line)
        else:
            part = self.argument(own, self.index)
            self.index_arguments.add(part.name)
        part = self.broadcast(part, dims, sizes)
        if self.chance(0.15):
            last = self.size_op("subi", limit, self.random.choice([0, 1, 1, 1]))
            return self.combine("minsi", self.combine("maxsi", part, 0), last)
        if self.chance(0.2):
            op = self.random.choice(["remsi", "floordivsi", "addi"])
            return self.combine(op, part, self.random.choice([1, 2, 3]))
        return part

    def tuple_places(self, sizes):
        batch = self.random.randrange(len(sizes)) if self.chance(0.2) else 0
        keys = sizes[batch : self.random.randint(batch + 1, len(sizes))]
        lines = {key: self.stripe(limit) for key, limit in enumerate(keys) if self.chance(0.65)}
        order = list(lines) + [None] * self.chance(0.6 if len(lines) < len(keys) else 0.1)
        if self.chance(0.3):
            self.random.shuffle(order)
        loops = sizes[:batch] + [lines[k].sizes[0] if k in lines else self.size() for k in order]
        indices = self.stack(
            [
                self.broadcast(lines[key], [batch + order.index(key)], loops)
                if key in lines
                else self.irregular(loops, limit)
                for key, limit in enumerate(keys)
            ]
        )
        if not batch and len(loops) > 1 and self.chance(0.4):
            indices = self.flatten_front(indices, len(loops))
        return "nd", indices, indices.sizes[:-1] + sizes[batch + len(keys) :], f"batch_dims {batch}"

    def axis_places(self, sizes, form):
        axis = self.random.randrange(len(sizes))
        line = self.stripe(sizes[axis]) if self.chance(0.3) else None
        line = line or self.irregular([self.size(1, 5)], sizes[axis])
        values = [*sizes[:axis], line.sizes[0], *sizes[axis + 1 :]]
        if form == "rows":
            return form, line, values, f"axis {axis}"
        for dim, size in enumerate(values):
            if dim != axis and self.chance(0.2):
                values[dim] = self.size_op("minsi", size, 2)
        is_line = self.chance(0.6)
        indices = (
            self.broadcast(line, [axis], values) if is_line else self.irregular(values, sizes[axis])
        )
        return form, indices, values, f"axis {axis - len(sizes) * self.chance(0.3)}"

    def places(self, sizes):
        form = self.random.choice(["nd", "nd", "elements", "rows"])
        form, indices, values, placement = (
            self.tuple_places(sizes) if form == "nd" else self.axis_places(sizes, form)
        )
        if indices.constant is not None and self.chance(0.5):
            indices = self.table(indices.constant, self.index)
        if self.chance(0.1):
            indices = self.as_unsigned(indices)
        bounds = self.random.choice(["error"] * 4 + ["drop", "clamp"])
        return Places(form, indices, values, f"{placement} bounds {bounds}", self.chance(0.8))

    def updates(self, places):
        sizes = places.values
        if places.form == "elements" and self.chance(0.3):
            sizes = [self.size_op("addi", size, 1) for size in sizes] if self.chance(0.6) else []
        updates = self.values(sizes, 0.2)
        self.update_arguments.add(updates.name)
        return updates

    def write(self, data, places, updates, reduction=None):
        ignores_self = reduction is None and self.chance(0.2)
        reduction = reduction or self.random.choice(REDUCTIONS)
        flags = ["include_self = false"] * (ignores_self and reduction not in ("sub", "div"))
        flags += ["accumulate_f32"] * (self.element == "f16" and self.chance(0.2))
        if reduction not in ("min", "max") or self.chance(0.7):
            options = places.options(*flags)
            return self.scatter(places.form, reduction, updates, data, places.indices, options)
        arg = self.empty(data.sizes, "i64")
        options = places.options(*flags, arg=f"arg({arg.name} : {arg.type})")
        result = self.scatter(places.form, reduction, updates, data, places.indices, options)
        self.lines[-1] = self.lines[-1].replace(" =", ":2 =", 1)
        self.winners.append(Tensor(f"{result.name}#1", data.sizes, "i64"))
        return Tensor(f"{result.name}#0", data.sizes, data.element)

    def read(self, data, places):
        return self.gather(places.form, data, places.indices, places.values, places.options())

    def mean(self, sizes):
        """A mean as exporters write it, or nearly."""
        axis = self.random.randrange(len(sizes))
        line = self.irregular([self.size(1, 6)], sizes[axis])

        def add(axis, sizes, make_updates):
            values = [*sizes[:axis], line.sizes[0], *sizes[axis + 1 :]]
            zeros = self.fill(self.random.choice(["0.0"] * 9 + ["-0.0"]), sizes, self.element)
            return self.scatter("rows", "add", make_updates(values), zeros, line, f"axis {axis}")

        total = add(axis, sizes, lambda values: self.argument(values, self.element))
        count = add(0, [sizes[axis]], lambda values: self.fill("1.0", values, self.element))
        body = (
            f"%one = arith.constant 1.0 : {self.element} "
            f"%n = arith.maximumf %x1, %one : {self.element} "
            f"%y = arith.divf %x0, %n : {self.element}"
        )
        return self.generic(
            [(total, range(len(sizes))), (count, [axis])], sizes, self.element, body
        )

    def step(self, data, results):
        kind = self.random.random()
        if kind < 0.15:
            permutation = self.random.sample(range(len(data.sizes)), len(data.sizes))
            inner = self.step(self.transpose(data, permutation), results)
            return self.transpose(inner, np.argsort(permutation).tolist())
        if kind < 0.2 and self.element != "i32":
            results.append(self.mean(data.sizes))
            return data

        places = self.places(data.sizes)
        if kind < 0.3:
            results.append(self.read(data, places))
            return data
        if kind < 0.45:
            splat = self.values(places.values, 0.85)
            data = self.write(
                data, places, splat, self.random.choice(["none", "none", "min", "max"])
            )
            reduction = self.random.choice(["none", "add", "mul", "min", "max"])
            return self.write(data, places, self.updates(places), reduction)
        data = self.write(
            data, places, self.read(data, places) if kind < 0.5 else self.updates(places)
        )
        if self.chance(0.2):
            results.append(self.read(data, places))
        return data

    def call(self):
        """Arguments, some of which have an index out of range or updates of a wrong shape."""
        rng = np.random.default_rng(self.random.getrandbits(32))
        chosen = rng.choice([0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6], self.free_sizes).tolist()
        low, high = self.random.choice([(0, 2), (-2, 2), (-2, 2), (-1, 4), (-7, 7)])
        arrays = []
        for argument in self.arguments:
            shape = [size.evaluate(chosen) for size in argument.sizes]
            if argument.name in self.update_arguments and self.chance(0.06):
                sizes = zip(shape, argument.sizes, strict=True)
                shape = [length + (size.static is None) for length, size in sizes]
            if argument.name in self.index_arguments:
                array = rng.integers(low, high, shape)
            elif argument.element.startswith("i"):
                array = rng.integers(-20, 20, shape)
            else:
                special = rng.choice(SPECIAL_FLOATS, shape, p=[0.2, 0.5, 0.1, 0.1, 0.1])
                array = np.where(rng.random(shape) < 0.2, special, rng.normal(size=shape))
            arrays.append(np.asarray(array).astype(DTYPES[argument.element]))
        return arrays
