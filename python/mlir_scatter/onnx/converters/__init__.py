"""One small function for each ONNX op. Importing a module adds its ops to the table."""

from . import (  # noqa: F401
    activations,
    arithmetic,
    control,
    creation,
    functions,
    indexed,
    loops,
    matmul,
    reductions,
    resize,
    sequences,
    sequential,
    shapes,
    slicing,
    sorting,
    windows,
)
from .table import CONVERTERS

__all__ = ["CONVERTERS"]
