"""Train a two-layer GCN (Kipf and Welling, 2017) with all aggregation on mlir-scatter.

GRAPH.npz holds x [N, F], y [N], edge_index [2, E] and the masks train_mask, val_mask and
test_mask [N]. A graph with no x gets random features, which is only good for timing.

Under torchrun, each rank takes a block of the nodes and a share of the edges.
"""

import argparse
import hashlib
import os
import statistics
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm  # type: ignore[import-untyped]

import mlir_scatter.distributed as msd
import mlir_scatter.torch as mst

MASKS = ("train_mask", "val_mask", "test_mask")


def own_share(count: int) -> slice:
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    return slice(count * rank // world, count * (rank + 1) // world)


def is_first() -> bool:
    return not dist.is_initialized() or dist.get_rank() == 0


def sum_over_ranks(value: Tensor) -> Tensor:
    """In rank order, so that a run can be repeated."""
    if not dist.is_initialized():
        return value
    ranks = torch.arange(dist.get_world_size())
    values: Tensor = msd.gather_rows(value[None], ranks, comm=dist.group.WORLD)
    return values.sum(0)


@dataclass
class Edges:
    """A sparse matrix: entry ``weights[e]`` is in row ``targets[e]`` and column ``sources[e]``."""

    sources: Tensor
    targets: Tensor
    weights: Tensor
    size: int

    def times(self, dense: Tensor, dropout: float) -> Tensor:
        """This rank's rows of the product with a matrix that all ranks hold."""
        rows, weights = own_share(self.size), functional.dropout(self.weights, dropout)
        own = slice(*torch.searchsorted(self.targets, torch.tensor([rows.start, rows.stop])))
        edges = self.sources[own], self.targets[own] - rows.start, weights[own]
        return mst.propagate(dense, *edges, size=rows.stop - rows.start)


class Adjacency:
    """A square matrix that takes and gives this rank's rows."""

    def __init__(self, edges: Edges) -> None:
        own, rows = own_share(len(edges.targets)), own_share(edges.size)
        self.sources, self.targets = edges.sources[own], edges.targets[own]
        self.weights, self.size = edges.weights[own], rows.stop - rows.start
        self.comm = dist.group.WORLD
        self.plan = self.comm and msd.plan(self.targets, self.size, comm=self.comm)

    def times(self, dense: Tensor) -> Tensor:
        if self.plan:
            return msd.propagate(dense, self.sources, self.plan, self.weights, comm=self.comm)
        return mst.propagate(dense, self.sources, self.targets, self.weights, size=self.size)


@dataclass
class Graph:
    # Bag-of-words features are sparse, so the first layer's product is an aggregation too.
    features: Edges
    num_features: int
    adjacency: Adjacency
    num_classes: int
    # Of this rank's nodes.
    labels: Tensor
    masks: dict[str, Tensor]


def normalized_adjacency(edge_index: Tensor, nodes: int) -> Edges:
    """D^-1/2 (A + I) D^-1/2."""
    sources, targets = torch.cat([edge_index, torch.arange(nodes).expand(2, nodes)], dim=1)
    scale = mst.index_add(torch.zeros(nodes), 0, targets, torch.ones(len(targets))).rsqrt()
    weights = mst.index_select(scale, 0, sources) * mst.index_select(scale, 0, targets)
    return Edges(sources, targets, weights, nodes)


def load_graph(path: Path) -> Graph:
    if not zipfile.is_zipfile(path):
        raise ValueError("not an .npz file" if path.exists() else "no such file")
    with np.load(path) as file:
        if missing := [key for key in ("y", "edge_index", *MASKS) if key not in file]:
            raise ValueError(f"no array named {', '.join(missing)}")
        arrays = {key: torch.from_numpy(file[key]) for key in ("y", "edge_index", *MASKS)}
        nodes = len(arrays["y"])
        if "x" in file:
            x = torch.from_numpy(file["x"]).float()
        else:
            print(f"{path} has no features: using random ones", file=sys.stderr)
            x = torch.rand(nodes, 64, generator=torch.Generator().manual_seed(0))
    if x.dim() != 2 or any(len(array) != nodes for array in (x, *map(arrays.__getitem__, MASKS))):
        raise ValueError(
            f"expected a row of x and an entry of each mask for each of {nodes} labels"
        )
    if arrays["edge_index"].dim() != 2 or len(arrays["edge_index"]) != 2:
        raise ValueError("expected edge_index of shape [2, E]")

    x = functional.normalize(x, p=1, dim=1)
    rows, columns = x.nonzero().T.contiguous()
    return Graph(
        features=Edges(columns, rows, x[rows, columns], nodes),
        num_features=x.size(1),
        adjacency=Adjacency(normalized_adjacency(arrays["edge_index"].long(), nodes)),
        num_classes=int(arrays["y"].max()) + 1,
        labels=arrays["y"].long()[own_share(nodes)],
        masks={key: arrays[key].bool()[own_share(nodes)] for key in MASKS},
    )


class GCN(nn.Module):
    def __init__(self, features: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, hidden)))
        self.second = nn.Parameter(nn.init.xavier_uniform_(torch.empty(hidden, classes)))

    def forward(self, graph: Graph) -> Tensor:
        dropout = 0.5 if self.training else 0.0
        hidden = graph.adjacency.times(graph.features.times(self.first, dropout)).relu()
        # Every rank draws for all nodes, so the draws do not depend on the number of ranks.
        kept = functional.dropout(torch.ones(graph.features.size, hidden.size(1)), dropout)
        return graph.adjacency.times((hidden * kept[own_share(len(kept))]) @ self.second)


