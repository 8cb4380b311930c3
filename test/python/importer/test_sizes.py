"""The algebra of sizes folds comparisons away, so each fold is compared with plain integers."""

import math
import operator
import random

from mlir_scatter._ir import sizes

EDGES, NODES = (sizes.make_atom("dim", (), (name,), low=0) for name in ("edges", "nodes"))
NUMBER = sizes.make_atom("element", (), ("number",))


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ATOMS = {
    "minsi": min,
    "maxsi": max,
    "muli": operator.mul,
    "divsi": truncated,
    "ceildivsi": lambda a, b: -(-a // b),
    "eq": operator.eq,
    "slt": operator.lt,
    "not": operator.not_,
    "and": lambda *conditions: all(conditions),
    "or": lambda *conditions: any(conditions),
    "select": lambda condition, a, b: a if condition else b,
}
#: A function on sizes, the same on integers, and the second operands that it is defined for.
OPERATIONS = [
    (operator.add, operator.add, None),
    (operator.sub, operator.sub, None),
    (operator.mul, operator.mul, None),
    (sizes.minimum, min, None),
    (sizes.maximum, max, None),
    (sizes.equal, operator.eq, None),
    (sizes.at_most, operator.le, None),
    (sizes.divide, truncated, lambda b: b != 0),
    (sizes.count_steps, lambda a, b: len(range(0, a, b)), lambda b: b > 0),
]


def value_of(size, leaves):
    def atom_value(atom):
        if atom.source:
            return leaves[atom.source[0]]
        return int(ATOMS[atom.op](*(value_of(operand, leaves) for operand in atom.operands)))

    return sum(f * math.prod(map(atom_value, monomial)) for monomial, f in sizes.terms_of(size))


def test_expressions_keep_their_value_and_bounds():
    for seed in range(1500):
        rng = random.Random(seed)
        leaves = {
            "edges": rng.randrange(5),
            "nodes": rng.randrange(5),
            "number": rng.randint(-4, 4),
        }
        pool = [(x, value_of(x, leaves)) for x in (EDGES, NODES, NUMBER, 1, rng.randint(-3, 3))]
        for _ in range(8):
            symbolic, plain, is_defined = rng.choice(OPERATIONS)
            (a, x), (b, y) = rng.choice(pool), rng.choice(pool)
            if is_defined is None or is_defined(y):
                size, expected = symbolic(a, b), int(plain(x, y))
                low, high = sizes.bounds(size)
                assert low <= value_of(size, leaves) == expected <= high, seed
                pool.append((size, expected))


def test_equal_sizes_have_one_form():
    assert (EDGES + NODES) * 2 - NODES == NODES + 2 * EDGES
    assert sizes.divide((EDGES + 1) * NODES * 6, NODES * 3) == 2 * EDGES + 2
    assert sizes.broadcast([sizes.broadcast([EDGES, NODES]), 1, EDGES]) == sizes.broadcast(
        [NODES, EDGES]
    )
    assert sizes.equal(EDGES, -1) == 0
