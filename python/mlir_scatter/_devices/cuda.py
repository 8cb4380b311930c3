"""The target ``gpu``: arrays and streams around the driver shim."""

import contextlib
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, as_array, dtype_named, is_on_device
from .._library import native

GpuError: type[RuntimeError] = native.gpu.GpuError

_DLPACK_CUDA = 2
_DLPACK_CUDA_MANAGED = 13
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_NO_WAIT = -1


class _Queue(NamedTuple):
    """A stream of one GPU."""

    ordinal: int
    stream: int = 0
    keep_alive: object = None

    def open(self) -> Any:
        return native.gpu.Stream.open(self.ordinal, self.stream)

    @property
    def dlpack_stream(self) -> int:
        return self.stream or _DLPACK_DEFAULT_STREAM


def _contiguous_view(address: int, dtype: str, shape: Sequence[int], writable: bool) -> Any:
    strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
    return native.gpu.View(address, dtype, shape, strides, writable)


def _moved(view: Any, address: int) -> Any:
    return native.gpu.View(address, view.dtype, view.shape, view.strides, view.writable)


def _span(view: Any) -> tuple[int, int]:
    """How far below its address a view reaches, and how many bytes it spans."""
    if 0 in view.shape:
        return 0, 0
    width = dtype_named(view.dtype).itemsize
    reaches = [(n - 1) * step * width for n, step in zip(view.shape, view.strides, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + width


def _allocate(stream: Any, size: int) -> int:
    address: int = stream.allocate(size)
    if not address:
        raise MemoryError(f"cannot allocate {size} bytes on the GPU")
    return address


def _download(stream: Any, view: Any) -> Array:
    below, size = _span(view)
    dtype, data = dtype_named(view.dtype), np.empty(size, np.uint8)
    stream.download(data.ctypes.data, view.address - below, size)
    strides = [step * dtype.itemsize for step in view.strides] if size else None
    return np.asarray(np.ndarray(view.shape, dtype, data, below, strides), order="C")


class DeviceArray:
    """An array on a GPU, for callers with neither torch nor CuPy. It offers DLPack."""

    def __init__(self, view: Any, queue: _Queue, owner: object) -> None:
        self._view = view
        # The memory is freed on the stream, so it must go first, as a tuple's last item does.
        self._owner = (queue, owner)
        self._queue = queue

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._view.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self._view.dtype)

    def reshape(self, shape: int | Sequence[int]) -> "DeviceArray":
        """The same memory in another shape."""
        sizes = [shape] if isinstance(shape, int) else list(shape)
        fits = min(sizes, default=0) >= 0 and math.prod(sizes) == math.prod(self.shape)
        if not fits or not self._view.contiguous:
            raise ValueError(f"cannot view this array of shape {list(self.shape)} as {sizes}")
        view = _contiguous_view(self._view.address, self._view.dtype, sizes, True)
        return DeviceArray(view, self._queue, self._owner)

    def numpy(self) -> Array:
        """A copy on the host."""
        return _download(self._queue.open(), self._view)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._queue.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this array is only exported in place; numpy() copies it to the host")
        if (stream or _DLPACK_DEFAULT_STREAM) not in (_DLPACK_NO_WAIT, self._queue.dlpack_stream):
            self._queue.open().synchronize()
        return native.gpu.export_capsule(self._view, self._queue.ordinal, self)

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype} and shape {self.shape} on GPU {self._queue.ordinal}>"


