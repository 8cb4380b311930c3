"""Seeded whole programs: chains of scatters, gathers, views, casts, calls, loops and upstream ops.

They work on tensors and on memrefs that may alias.

    program = Program(seed)
    program.text                        # a module whose entry is @main
    arguments, memory = program.inputs(call)
    program.check(ms.compile(program.text))

`make test-programs` runs many seeds on every target.
"""

import functools
import warnings

import numpy as np
from differential import TARGETS, assert_same_bits, assert_same_outcome, outcome, threads

import mlir_scatter as ms

from .generator import Generator
from .inputs import make_arguments

CALLS = range(4)
THREADS = (1, 2, 7)


class Program:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.text = seed, generator.text
        self._recipes = list(generator.arguments.values())
        self._expected = {}

    def inputs(self, call=0):
        """New arguments for one of `CALLS`, and the arrays that hold all of their memory.

        In calls 1 and 2 the arguments overlap. Call 3 may have an index out of range.
        """
        rng = np.random.default_rng([self.seed, call])
        return make_arguments(rng, self._recipes, may_overlap=call in (1, 2), may_fail=call == 3)

    def run(self, function, call=0):
        """The results or the error, and the arguments' memory afterwards."""
        arguments, memory = self.inputs(call)
        results = outcome(function, *arguments)
        return (() if results is None else results), tuple(memory)

    def compile(self, target, **options):
        with warnings.catch_warnings():
            # Schedules are forced at random, whether or not they are legal.
            warnings.filterwarnings("ignore", ".*schedule")
            return ms.compile(self.text, target, verify_each=True, **options)

    @functools.cached_property
    def reference(self):
        return self.compile("reference")

    def check(self, function, thread_counts=THREADS, calls=CALLS):
        """Asserts that `function` gives the reference's bits and errors, and frees its memory."""
        for call in calls:
            if call not in self._expected:
                self._expected[call] = self.run(self.reference, call)
            expected, expected_memory = self._expected[call]
            context = f"seed {self.seed}, call {call}"
            assert not isinstance(expected, TypeError | ValueError), f"{context}: {expected!r}"
            for count in thread_counts:
                live = ms.memory_stats().live
                with threads(count):
                    actual, memory = self.run(function, call)
                where = f"{context}, {function.target} on {count} threads"
                assert_same_outcome(actual, expected, f"{where}, results")
                assert_same_bits(memory, expected_memory, f"{where}, arguments")
                del actual
                assert ms.memory_stats().live <= live, f"{where}: memory was not freed"

    def check_target(self, target):
        if target == "cpu":
            options = [{}, {"vector_bits": 128}, {}, {"vector_bits": 256}, {"optimize": False}]
            self.check(self.compile(target, **options[self.seed % 5]))
        elif target == "gpu-sim":  # Its calls are slow, and its blocks race at any thread count.
            self.check(self.compile(target), [2], CALLS[self.seed % 2 :: 2])
        else:
            self.check(self.compile(target), [1])


COMPILED_TARGETS = [target for target in TARGETS if target != "reference"]
