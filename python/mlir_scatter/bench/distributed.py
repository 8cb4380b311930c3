"""Times the sharded calls beside their usual forms in torch, with one thread for each rank.

Start it as ``torchrun --nproc-per-node 2 -m mlir_scatter.bench.distributed``.
"""

import argparse
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import Tensor

from .. import distributed as msd
from .._runtime import set_num_threads


def _best_times(calls: list[Callable[[], Tensor]], repeats: int) -> list[float]:
    """Each time is that of the slowest rank."""
    times = torch.empty(repeats, len(calls))
    for row in times:
        for column, call in enumerate(calls):
            dist.barrier()
            start = time.perf_counter()
            call()
            row[column] = time.perf_counter() - start
    dist.all_reduce(times, dist.ReduceOp.MAX)
    return times.amin(0).tolist()


def _compare(name: str, ours: Callable[[], Tensor], usual: Callable[[], Tensor]) -> None:
    torch.testing.assert_close(ours(), usual(), rtol=1e-3, atol=1e-3)
    own, peer = _best_times([ours, usual], repeats=5)
    if dist.get_rank() == 0:
        print(f"{name:14} {own * 1e3:8.1f} ms, usual form {peer * 1e3:8.1f} ms: {peer / own:.2f}x")


def _time_propagate(rows: int, edges: int, width: int) -> None:
    """Each rank has the edges into its own rows, which is what the usual form needs."""
    world, first = dist.get_world_size(), dist.get_rank() * rows
    features = torch.randn(rows, width)
    sources, targets = torch.randint(rows * world, (edges,)), torch.randint(rows, (edges,))
    plan = msd.plan(targets + first, rows, comm=dist.group.WORLD)

    def usual() -> Tensor:
        table = torch.empty(rows * world, width)
        dist.all_gather_into_tensor(table, features)
        return torch.zeros(rows, width).index_add_(0, targets, table.index_select(0, sources))

    _compare(
        "propagate", lambda: msd.propagate(features, sources, plan, comm=dist.group.WORLD), usual
    )


def _time_scatter(rows: int, count: int, width: int) -> None:
    world, first = dist.get_world_size(), dist.get_rank() * rows
    block, updates = torch.zeros(rows, width), torch.randn(count, width)
    indices = torch.randint(rows * world, (count,))

    def ours() -> Tensor:
        result: Tensor = msd.scatter_rows(
            block, indices, updates, reduction="add", comm=dist.group.WORLD
        )
        return result

    def usual() -> Tensor:
        table = torch.zeros(rows * world, width).index_add_(0, indices, updates)
        dist.all_reduce(table)
        return table[first : first + rows]

    _compare("scatter_rows", ours, usual)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--width", type=int, default=64, help="the elements of a row")
    arguments = parser.parse_args()
    dist.init_process_group("gloo")
    torch.set_num_threads(1)
    torch.manual_seed(dist.get_rank())
    set_num_threads(1)

    def share(total: int) -> int:
        return max(int(total * arguments.scale) // dist.get_world_size(), 1)

    _time_propagate(share(100_000), share(2_000_000), arguments.width)
    _time_scatter(share(1_000_000), share(400_000), arguments.width)
    # With no other reference left, this joins gloo's threads, which must not outlive Python.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
