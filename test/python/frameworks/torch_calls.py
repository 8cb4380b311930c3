"""Sees which of our ops a piece of torch code calls."""

from torch.utils._python_dispatch import TorchDispatchMode


class OurCalls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.first = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "mlir_scatter":
            self.first.setdefault(op, args)
        return op(*args, **(kwargs or {}))