@torch.no_grad()
def accuracy(model: GCN, graph: Graph, split: str) -> float:
    right: Tensor = model.eval()(graph).argmax(dim=1) == graph.labels
    mask = graph.masks[split]
    return (sum_over_ranks(right[mask].sum()) / sum_over_ranks(mask.sum())).item()


def train(graph: Graph, seed: int, epochs: int, hidden: int) -> GCN:
    torch.manual_seed(seed)
    model = GCN(graph.num_features, hidden, graph.num_classes)
    optimizer = torch.optim.Adam([model.first], lr=0.01, weight_decay=5e-4)
    optimizer.add_param_group({"params": [model.second], "weight_decay": 0.0})
    mask = graph.masks["train_mask"]
    count = sum_over_ranks(mask.sum())
    with tqdm(range(epochs), desc=f"seed {seed}", unit="epoch", disable=not is_first()) as progress:
        for _ in progress:
            optimizer.zero_grad()
            scores = model.train()(graph)[mask]
            loss = functional.cross_entropy(scores, graph.labels[mask], reduction="sum") / count
            loss.backward()  # type: ignore[no-untyped-call]
            for parameter in model.parameters():
                assert parameter.grad is not None
                parameter.grad = sum_over_ranks(parameter.grad)
            loss = sum_over_ranks(loss.detach())
            optimizer.step()
            validation = accuracy(model, graph, "val_mask")
            progress.set_postfix(loss=f"{loss:.3f}", val=f"{validation:.1%}", refresh=False)
    return model


def fingerprint(model: GCN) -> str:
    weights = b"".join(parameter.detach().numpy().tobytes() for parameter in model.parameters())
    return hashlib.sha256(weights).hexdigest()[:16]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, metavar="GRAPH.npz")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--seeds", type=int, default=5, help="how many seeds to run (default: 5)")
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--hidden", type=int, default=16)
    args = parser.parse_args()
    if min(args.seeds, args.epochs, args.hidden) < 1:
        parser.error("--seeds, --epochs and --hidden must be at least 1")
    if "TORCHELASTIC_RUN_ID" in os.environ:
        dist.init_process_group("gloo")
    try:
        graph = load_graph(args.graph)
    except (OSError, ValueError, IndexError, TypeError, zipfile.BadZipFile) as error:
        sys.exit(f"error: {args.graph}: {error}")

    # What is left to torch is tiny, and on one thread its sums have one order on any machine size.
    torch.set_num_threads(1)
    scores = []
    for seed in range(args.seed, args.seed + args.seeds):
        model = train(graph, seed, args.epochs, args.hidden)
        scores.append(accuracy(model, graph, "test_mask"))
        if is_first():
            print(f"seed {seed}: test accuracy {scores[-1]:.1%}, weights {fingerprint(model)}")
    if is_first():
        print(f"mean test accuracy: {statistics.mean(scores):.2%}")
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
