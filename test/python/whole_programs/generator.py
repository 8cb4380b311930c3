"""Chooses a program's steps, each of which takes its operands from what earlier ones made."""

import math
from dataclasses import dataclass, replace

import numpy as np
from optimizer.program_text import join
from random_kernels import SCHEDULES, random_scatter_options

from .builder import CALLERS, Array, Builder
from .inputs import DTYPES, MOVED_ONLY, Indices, Values

ELEMENTS = [*DTYPES, *["f32"] * 10, *["i32", "i64", "f16"] * 2]
INDEX_ELEMENTS = ["i64"] * 5 + ["i32", "i32", "index", "i16", "i8", "ui8", "ui16", "ui32", "ui64"]
# By the kind of the type. Upstream has no arithmetic on types that are marked unsigned.
BINARY_OPS = {
    "f": [f"arith.{op}" for op in ("addf", "subf", "mulf", "divf", "maximumf", "minimumf")],
    "i": [f"arith.{op}" for op in ("addi", "subi", "muli", "xori", "maxsi", "maxui", "minui")],
    "b": ["arith.xori", "arith.ori", "arith.andi"],
    "c": ["complex.add", "complex.sub"],
    "u": [],
    "moved only": [],
}
LITERALS = {
    "f": ["0.0", "0.0", "1.0", "-0.0", "-2.5"],
    "i": ["0", "0", "1", "-3"],
    "b": ["0", "1"],
}
# The most elements that one op moves: enough for threads, and few enough for the simulator.
MAX_ELEMENTS = 150_000
MAX_DEPTH = 2


@dataclass
class Places:
    """What an op reaches, whichever way the values move."""

    form: str
    placement: str
    indices: Array
    shape: tuple
    """That of the values."""
    options: dict

    def spell(self, *attributes, clauses=""):
        attributes = [*attributes, *["wrap_negative = false"] * (not self.options["wrap_negative"])]
        text = f"{self.placement} bounds {self.options['bounds']}{clauses}"
        return f"{text} {{{join(attributes)}}}" if attributes else text


