"""Sizes that are only known at run time, as polynomials over opaque terms.

The normal form makes ``edges + nodes`` one size however a graph computes it. That spares
run-time broadcasts and checks, and gives equal sizes one SSA value. A condition is a size
that is 0 or 1.
"""

from __future__ import annotations

import functools
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

Size: TypeAlias = "int | Expression"
Shape: TypeAlias = "tuple[Size, ...]"
Monomial: TypeAlias = "tuple[Atom, ...]"

CONDITIONS = ("eq", "slt", "and", "or", "not")
_MAX_TERMS = 16
_PROOF_DEPTH = 4
#: Exported graphs compare the same few sizes thousands of times.
_REMEMBERED = 4096


@dataclass(frozen=True, order=True)
class Atom:
    """A term that is not a sum or a product: ``op`` of ``operands``, or a value of the IR."""

    key: str
    op: str = field(compare=False)
    operands: tuple[Size, ...] = field(compare=False, repr=False)
    #: For ``dim``, ``element`` and ``value``: the SSA name and type that the atom reads.
    source: tuple[str, ...] = field(compare=False)
    low: float = field(compare=False)
    high: float = field(compare=False)
    #: Whether it comes from a tensor's elements, on which arithmetic may wrap around.
    from_data: bool = field(compare=False)


@dataclass(frozen=True)
class Expression:
    """A sum of products of atoms. Arithmetic gives a plain ``int`` where it can."""

    terms: tuple[tuple[Monomial, int], ...]

    @property
    def atom(self) -> Atom | None:
        (monomial, factor), *rest = self.terms
        return monomial[0] if len(monomial) == 1 and factor == 1 and not rest else None

    def __add__(self, other: Size) -> Size:
        return _sum([*self.terms, *terms_of(other)])

    def __mul__(self, other: Size) -> Size:
        if len(self.terms) * len(terms_of(other)) > _MAX_TERMS:
            return make_atom("muli", (self, other))
        return _sum(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in terms_of(other)
        )

    def __neg__(self) -> Size:
        return _sum((monomial, -factor) for monomial, factor in self.terms)

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


def terms_of(size: Size) -> tuple[tuple[Monomial, int], ...]:
    return size.terms if isinstance(size, Expression) else (((), size),)


def _sum(terms: Iterable[tuple[Monomial, int]]) -> Size:
    total: dict[Monomial, int] = {}
    for monomial, factor in terms:
        total[monomial] = total.get(monomial, 0) + factor
    constant = total.pop((), 0)
    variable = sorted(term for term in total.items() if term[1])
    if not variable:
        return constant
    return Expression((*variable, ((), constant)) if constant else tuple(variable))


def _key(size: Size) -> str:
    return str([([atom.key for atom in monomial], factor) for monomial, factor in terms_of(size)])


