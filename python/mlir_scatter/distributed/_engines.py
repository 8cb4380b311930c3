"""The one collective that this package needs, on mpi4py and on torch.distributed."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array

_sent = 0
#: Keeps our messages apart from those that the caller sends over the same process group.
_TAG = 0x5CA7


def bytes_sent() -> int:
    """How many bytes this process has sent to other ranks so far."""
    return _sent


def _over_mpi(comm: Any, source: Array, sent: list[int], target: Array, got: list[int]) -> None:
    # Counts are in rows, since those in bytes could overflow MPI's int.
    row = sys.modules["mpi4py.MPI"].BYTE.Create_contiguous(source.shape[1]).Commit()
    try:
        comm.Alltoallv([source, sent, row], [target, got, row])
    finally:
        row.Free()


def _over_torch(comm: Any, source: Array, sent: list[int], target: Array, got: list[int]) -> None:
    # Not all_to_all_single: gloo frees a collective's tensors on a thread of its own, some time
    # after the call. That takes the GIL, which aborts the process if Python is exiting by then.
    torch, rank, size = sys.modules["torch"], comm.rank(), comm.size()
    outgoing, incoming = torch.from_numpy(source).split(sent), torch.from_numpy(target).split(got)
    peers = [(rank + step) % size for step in range(1, size)]
    receive, send = torch.distributed.irecv, torch.distributed.isend
    pending = [receive(incoming[r], group=comm, group_src=r, tag=_TAG) for r in peers if got[r]]
    pending += [send(outgoing[r], group=comm, group_dst=r, tag=_TAG) for r in peers if sent[r]]
    incoming[rank].copy_(outgoing[rank])
    for message in pending:
        message.wait()


class Group:
    """The ranks of a communicator or a process group."""

    rank: int
    size: int

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        mpi, torch = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
        if mpi and isinstance(comm, mpi.Intracomm):
            self.rank, self.size, self._send = comm.Get_rank(), comm.Get_size(), _over_mpi
        elif torch and isinstance(comm, torch.ProcessGroup):
            self.rank, self.size, self._send = comm.rank(), comm.size(), _over_torch
        else:
            raise TypeError(
                "expected an mpi4py communicator or a torch.distributed process group, "
                f"but got {type(comm).__name__}"
            )

    def exchange(self, rows: Array, sent: Sequence[int], received: Sequence[int]) -> Array:
        """Send ``sent[r]`` consecutive rows to each rank, and return theirs in rank order."""
        global _sent
        result = np.empty((sum(received), *rows.shape[1:]), rows.dtype)
        if width := math.prod(rows.shape[1:]) * rows.itemsize:
            source, target = (
                np.require(x, requirements=["C", "W"])
                .reshape(-1)
                .view(np.uint8)
                .reshape(len(x), width)
                for x in (rows, result)
            )
            self._send(self.comm, source, list(sent), target, list(received))
            _sent += width * (len(rows) - sent[self.rank])
        return result

    def swap(self, numbers: Any) -> Array:
        """Send row ``r`` of a table of integers to rank ``r``, and return what each rank sent."""
        ones = [1] * self.size
        return self.exchange(np.array(numbers, np.int64), ones, ones)

    def share(self, numbers: Sequence[int]) -> Array:
        """A row for each rank, with its numbers."""
        return self.swap([numbers] * self.size)
