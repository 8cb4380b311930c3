"""Time `propagate`, forward and backward, beside torch's gather and index_add on a graph's edges.

The contenders take turns, and each is given its shortest time.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import mlir_scatter as ms
import mlir_scatter.torch as mst

Layer = Callable[[Tensor, Tensor | None], Tensor]


def make_layers(sources: Tensor, targets: Tensor, nodes: int) -> dict[str, Layer]:
    def in_torch(features: Tensor, weights: Tensor | None) -> Tensor:
        messages = features.index_select(0, sources)
        if weights is not None:
            messages = messages * weights[:, None]
        return torch.zeros_like(features).index_add_(0, targets, messages)

    def fused(features: Tensor, weights: Tensor | None) -> Tensor:
        return mst.propagate(features, sources, targets, weights, size=nodes)

    return {"torch": in_torch, "ours": fused}


def compare(
    layers: dict[str, Layer], features: Tensor, weights: Tensor | None, rounds: int
) -> dict[str, float]:
    inputs = [x for x in (features, weights) if x is not None and x.requires_grad]
    cotangent = torch.randn_like(features)

    def step(layer: Layer) -> list[Tensor]:
        out = layer(features, weights)
        return [out, *torch.autograd.grad(out, inputs, cotangent)]

    torch.testing.assert_close(step(layers["ours"]), step(layers["torch"]), rtol=1e-4, atol=1e-4)
    best = dict.fromkeys(layers, float("inf"))
    for _ in range(rounds):
        for name, layer in layers.items():
            # Several calls a turn, so that the other's threads have stopped spinning.
            for _ in range(5):
                start = time.perf_counter()
                step(layer)
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, metavar="GRAPH.npz", help="a file with edge_index")
    parser.add_argument("--features", type=int, default=64)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    try:
        sources, targets = edges = torch.from_numpy(np.load(args.graph)["edge_index"])
    except (OSError, ValueError, KeyError, IndexError) as error:
        parser.exit(1, f"error: {args.graph}: {error}\n")

    torch.manual_seed(0)
    torch.set_num_threads(args.threads)
    ms.set_num_threads(args.threads)
    nodes = int(edges.max()) + 1
    features = torch.randn(nodes, args.features, requires_grad=True)
    print(f"{nodes} nodes, {len(sources)} edges, {args.features} features, {args.threads} threads")
    for label, weights in {
        "no weights": None,
        "fixed weights": torch.rand(len(sources)),
        "learned weights": torch.rand(len(sources), requires_grad=True),
    }.items():
        best = compare(make_layers(sources, targets, nodes), features, weights, args.rounds)
        print(
            f"{label:16} torch {best['torch'] * 1e3:6.2f} ms   ours {best['ours'] * 1e3:6.2f} ms   "
            f"{best['torch'] / best['ours']:.1f}x"
        )


if __name__ == "__main__":
    main()
