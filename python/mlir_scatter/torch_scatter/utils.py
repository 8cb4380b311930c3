"""torch_scatter's rule for spreading an index over a tensor."""

from torch import Tensor

from ..torch._tensors import normalize_dim
from ._operators import scriptable


@scriptable
def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand ``src`` to the shape of ``other``, with no copy.

    A vector lies along ``dim``. Any other tensor lines up with the leading dimensions.
    """
    first = normalize_dim(dim, other.dim()) if src.dim() == 1 else 0
    shape = [1] * first + list(src.shape)
    shape += [1] * (other.dim() - len(shape))
    if len(shape) != other.dim() or any(
        size != 1 and size != full for size, full in zip(shape, other.shape, strict=True)
    ):
        raise ValueError(
            f"cannot broadcast shape {list(src.shape)} to {list(other.shape)} along dimension {dim}"
        )
    return src.view(shape).expand(other.shape)