class Operand:
    """One argument. The dispatcher reads ``view`` and ``original``, and calls ``stage``."""

    def __init__(self, array: Any, queue: _Queue, stream: Any) -> None:
        self._stream = stream
        self.original: Array | None = None
        self._written = False
        if is_on_device(array):
            self.view, self._owner = native.gpu.import_capsule(_to_capsule(array, queue))
            if self.view.address % dtype_named(self.view.dtype).alignment:
                raise ValueError(f"expected an array whose {self.view.dtype} elements are aligned")
            if hasattr(array, "resolve_neg") and (array.is_conj() or array.is_neg()):
                view = self.view  # This is a copy, and a write to it would be lost.
                self.view = native.gpu.View(
                    view.address, view.dtype, view.shape, view.strides, False
                )
            return
        self.original = as_array(array)
        dtype = self.original.dtype
        self._owner = np.asarray(
            self.original, dtype if dtype.isnative else dtype.newbyteorder("="), order="C"
        )
        self.view = _contiguous_view(
            self._owner.ctypes.data, dtype.name, self._owner.shape, self.original.flags.writeable
        )

    def stage(self, is_scalar: bool, written: bool, overlaps_destination: bool) -> None:
        """Put the array where the kernel needs it, now that its part is known."""
        self._written = written
        on_host = self.original is not None
        if is_scalar and not on_host:
            self._owner = _download(self._stream, self.view)
            self.view = _moved(self.view, self._owner.ctypes.data)
        elif not is_scalar and (on_host or overlaps_destination):
            below, size = _span(self.view)
            address = _allocate(self._stream, size)
            transfer = self._stream.upload if on_host else self._stream.copy
            transfer(address, self.view.address - below, size)
            self.view = _moved(self.view, address + below)

    def write_back(self) -> None:
        if self._written and self.original is not None:
            self.original[...] = _download(self._stream, self.view)


def _library_of(array: Any) -> Any:
    """The module of a torch or CuPy array, else None."""
    for name, class_name in (("torch", "Tensor"), ("cupy", "ndarray")):
        module = sys.modules.get(name)
        if module and isinstance(array, getattr(module, class_name)):
            return module
    return None


def _to_capsule(array: Any, queue: _Queue) -> Any:
    """The producer makes our stream wait for its pending work on the array."""
    if getattr(array, "requires_grad", False):
        raise TypeError("expected a tensor that needs no gradient; detach it")
    if hasattr(array, "resolve_neg"):  # DLPack cannot carry torch's lazy signs.
        array = array.resolve_conj().resolve_neg()
    try:
        return array.__dlpack__(stream=queue.dlpack_stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=queue.dlpack_stream)


def _find_ordinal(arrays: Sequence[Any]) -> int:
    ordinals = set()
    for array in arrays:
        kind, ordinal = array.__dlpack_device__()
        if kind not in (_DLPACK_CUDA, _DLPACK_CUDA_MANAGED):
            raise TypeError(f"expected host or CUDA arrays, but got one of DLPack device {kind}")
        ordinals.add(ordinal)
    if len(ordinals) > 1:
        raise ValueError(f"expected arrays on one GPU, but they are on {sorted(ordinals)}")
    return int(ordinals.pop()) if ordinals else 0


def _enter_queue(stack: contextlib.ExitStack, library: Any, ordinal: int) -> _Queue:
    """The caller's current stream. Both libraries exchange arrays only on their current GPU."""
    if library is None:
        return _Queue(ordinal)
    if library.__name__ == "torch":
        stack.enter_context(library.cuda.device(ordinal))
        stream = library.cuda.current_stream()
        return _Queue(ordinal, stream.cuda_stream, stream)
    stack.enter_context(library.cuda.Device(ordinal))
    stream = library.cuda.get_current_stream()
    return _Queue(ordinal, stream.ptr, stream)


def call_on_gpu(dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Results are like the first array that is on a GPU, or NumPy's if none is."""
    on_device = [array for array in arrays if is_on_device(array)]
    library = _library_of(on_device[0]) if on_device else None
    with contextlib.ExitStack() as stack:
        queue = _enter_queue(stack, library, _find_ordinal(on_device))
        stream = queue.open()
        stack.callback(stream.free_all)
        operands = [Operand(array, queue, stream) for array in arrays]
        results = stream.run(lambda: dispatch(*operands))
        for operand in operands:
            operand.write_back()

        owners: dict[int, object] = {}

        def convert(result: Any) -> Any:
            if not isinstance(result, native.gpu.Result):
                return result
            if not on_device:
                return _download(stream, result.view)
            if result.allocation not in owners:
                owners[result.allocation] = stream.split(result.allocation)
            array = DeviceArray(result.view, queue, owners[result.allocation])
            return library.from_dlpack(array) if library else array

        return tuple(map(convert, results)) if isinstance(results, tuple) else convert(results)


def to_device(array: Any, device: int = 0) -> DeviceArray:
    """Copy a host array to a GPU."""
    queue = _Queue(device)
    stream = queue.open()
    operand = Operand(as_array(array), queue, stream)
    operand.stage(is_scalar=False, written=False, overlaps_destination=False)
    view = operand.view
    return DeviceArray(_contiguous_view(view.address, view.dtype, view.shape, True), queue, stream)
