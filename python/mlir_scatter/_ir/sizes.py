"""Sizes that are only known at run time, as polynomials over opaque terms.

The normal form makes ``edges + nodes`` one size however a graph computes it. That spares
run-time broadcasts and checks, and gives equal sizes one SSA value. A condition is a size
that is 0 or 1.

A polynomial stands for its mathematical value. A model's own arithmetic overflows, so its results
go through ``wrap``.
"""

from __future__ import annotations

import functools
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

Size: TypeAlias = "int | Expression"
Shape: TypeAlias = "tuple[Size, ...]"
Monomial: TypeAlias = "tuple[Atom, ...]"

CONDITIONS = ("eq", "slt", "and", "or", "not")
_EXTREMES = ("minsi", "maxsi")
_MAX_TERMS = 16
_PROOF_DEPTH = 4
#: The most minima and maxima in a sum that a proof takes apart.
_PROOF_WIDTH = 6
#: Past this depth, or ``_MAX_TERMS`` terms, a size is better known only by its SSA value.
_MAX_DEPTH = 40
#: No tensor has more elements, which bounds any product of distinct dimensions of one.
_MAX_COUNT = 2**40
_WRAPS = {"wrap32": 32, "wrap64": 64}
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
    #: Finite bounds, which say whether arithmetic on it can overflow.
    span: tuple[int, int] = field(compare=False)
    depth: int = field(compare=False)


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
    factors: dict[Monomial, int] = {}
    for monomial, factor in terms:
        factors[monomial] = factors.get(monomial, 0) + factor
    constant = factors.pop((), 0)
    variable = sorted(term for term in factors.items() if term[1])
    if not variable:
        return constant
    return Expression((*variable, ((), constant)) if constant else tuple(variable))


def total(items: Iterable[Size]) -> Size:
    """Like ``sum``, in linear time."""
    return _sum(term for size in items for term in terms_of(size))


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
    least, most = _reach(op, operands, source)
    span = int(max(least, low, -(2**63))), int(min(most, high, 2**63 - 1))
    # A broadcast is a chain of selections.
    depth = max(map(_depth, operands), default=0) + (len(operands) if op == "broadcast" else 1)
    return as_size(Atom(key, op, operands, source, low, high, from_data, span, depth))


def _reach(op: str, operands: tuple[Size, ...], source: tuple[str, ...]) -> tuple[int, int]:
    if op in ("dim", "value"):
        return 0, _MAX_COUNT
    spans = [_span(x) for x in (operands[1:] if op == "select" else operands)]
    if op in ("minsi", "maxsi", "select", "broadcast"):
        lows, highs = zip(*spans, strict=True)
        return (max if op == "maxsi" else min)(lows), (min if op == "minsi" else max)(highs)
    if op in ("divsi", "ceildivsi"):
        return -max(map(abs, spans[0])), max(map(abs, spans[0]))
    bits = 32 if op == "wrap32" or (op == "element" and source[-1] == "i32") else 64
    return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1


def _span(size: Size) -> tuple[int, int]:
    least = most = 0
    for monomial, factor in terms_of(size):
        low = high = factor
        dims = {atom for atom in monomial if atom.op == "dim"}
        spans = [(0, _MAX_COUNT)] * len({atom.source for atom in dims})
        spans += [x.span for i, x in enumerate(monomial) if x not in dims or x in monomial[:i]]
        for span in spans:
            corners = [a * b for a in (low, high) for b in span]
            low, high = min(corners), max(corners)
        least, most = least + low, most + high
    return least, most


def wrap(size: Size, bits: int) -> Size:
    """The size as a signed integer of 32 or 64 bits holds it."""
    half = 2 ** (bits - 1)
    size = _sum((monomial, (n + half) % (2 * half) - half) for monomial, n in terms_of(size))
    least, most = _span(size)
    return size if -half <= least and most < half else make_atom(f"wrap{bits}", (size,))


def unwrap(size: Size, bits: int) -> Size:
    """A size with the same low bits, in which sums and products may cancel."""
    atom = size.atom if isinstance(size, Expression) else None
    if atom is None or _WRAPS.get(atom.op, 0) < bits:
        return size
    terms = terms_of(atom.operands[0])
    is_short = len(terms) <= 4 and all(len(monomial) <= 4 for monomial, _ in terms)
    return atom.operands[0] if is_short else size


def is_dimension(size: Size) -> bool:
    """Whether it is a product of the dimensions of tensors, and nothing else."""
    (monomial, factor), *rest = terms_of(size)
    return factor == 1 and not rest and all(atom.op == "dim" for atom in monomial)


def _depth(size: Size) -> int:
    return max((atom.depth for atom in atoms_of(size)), default=0)


def is_long(size: Size) -> bool:
    return len(terms_of(size)) > _MAX_TERMS or _depth(size) > _MAX_DEPTH


def named(size: Size, name: str) -> Expression:
    """The size as the SSA value that holds it, of which only the bounds are known."""
    low, high = bounds(size)
    least, most = _span(size)
    atom = make_atom("value", (), (name, "index"), low, high).atom
    assert atom
    span = max(least, -(2**63)), min(most, 2**63 - 1)
    return as_size(replace(atom, span=span, from_data=any(x.from_data for x in atoms_of(size))))


def sources_of(size: Size) -> set[str]:
    """The SSA values that a size is computed from."""
    seen: set[Atom] = set()
    pending = list(atoms_of(size))
    while pending:
        if (atom := pending.pop()) not in seen:
            seen.add(atom)
            pending += [x for operand in atom.operands for x in atoms_of(operand)]
    return {atom.source[0] for atom in seen if atom.source}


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
    extremes = [(m[0], n) for m, n in terms_of(size) if len(m) == 1 and m[0].op in _EXTREMES]
    for atom, factor in extremes if depth and len(extremes) <= _PROOF_WIDTH else ():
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


@functools.lru_cache(_REMEMBERED)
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
