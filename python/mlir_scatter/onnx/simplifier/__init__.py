"""Rewrites the scatters of an ONNX model as ops that every runtime has.

``inference`` finds the shape of every value. For each scatter, ``structure`` asks the optimizer
what the indices are, and ``rewrites`` turns the answer into nodes, which take its place unless
``costs`` says that they are slower. ``check`` compares the result with the
original on ONNX Runtime.
"""

from .check import CheckResult, MismatchError, check_equivalent
from .driver import Simplification, simplify_model
from .outcomes import Outcome

__all__ = [
    "CheckResult",
    "MismatchError",
    "Outcome",
    "Simplification",
    "check_equivalent",
    "simplify_model",
]
