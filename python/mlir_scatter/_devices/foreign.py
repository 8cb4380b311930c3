"""Other libraries' arrays on a GPU: their streams, their memory, and how long it is held."""

import contextlib
import sys
import threading
from collections.abc import Sequence
from typing import Any

from .._arrays import dtype_named
from .._library import native
from .arrays import DLPACK_CUDA, DeviceArray, Queue

_DLPACK_CUDA_MANAGED = 13

_lock = threading.Lock()
#: What queued kernels may still read, each with a mark that follows those kernels.
_held: list[tuple[Any, object]] = []
#: What a CUDA graph may read, whenever it is launched.
_captured: list[object] = []


def library_of(array: Any) -> Any:
    """The module of a torch or CuPy array, else None."""
    for name, class_name in (("torch", "Tensor"), ("cupy", "ndarray")):
        module = sys.modules.get(name)
        if module and isinstance(array, getattr(module, class_name)):
            return module
    return None


def _find_ordinal(arrays: Sequence[Any]) -> int:
    ordinals = set()
    for array in arrays:
        kind, ordinal = array.__dlpack_device__()
        if kind not in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED):
            raise TypeError(f"expected host or CUDA arrays, but got one of DLPack device {kind}")
        ordinals.add(ordinal)
    if len(ordinals) > 1:
        raise ValueError(f"expected arrays on one GPU, but they are on {sorted(ordinals)}")
    return int(ordinals.pop()) if ordinals else 0


def enter_queue(stack: contextlib.ExitStack, arrays: Sequence[Any]) -> Queue:
    """The current stream of the first array's library, which exchanges arrays on one GPU only."""
    ordinal, library = _find_ordinal(arrays), library_of(arrays[0]) if arrays else None
    if library is None:
        return Queue(ordinal)
    if library.__name__ == "torch":
        stack.enter_context(library.cuda.device(ordinal))
        stream = library.cuda.current_stream()
        return Queue(ordinal, stream.cuda_stream, stream)
    stack.enter_context(library.cuda.Device(ordinal))
    stream = library.cuda.get_current_stream()
    return Queue(ordinal, stream.ptr, stream)


def import_array(array: Any, queue: Queue) -> DeviceArray:
    """The producer makes our stream wait for its pending work on the array."""
    if getattr(array, "requires_grad", False):
        raise TypeError("expected a tensor that needs no gradient; detach it")
    # DLPack cannot carry torch's lazy signs, and a write to the copy would be lost.
    is_copy = hasattr(array, "resolve_neg") and (array.is_conj() or array.is_neg())
    source = array.resolve_conj().resolve_neg() if is_copy else array
    try:
        capsule = source.__dlpack__(stream=queue.dlpack_stream, max_version=(1, 0))
    except TypeError:
        capsule = source.__dlpack__(stream=queue.dlpack_stream)
    # A capsule from before DLPack 1.0 cannot say that it is read-only. JAX's arrays always are.
    is_mutable = isinstance(array, DeviceArray) or library_of(array) is not None
    is_jax = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    is_mutable |= "dltensor_versioned" in repr(capsule) and not is_jax
    view, owner = native.gpu.import_capsule(capsule)
    if view.address % dtype_named(view.dtype).alignment:
        raise ValueError(f"expected an array whose {view.dtype} elements are aligned")
    view.writable &= is_mutable and not is_copy
    return DeviceArray(view, queue, owner)


def hold(queue: Queue, arrays: Sequence[object]) -> None:
    """Keep ``arrays`` alive until the work that is queued now is over."""
    mark = queue.open()
    if mark.is_capturing():
        _captured.append(arrays)
        return
    mark.mark()
    with _lock:
        _held.append((mark, arrays))


def release_finished(stream: Any) -> None:
    """Nothing may ask for an event's state during a capture."""
    if _held and not stream.is_capturing():
        with _lock:
            before = _held[:]  # Deleters run outside the lock.
            _held[:] = [entry for entry in before if not entry[0].has_passed()]
