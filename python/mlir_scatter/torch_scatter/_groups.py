"""Reductions over groups, which every function of the package comes down to."""

import torch
from torch import Tensor

from ..torch._dispatch import Options, gather_along, scatter_along, scatter_arg_along
from ..torch._tensors import into, needs_gradient, normalize_dim, splat, with_size
from .utils import broadcast


class Groups:
    """The elements of ``src``, grouped along ``dim`` by an index that is spread over it."""

    def __init__(
        self,
        src: Tensor,
        index: Tensor,
        dim: int,
        out: Tensor | None = None,
        size: int | None = None,
        bounds: str = "error",
    ) -> None:
        self.src = src
        self.dim = normalize_dim(dim, src.dim())
        self.index = broadcast(index, src, self.dim)
        self.bounds = bounds
        if out is not None:
            if out.dim() != src.dim():
                raise ValueError(
                    f"expected 'out' of rank {src.dim()}, but got shape {list(out.shape)}"
                )
            size = out.size(self.dim)
        elif size is None:
            size = max(int(self._distinct_index().max()) + 1, 0) if self.index.numel() else 0
        elif size < 0:
            raise ValueError(f"expected 'dim_size' of 0 or more, but got {size}")
        self.shape = with_size(src.shape, self.dim, size)

    def _distinct_index(self) -> Tensor:
        """The index, with size 1 in the other dimensions that it does not vary along."""
        index = self.index
        for d in range(index.dim()):
            if d != self.dim and index.stride(d) == 0 and index.size(d) > 1:
                index = index.narrow(d, 0, 1)
        return index

    def filled(self, value: float) -> Tensor:
        return splat(self.src, self.shape, value)

    def reduce(
        self,
        reduction: str,
        values: Tensor,
        start: Tensor,
        include_self: bool = True,
        out: Tensor | None = None,
    ) -> Tensor:
        # torch_scatter keeps sums of half types in f32, but not products.
        options = Options(reduction, include_self, self.bounds, accumulate_f32=reduction != "mul")
        return scatter_along(start, self.dim, self.index, values, options, out)

    def spread(self, per_group: Tensor) -> Tensor:
        """The value of its group for each element."""
        return gather_along(per_group, self.dim, self.index, self.bounds)

    def counts(self) -> Tensor:
        """The size of each group, but at least 1. It broadcasts to the shape of a result."""
        index = self._distinct_index()
        zeros = splat(index, with_size(index.shape, self.dim, self.shape[self.dim]), 0).long()
        ones = splat(zeros, index.shape, 1)
        options = Options("add", bounds=self.bounds)
        return scatter_along(zeros, self.dim, index, ones, options).clamp_(min=1)

    def sum(self, values: Tensor, out: Tensor | None = None) -> Tensor:
        start = self.filled(0) if out is None else out
        return self.reduce("add", values, start, out=out)

    def mean(self, out: Tensor | None, integer_rounding: str) -> Tensor:
        """What ``out`` holds is added to the sum, but is not counted."""
        is_float = self.src.is_floating_point()
        if out is None and is_float:
            return self.reduce("mean", self.src, self.filled(0), include_self=False)
        rounding = None if is_float or self.src.is_complex() else integer_rounding
        counts = self.counts()  # First, since ``out`` may overlap the index.
        return self.sum(self.src, out).div_(counts, rounding_mode=rounding)

    def extremum_and_arg(
        self, reduction: str, start: Tensor, include_self: bool
    ) -> tuple[Tensor, Tensor]:
        options = Options(reduction, include_self, self.bounds)
        return scatter_arg_along(start, self.dim, self.index, self.src, options)

    def _worst(self, reduction: str) -> float:
        """The finite value that torch_scatter starts from, and turns into 0 if nothing beats it."""
        dtype = self.src.dtype
        if dtype == torch.bool or dtype.is_complex:
            raise TypeError(f"reduction '{reduction}' is not defined for {dtype}")
        limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
        return limits.min if reduction == "max" else limits.max

    def winners(self, reduction: str, out: Tensor | None) -> tuple[Tensor, Tensor]:
        """The minimum or maximum, and the position of the element that gave it."""
        if out is not None:
            values, arg = self.extremum_and_arg(reduction, out, include_self=True)
            return into(out, values), arg
        start = self.filled(self._worst(reduction))
        values, arg = self.extremum_and_arg(reduction, start, include_self=True)
        return values.masked_fill(arg == self.src.size(self.dim), 0), arg

    def extremum(self, reduction: str, out: Tensor | None) -> Tensor:
        """The first result of ``winners``. Only its gradient needs the positions."""
        if needs_gradient(self.src, self.src if out is None else out):
            return self.winners(reduction, out)[0]
        if out is not None:
            return self.reduce(reduction, self.src, out, out=out)
        worst = self._worst(reduction)
        values = self.reduce(reduction, self.src, self.filled(worst))
        return values.masked_fill_(values == worst, 0)
