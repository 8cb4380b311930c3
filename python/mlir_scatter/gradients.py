"""Vector-Jacobian products of MLIR functions, built by ``scatter-differentiate``."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ._compile import Function, compile, run_passes
from ._library import native


class Vjp(NamedTuple):
    """A module whose one public function is a vector-Jacobian product."""

    text: str
    #: The arguments whose elements it reads. Of the others it uses at most the shape.
    reads: frozenset[int]


def differentiate(text: str, wrt: Sequence[int] = (), take_results: bool = False) -> Vjp:
    """Differentiate the one public function of ``text``.

    The product takes the function's arguments, then with ``take_results`` its results, then a
    cotangent for each float or complex result. It returns the gradients of the arguments at the
    positions ``wrt``, by default of all the float and complex ones.
    """
    return _differentiate(text, tuple(wrt), take_results)


@functools.lru_cache(maxsize=1024)
def _differentiate(text: str, wrt: tuple[int, ...], take_results: bool) -> Vjp:
    options = f"replace take-results={str(take_results).lower()}"
    if wrt:
        options += " wrt=" + ",".join(f"{position:d}" for position in wrt)
    product = run_passes(text, f"scatter-differentiate{{{options}}}").text
    found = [op for op in native.describe_ops(product) if "scatter.reads" in op.attributes]
    if len(found) != 1:
        raise ValueError(
            "expected one public function with a float or complex argument and result, "
            f"but found {len(found)}"
        )
    return Vjp(product, frozenset(found[0].attributes["scatter.reads"]))


def vjp(text: str, wrt: Sequence[int] = (), target: str = "cpu") -> Function:
    """Compile the product that ``differentiate`` builds, as ``mlir_scatter.compile`` would."""
    return compile(differentiate(text, wrt).text, target)
