"""PyTorch's scatter functions on compiled kernels, with the tensor as the first argument.

They have derivatives of every mode, and trace under ``torch.compile``. On a device or type that is
not compiled for, and in an exported program, they are torch's own ops.
"""

from ._graph import propagate, scatter_softmax
from ._index import (
    index_add,
    index_add_,
    index_copy,
    index_copy_,
    index_put,
    index_put_,
    index_reduce,
    index_reduce_,
    index_select,
)
from ._scatter import (
    gather,
    one_hot,
    scatter,
    scatter_,
    scatter_add,
    scatter_add_,
    scatter_reduce,
    scatter_reduce_,
)
from ._standard import use_gpu_kernels

__all__ = [
    "gather",
    "index_add",
    "index_add_",
    "index_copy",
    "index_copy_",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_reduce_",
    "index_select",
    "one_hot",
    "propagate",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_reduce",
    "scatter_reduce_",
    "scatter_softmax",
    "use_gpu_kernels",
]