class Generator(Builder):
    def __init__(self, seed):
        super().__init__(np.random.default_rng(seed), dynamism=[0, 0.5, 1][seed % 3])
        self.element = self.pick(ELEMENTS)
        self.dtype = np.dtype(DTYPES[self.element])
        self.kind = "f" if self.element == "bf16" else self.dtype.kind
        if self.element in MOVED_ONLY:
            self.kind = "moved only"
        self.memref_share = self.pick([0, 0, 0.5, 1, 1])
        self.is_large = self.chance(0.5)
        self.nesting = 0
        self.data = set()
        """The names of the arrays that steps may take as values."""
        self.index_lists, self.scalar_results = [], []

        shape = self.first_shape()
        self.count = self.pick([2000, 6000, 40_000] if self.is_large else [0, 1, 3, 7, 12, 40, 70])
        self.latest = self.argument(shape, self.chance(self.memref_share))
        for _ in range(1 + self.up_to(2)):
            self.step()
        self.scatter()
        if self.chance(0.4):
            self.step()
        self.text = self.finish([array.name for array in self.results()] + self.scalar_results)

    def first_shape(self):
        if self.is_large:
            shapes = [(512, 32), (700, 19), (40,), (50_000,), (12, 3000), (4, 300, 8), (60, 50, 3)]
            return self.pick(shapes)
        sizes = [1, 2, 3, 4, 5, 6, 8, 9, 17, 33]
        return [
            0 if self.chance(0.02) else self.pick(sizes) for _ in range(self.pick([1, 2, 2, 3]))
        ]

    def results(self):
        """Every tensor that nothing reads, a few others, and each buffer of the program's own."""
        text, results = "\n".join(self.lines) + " ", []
        for array in [array for array in self.visible if array.name in self.data]:
            if array.is_memref:
                if f"{array.name} = memref.alloc" in text:
                    results.append(self.to_tensor(array))
            elif sum(text.count(array.name + end) for end in " ,[)\n") == 1 or self.chance(0.1):
                results.append(array)
        return results

    # Operands

    def keep(self, array):
        """Offers an array, whose every element is defined, to later steps."""
        self.data.add(array.name)
        return array

    def candidates(self, is_memref=None):
        return [
            array
            for array in self.visible
            if array.name in self.data
            and array.element == self.element
            and array.rank
            and is_memref in (None, array.is_memref)
        ]

    def subject(self, is_memref=None):
        """Mostly the result of the last step, so that the steps make a chain."""
        arrays = self.candidates(is_memref)
        if self.latest in arrays and self.chance(0.75):
            return self.latest
        return self.pick(arrays) if arrays else self.argument(self.latest.shape, is_memref)

    def array_argument(self, array):
        array = replace(array, storage=frozenset([CALLERS]))
        if array.is_memref and self.chance(0.3):
            array = replace(array.with_any_layout(), is_dense=False)
        array = self.named(array)
        self.visible.append(array)
        return array

    def argument(self, shape, is_memref, reduction="none"):
        array = self.array_argument(self.like(shape, self.element, is_memref))
        self.arguments[array.name] = Values(array, reduction)
        return self.keep(array)

    def splat(self, shape, is_memref):
        text = f"arith.constant {self.pick(LITERALS[self.kind])} : {self.element}"
        empty = self.empty(self.like(shape, self.element, is_memref))
        return self.keep(self.fill(self.scalar(self.element, text), empty))

    def carve(self, source, shape):
        """A part of `source`, which has enough elements."""
        if source.rank == len(shape) and all(map(int.__ge__, source.shape, shape)):
            return self.keep(self.slice(source, shape))
        flat = self.slice(self.reshape(source, [source.size]), [math.prod(shape)])
        return self.keep(self.reshape(flat, shape))

    def operand(self, shape, is_memref, reduction="none"):
        """An array of this shape, which is often, or is part of, one that the program has."""
        shape, arrays = tuple(shape), self.candidates(is_memref)
        if not shape or (reduction == "div" and self.kind in ("i", "u") and self.chance(0.9)):
            return self.argument(shape, is_memref, reduction)
        equal = [array for array in arrays if array.shape == shape]
        larger = [array for array in arrays if array.size > math.prod(shape) > 0]
        if equal and self.chance(0.6):
            return equal[-1] if self.chance(0.5) else self.pick(equal)
        if larger and self.chance(0.5):
            return self.carve(self.pick(larger), shape)
        if self.kind in LITERALS and reduction != "div" and self.chance(0.15):
            return self.splat(shape, is_memref)
        return self.argument(shape, is_memref, reduction)

    def indices(self, shape, is_memref, batch, listed, keyed, options, axis=None):
        """An array of indices, and the options that are true of it."""
        is_promised = options.get("unique") or options.get("sorted")
        if self.element in ("i32", "i64") and shape and self.chance(0.2) and 0 not in keyed:
            array = self.operand(shape, is_memref)  # It may lie in the destination.
            bounds = self.pick(["drop", "clamp"])
            return array, options | {"bounds": bounds, "unique": False, "sorted": False}

        largest = max(keyed, default=0)
        fitting = [name for name in INDEX_ELEMENTS if largest <= np.iinfo(DTYPES[name]).max]
        like = self.like(shape, self.pick(fitting), is_memref)
        if len(shape) > len(batch) + len(listed):
            like = replace(like, dims=(*like.dims[:-1], shape[-1]))
        recipe = Indices(like, tuple(batch), tuple(listed), tuple(keyed), options, axis)
        for other in self.index_lists:
            same = replace(other, array=like, options=options) == recipe
            fits = other.array in self.visible and other.array.is_memref == is_memref
            if same and fits and other.array.shape == like.shape and self.chance(0.7):
                shared = ("bounds", "wrap_negative", "unique", "sorted")
                return other.array, options | {key: other.options.get(key) for key in shared}

        is_free = len(keyed) == 1 and largest and not is_promised
        if not is_memref and 0 < like.size < 50 and 0 not in keyed and self.chance(0.3):
            table = recipe.draw(self.rng, False).tolist()
            array = self.define(
                replace(like, dims=like.shape), f"arith.constant dense<{table}> : {{}}"
            )
        elif is_free and like.element == "i64" and self.chance(0.2):
            array = self.computed_indices(like, largest)
        else:
            array = self.array_argument(like)
            self.arguments[array.name] = replace(recipe, array=array)
        self.index_lists.append(replace(recipe, array=array))
        return array, options

    def computed_indices(self, like, limit):
        step, start = self.pick([0, 1, 1, 2, 7]), self.pick([0, 0, 1])
        body = (
            f"%i = linalg.index {self.up_to(like.rank - 1)} : index "
            f"%j = arith.muli %i, {self.constant(step)} : index "
            f"%k = arith.addi %j, {self.constant(start)} : index "
            f"%l = arith.remui %k, {self.constant(limit)} : index "
            "%y = arith.index_cast %l : index to i64"
        )
        return self.generic([], self.empty(like), body)

    def places(self, data, options):
        form, shape = self.pick(["rows", "rows", "rows", "elements", "nd"]), data.shape
        axis = 0 if self.chance(0.6) else self.up_to(data.rank - 1)
        depth = self.pick([0, 1, 1, 1, 1, 2, 2, 3]) if form == "nd" else 1
        before, keyed, after = shape[:axis], shape[axis : axis + depth], shape[axis + depth :]
        total = math.prod(keyed)
        count = self.pick([self.count] * 4 + [total, total // 2, 2])
        count = min(count, MAX_ELEMENTS // max(math.prod(before + after), 1))
        if options.get("unique") or not total:
            count = min(count, total)
        bounds = self.pick(["error", "error", "error", "drop", "clamp", "assume"])
        options = options | {"bounds": bounds, "wrap_negative": self.chance(0.8)}
        listed, placement = (count,), f"axis {axis - data.rank * self.chance(0.2)}"
        if form == "rows":
            layout = listed, data.is_memref, (), listed, keyed, options
        elif form == "elements":
            before, after = ([n - (n > 1 and self.chance(0.1)) for n in s] for s in (before, after))
            batch = (*before, *after)
            layout = (*before, count, *after), data.is_memref, batch, listed, keyed, options, axis
        else:
            if count % 2 == 0 and data.rank < 3 and self.chance(0.3):
                listed = (2, count // 2)
            layout = (*before, *listed, len(keyed)), data.is_memref, before, listed, keyed, options
            placement = f"batch_dims {axis}"
        indices, options = self.indices(*layout)
        return Places(form, placement, indices, (*before, *listed, *after), options)

    # Steps

    def step(self):
        steps = [self.scatter] * 5 + [self.gather] * 2 + [self.window_write, self.extent]
        steps += [self.alias] * 4 + [self.elementwise] * 2
        steps += [self.copy, self.reduce, self.touch_element, self.concatenate]
        if 0 < self.memref_share < 1:
            steps += [self.cross_over] * 3
        if self.nesting < MAX_DEPTH:
            steps += [self.for_loop, self.while_loop, self.branch, self.outline, self.outline]
        self.pick(steps)()

    def advance(self, array):
        self.latest = self.keep(array)
        return array

    def disguise(self, array):
        """The same elements under another type or name."""
        if self.chance(0.8):
            dims = [None if self.chance(0.6) else size for size in array.shape]
            like = replace(array, dims=tuple(dims))
            return self.keep(self.cast(array, like.with_any_layout() if self.chance(0.3) else like))
        return self.keep(self.slice(array, array.shape))

    def destination(self):
        data = self.subject()
        if self.kind in LITERALS and self.chance(0.2):
            if not data.is_memref or self.chance(0.4):
                return self.splat(data.shape, data.is_memref)
            text = f"arith.constant {self.pick(LITERALS[self.kind])} : {self.element}"
            self.fill(self.scalar(self.element, text), data)
        return self.disguise(data) if self.chance(0.5 if data.is_memref else 0.15) else data

    def scatter(self):
        data, options = self.destination(), random_scatter_options(self.rng, self.dtype)
        if self.kind in ("f", "i", "u") and self.chance(
            0.2
        ):  # It has the most kernels to keep in order.
            options = {"reduction": "mean", "include_self": self.chance(0.6)}
        elif self.element in MOVED_ONLY:
            options = {"reduction": "none", "unique": options.get("unique")}
        places = self.places(data, options)
        options, shape = places.options, places.shape
        if places.form == "elements" and self.chance(0.3):
            shape = [size + 1 for size in shape] if self.chance(0.5) else []
        if shape == places.shape and options["reduction"] != "div" and self.chance(0.25):
            updates = self.read(self.operand(data.shape, data.is_memref), places)
            if self.chance(0.5):
                updates = self.compute(updates)
        else:
            updates = self.operand(shape, data.is_memref, options["reduction"])

        flags = [flag for flag in ("unique", "sorted", "reassoc") if options.get(flag)]
        flags += ["accumulate_f32"] * ("accumulator" in options)
        flags += ["include_self = false"] * (not options.get("include_self", True))
        clauses, results = "", [data]
        if self.chance(0.5 if self.is_large else 0.7):
            clauses += f" schedule {self.pick([*SCHEDULES, 'ownership', 'segments', 'segments'])}"
        if options.get("return_arg"):
            results.append(self.empty(replace(data, element="i64")))
            clauses += f" arg({results[1].typed})"
        if not data.is_memref:
            results = [self.named(result) for result in results]
            self.visible += results
        self.write(
            f"{self.assign(results * (not data.is_memref))}scatter.{places.form} "
            f"{options['reduction']} {updates.name} into {data.name}[{places.indices.name}] "
            f"{places.spell(*flags, clauses=clauses)} "
            f": {updates.type} into {data.type}[{places.indices.type}]"
        )
        self.keep(results[-1])
        self.advance(results[0])

    def read(self, data, places):
        if self.chance(0.5 if data.is_memref else 0.15):
            init = self.operand(places.shape, data.is_memref)
        else:
            init = self.empty(self.like(places.shape, self.element, data.is_memref))
        text = (
            f"scatter.gather_{places.form} {data.name}[{places.indices.name}] into {init.name} "
            f"{places.spell()} : {data.type}[{places.indices.type}] into {init.type}"
        )
        return self.keep(self.update(init, text))

    def gather(self):
        data = self.subject()
        result = self.read(data, self.places(data, {}))
        if result.rank < 4 and self.chance(0.5):
            self.advance(result)

    def window_write(self):
        data = self.destination()
        if data.rank < 2 or not data.size:
            return self.gather()
        axis, is_circular = 1 + self.up_to(data.rank - 2), self.chance(0.5)
        shape = list(data.shape)
        shape[axis] = 1 + self.up_to(shape[axis] - 1)
        starts = self.array_argument(self.like(shape[:1], "i64", data.is_memref))
        room = data.shape[axis] - shape[axis] + 1
        options = {"bounds": "drop" if is_circular else "error", "wrap_negative": False}
        self.arguments[starts.name] = Indices(starts, (), starts.shape, (room,), options)
        updates = self.operand(shape, data.is_memref)
        text = (
            f"scatter.window {updates.name} into {data.name}[{starts.name}] axis {axis}"
            f"{' circular' * is_circular} : {updates.type} into {data.type}[{starts.type}]"
        )
        return self.advance(self.update(data, text))

    def extent(self):
        lists = [recipe.array for recipe in self.index_lists if recipe.array in self.visible]
        if self.nesting or not lists:
            return self.scatter()
        text = f"scatter.extent {self.pick(lists).typed}"
        return self.scalar_results.append(self.scalar("index", text))

    def alias(self):
        """On a memref, a view. On a tensor, the op that bufferizes to one."""
        array, kind = self.subject(), self.rng.random()
        if kind < 0.3:
            shape = [
                self.pick([size, size, max(size - 1, 0), -(-size // 2)]) for size in array.shape
            ]
            result = self.slice(array, shape)
        elif kind < 0.45:
            result = self.transpose(array, self.rng.permutation(array.rank).tolist())
        elif kind < 0.65:
            shapes = [[array.size], array.shape[::-1], [array.shape[0], math.prod(array.shape[1:])]]
            result = self.reshape(array, self.pick(shapes))
        elif kind < 0.75 and array.is_memref:
            dense = replace(array, is_dense=True).with_any_layout()
            result = self.define(dense, f"scatter.contiguous {array.typed} to {{}}")
        elif kind < 0.8:
            result = self.disguise(array)
        else:
            other = self.operand(array.shape, array.is_memref)
            like = array if array.type == other.type else array.with_any_layout()
            names = join(self.cast(each, like).name for each in (array, other))
            like = replace(like, is_dense=array.is_dense and other.is_dense, storage=None)
            result = self.define(like, f"arith.select {self.condition()}, {names} : {{}}")
        self.advance(result)

    def condition(self):
        return self.scalar_argument("i1", [False, True])

    def compute(self, array):
        if not BINARY_OPS[self.kind]:
            return array
        op, loops = self.pick(BINARY_OPS[self.kind]), list(range(array.rank))
        dims = [self.pick(loops)] if self.chance(0.4) else loops
        other = self.operand([array.shape[dim] for dim in dims], array.is_memref)
        if not array.is_memref and dims == loops and self.kind != "c" and self.chance(0.3):
            other = self.cast(other, array)
            return self.keep(self.define(array, f"{op} {array.name}, {other.name} : {{}}"))
        # Upstream's ops give no meaning to an input that overlaps the output out of step.
        may_overwrite = not array.is_memref or other is array or other.is_apart_from(array)
        dest = array if may_overwrite and self.chance(0.5) else self.empty(array)
        body = f"%y = {op} %x0, %x1 : {self.element}"
        return self.keep(self.generic([(array, loops), (other, dims)], dest, body))

    def elementwise(self):
        array = self.subject()
        self.advance(self.compute(self.disguise(array) if self.chance(0.2) else array))

    def reduce(self):
        array = self.subject()
        if array.rank < 2 or self.kind not in LITERALS:
            return self.elementwise()
        dim = self.up_to(array.rank - 1)
        dest = self.splat(array.shape[:dim] + array.shape[dim + 1 :], array.is_memref)
        body = f"%y = {self.pick(BINARY_OPS[self.kind])} %x1, %x0 : {self.element}"
        return self.keep(self.generic([(array, range(array.rank))], dest, body, reduced=dim))

    def copy(self):
        array = self.subject()
        part = self.operand([self.pick([n, -(-n // 2)]) for n in array.shape], array.is_memref)
        if not array.is_memref:
            return self.advance(self.insert(part, array))
        dest = self.slice(array, part.shape)
        if not part.is_apart_from(dest):
            return self.store(self.to_tensor(part), dest)
        return self.write(f"memref.copy {part.name}, {dest.name} : {part.type} to {dest.type}")

    def concatenate(self):
        array = self.subject()
        if array.is_memref:
            return self.copy()
        other = self.operand([self.pick([1, array.shape[0]]), *array.shape[1:]], False)
        result = self.like([array.shape[0] + other.shape[0], *array.shape[1:]], self.element, False)
        text = f"tensor.concat dim(0) {array.name}, {other.name} : ({array.type}, {other.type})"
        return self.advance(self.define(result, f"{text} -> {{}}"))

    def touch_element(self):
        dest = self.subject()
        source = self.subject(dest.is_memref)
        if not source.size or not dest.size:
            return

        def element(array):
            position = join(self.constant(self.up_to(min(n - 1, 2))) for n in array.shape)
            return f"{array.name}[{position}] : {array.type}"

        read, write = ("load", "store {},") if dest.is_memref else ("extract", "insert {} into")
        value = self.scalar(self.element, f"{dest.dialect}.{read} {element(source)}")
        self.advance(self.update(dest, f"{dest.dialect}.{write.format(value)} {element(dest)}"))

    def store(self, tensor, dest):
        tensor = self.cast(tensor, replace(tensor, dims=dest.dims))
        self.write(
            f"bufferization.materialize_in_destination {tensor.name} in writable {dest.name} "
            f": ({tensor.type}, {dest.type}) -> ()"
        )

    def cross_over(self):
        """From a memref to a tensor, or back."""
        array = self.subject()
        if array.is_memref:
            return self.advance(self.to_tensor(array))
        dest = self.operand(array.shape, True)
        self.store(array, dest)
        return self.advance(dest)

    # Steps with a body

    def body(self, starts):
        """Writes steps that begin at `starts`, and gives arrays of the same types."""
        before, self.nesting = self.latest, self.nesting + 1
        for array in reversed(starts):
            self.advance(array)
        self.scatter()
        if self.chance(0.5):
            self.step()
        ends = []
        for like in starts:
            arrays = [
                array
                for array in self.candidates(like.is_memref)
                if array.shape == like.shape and (like.layout or not array.layout)
            ]
            ends.append(self.cast(self.pick(arrays) if ends else arrays[-1], like))
        self.latest, self.nesting = before, self.nesting - 1
        return ends[::-1] if self.chance(0.5) else ends

    def carried(self):
        """One or two arrays of one type, for a region to take and give back."""
        first = self.subject()
        arrays = [
            first,
            *[self.operand(first.shape, first.is_memref) for _ in range(self.up_to(1))],
        ]
        like = first.with_any_layout() if any(array.layout for array in arrays) else first
        return [self.cast(array, like) for array in arrays]

    def renamed(self, arrays):
        return [self.named(array, is_dense=not array.layout, storage=None) for array in arrays]

    def yield_(self, arrays):
        self.write(f"scf.yield {join(a.name for a in arrays)} : {join(a.type for a in arrays)}")

    def offer(self, results):
        self.visible += results
        for result in reversed(results):
            self.advance(result)

    def trip_count(self):
        return self.constant(2) if self.chance(0.4) else self.scalar_argument("index", [0, 1, 2, 3])

    def for_loop(self):
        starts = self.carried()
        inner, results, counter = self.renamed(starts), self.renamed(starts), self.name("index")
        pairs = join(f"{a.name} = {b.name}" for a, b in zip(inner, starts, strict=True))
        with self.region(
            f"{self.assign(results)}scf.for {counter} = {self.constant(0)} to {self.trip_count()} "
            f"step {self.constant(1)} iter_args({pairs}) -> ({join(a.type for a in starts)}) {{"
        ):
            self.counters.append(counter)
            self.visible += inner
            self.yield_(self.body(inner))
        self.offer(results)

    def while_loop(self):
        starts, trips = self.carried(), self.trip_count()
        tested, inner, results = (self.renamed(starts) for _ in range(3))
        number, counter, total = (self.name("index") for _ in range(3))
        pairs = join(f"{a.name} = {b.name}" for a, b in zip(tested, starts, strict=True))
        types = join(["index", *(array.type for array in starts)])
        opening = (
            f"{total}, {self.assign(results)}scf.while ({number} = {self.constant(0)}, {pairs}) "
            f": ({types}) -> ({types}) {{"
        )
        with self.region(opening, closing=None):
            proceed = self.scalar("i1", f"arith.cmpi ult, {number}, {trips} : index")
            passed = join([number, *(array.name for array in tested)])
            self.write(f"scf.condition({proceed}) {passed} : {types}")
        with self.region(f"}} do {{ ^bb0({self.signature([counter, *(a.name for a in inner)])}):"):
            self.counters.append(counter)
            self.visible += inner
            ends = join(array.name for array in self.body(inner))
            following = self.scalar("index", f"arith.addi {counter}, {self.constant(1)} : index")
            self.write(f"scf.yield {following}, {ends} : {types}")
        self.offer(results)

    def branch(self):
        starts = self.carried()
        results, types = self.renamed(starts), join(array.type for array in starts)
        opening = f"{self.assign(results)}scf.if {self.condition()} -> ({types}) {{"
        with self.region(opening, closing=None):
            self.yield_(self.body(starts))
        with self.region("} else {"):
            self.yield_(starts[::-1])
        self.offer(results)

    def outline(self):
        def write_body(parameters):
            return [array for array in self.body(parameters) if not array.is_memref]

        for result in reversed(self.call(write_body, self.carried())):
            self.advance(result)