def make_atom(
    op: str,
    operands: Iterable[Size] = (),
    source: tuple[str, ...] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> Expression:
    operands = tuple(operands)
    text = str((op, source, low, high, [_key(operand) for operand in operands]))
    key = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
    from_data = op == "element" or any(x.from_data for size in operands for x in atoms_of(size))
    return as_size(Atom(key, op, operands, source, low, high, from_data))


def as_size(atom: Atom) -> Expression:
    return Expression((((atom,), 1),))


def atoms_of(size: Size) -> Iterator[Atom]:
    for monomial, _ in terms_of(size):
        yield from monomial


def bounds(size: Size) -> tuple[float, float]:
    """The least and the greatest value that the size can have."""
    total_low: float = 0
    total_high: float = 0
    for monomial, factor in terms_of(size):
        low: float = factor
        high: float = factor
        for atom in monomial:
            corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
            low, high = min(corners), max(corners)
        total_low, total_high = total_low + low, total_high + high
    return total_low, total_high


@functools.lru_cache(_REMEMBERED)
def is_nonnegative(size: Size, depth: int = _PROOF_DEPTH) -> bool:
    """True if that is proved, and False if it is not so or not known."""
    if bounds(size)[0] >= 0:
        return True
    for monomial, factor in terms_of(size) if depth else ():
        if len(monomial) != 1 or (atom := monomial[0]).op not in ("minsi", "maxsi"):
            continue
        rest = size - factor * as_size(atom)
        cases = (is_nonnegative(rest + factor * x, depth - 1) for x in atom.operands)
        if (atom.op == "maxsi") == (factor > 0):
            if any(cases):
                return True
        elif not atom.from_data:
            return all(cases)
    return False


def minimum(a: Size, b: Size) -> Size:
    if is_nonnegative(b - a):
        return a
    if is_nonnegative(a - b):
        return b
    low, high = map(min, bounds(a), bounds(b))
    return make_atom("minsi", sorted((a, b), key=_key), low=low, high=high)


def maximum(a: Size, b: Size) -> Size:
    if is_nonnegative(a - b):
        return a
    if is_nonnegative(b - a):
        return b
    low, high = map(max, bounds(a), bounds(b))
    return make_atom("maxsi", sorted((a, b), key=_key), low=low, high=high)


def exact_quotient(a: Size, b: Size) -> Size | None:
    """``a / b`` where ``b`` is a factor of the polynomial ``a``."""
    if b == 0:
        return None
    divisor, scale = max(terms_of(b), key=lambda term: (len(term[0]), term[0]))
    quotient: Size = 0
    for _ in range(_MAX_TERMS):
        if a == 0:
            return quotient
        monomial, factor = max(terms_of(a), key=lambda term: (len(term[0]), term[0]))
        if factor % scale or any(monomial.count(x) < divisor.count(x) for x in divisor):
            return None
        rest = list(monomial)
        for atom in divisor:
            rest.remove(atom)
        step = _sum([(tuple(rest), factor // scale)])
        quotient, a = quotient + step, a - step * b
    return None


def divide(a: Size, b: Size) -> Size:
    """``a / b``, truncated. A zero divisor, which callers report, gives some number."""
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // max(abs(b), 1) * (-1 if (a < 0) != (b < 0) else 1)
    if (quotient := exact_quotient(a, b)) is not None:
        return quotient
    if is_nonnegative(b):
        low = 0 if is_nonnegative(a) else -math.inf
        return make_atom("divsi", (a, maximum(b, 1)), low=low)
    # Dividing by 0, or the least integer by -1, would trap.
    safe = select(either(equal(b, 0), equal(b, -1)), 1, b)
    return select(equal(b, -1), -a, make_atom("divsi", (a, safe)))


def count_steps(distance: Size, step: Size) -> Size:
    """How many of 0, ``step``, 2 ``step``... are below ``distance``, for a positive step."""
    distance = maximum(distance, 0)
    if (quotient := exact_quotient(distance, step)) is not None:
        return quotient
    if isinstance(distance, int) and isinstance(step, int):
        return -(-distance // max(step, 1))
    return make_atom("ceildivsi", (distance, maximum(step, 1)), low=0)


def equal(a: Size, b: Size) -> Size:
    if a == b:
        return 1
    if less(a, b) == 1 or less(b, a) == 1:
        return 0
    return make_atom("eq", sorted((a, b), key=_key), low=0, high=1)


@functools.lru_cache(_REMEMBERED)
def less(a: Size, b: Size) -> Size:
    if is_nonnegative(b - a - 1):
        return 1
    if is_nonnegative(a - b):
        return 0
    return make_atom("slt", (a, b), low=0, high=1)


def at_most(a: Size, b: Size) -> Size:
    return negate(less(b, a))


def negate(condition: Size) -> Size:
    if isinstance(condition, int):
        return int(not condition)
    return make_atom("not", (condition,), low=0, high=1)


def both(*conditions: Size) -> Size:
    return _connect("and", 0, conditions)


def either(*conditions: Size) -> Size:
    return _connect("or", 1, conditions)


def _connect(op: str, decisive: int, conditions: tuple[Size, ...]) -> Size:
    if decisive in conditions:
        return decisive
    unknown = list(dict.fromkeys(c for c in conditions if isinstance(c, Expression)))
    if len(unknown) > 1:
        return make_atom(op, unknown, low=0, high=1)
    return unknown[0] if unknown else 1 - decisive


def select(condition: Size, a: Size, b: Size) -> Size:
    if isinstance(condition, int) or a == b:
        return a if condition else b
    (low_a, high_a), (low_b, high_b) = bounds(a), bounds(b)
    return make_atom("select", (condition, a, b), low=min(low_a, low_b), high=max(high_a, high_b))


def broadcast(sizes: Iterable[Size]) -> Size:
    """The size that these broadcast to, if they can."""
    parts: set[Size] = set()
    for size in sizes:
        if isinstance(size, int):
            if size != 1:
                return size
        elif size.atom and size.atom.op == "broadcast":
            parts.update(size.atom.operands)
        else:
            parts.add(size)
    if len(parts) > 1:
        return make_atom("broadcast", sorted(parts, key=_key), low=0)
    return parts.pop() if parts else 1
