"""The benchmark's workloads in torch."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .tensors import Json, Tensor


def _spread(index: Any, like: Any, axis: int) -> Any:
    shape = [-1 if dim == axis else 1 for dim in range(like.dim())]
    return index.view(shape).expand_as(like)


def _softmax(data: Any, index: Any, values: Any) -> Any:
    spread = _spread(index, values, 0)
    peak = data.scatter_reduce(0, spread, values, "amax", include_self=False)
    weights = (values - peak[index]).exp()
    return weights / data.index_add(0, index, weights)[index]


def _compute(call: Json, data: Any, indices: Any, updates: Any, **extra: Any) -> Any:
    op, axis, reduction = call["op"], call["axis"], call["reduction"]
    if op == "gat_softmax":
        return _softmax(data, indices, updates)
    if op == "gcn_layer":
        return data.index_add(0, indices, updates[:, None] * extra["x"][extra["src"]])
    out = data if call["in_place"] else data.clone()
    if op == "scatter_nd":
        return out.index_put_(indices.unbind(-1), updates, accumulate=reduction == "add")
    if op == "scatter_rows" and reduction == "none":
        return out.index_copy_(axis, indices, updates)
    if op == "scatter_rows" and reduction == "add" and call["include_self"]:
        return out.index_add_(axis, indices, updates)
    if op == "scatter_rows":
        indices = _spread(indices, updates, axis)
    if reduction == "none":
        return out.scatter_(axis, indices, updates.expand_as(indices))
    name = {"add": "sum", "max": "amax", "mean": "mean"}[reduction]
    return out.scatter_reduce_(axis, indices, updates, name, include_self=call["include_self"])


class TorchPeer:
    def __init__(self, device: str) -> None:
        self._torch = importlib.import_module("torch")
        self._device = device
        # Deterministic mode would also fill each new tensor, which is no part of a scatter.
        settings: Any = importlib.import_module("torch.utils.deterministic")
        settings.fill_uninitialized_memory = False

    def prepare(self, call: Json, operands: dict[str, Tensor]) -> Callable[[], Any]:
        tensors = {name: self._upload(tensor) for name, tensor in operands.items()}
        return lambda: _compute(call, **tensors)

    def download(self, result: Any, dtype: str) -> Tensor:
        return Tensor.of(dtype, result.cpu())

    @contextmanager
    def mode(self, *, deterministic: bool) -> Iterator[None]:
        before = self._torch.are_deterministic_algorithms_enabled()
        self._torch.use_deterministic_algorithms(deterministic)
        try:
            yield
        finally:
            self._torch.use_deterministic_algorithms(before)

    def _upload(self, tensor: Tensor) -> Any:
        return tensor.elements(self._torch).reshape(tensor.shape).to(self._device)
