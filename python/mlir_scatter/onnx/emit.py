"""The modules that a converter writes its MLIR with."""

import sys

from .._ir import builder, kernels, layout, loops, named, scalars, sizes, types

__all__ = ["builder", "kernels", "layout", "loops", "named", "scalars", "sizes", "types"]

sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
