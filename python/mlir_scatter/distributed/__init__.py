"""Scatters and gathers on a table whose rows are spread over the ranks of a job.

``comm`` is an mpi4py communicator or a torch.distributed process group, and every rank of it makes
the same calls in the same order. Each holds one block of rows, in rank order, and any share of the
indices, which are global. The result is that of one process given every rank's updates in rank
order. With torch tensors the calls have gradients.
"""

from ._calls import gather_rows, plan, scatter_nd, scatter_rows
from ._engines import bytes_sent
from ._messages import propagate
from ._routes import Plan

__all__ = ["Plan", "bytes_sent", "gather_rows", "plan", "propagate", "scatter_nd", "scatter_rows"]
