"""Arrays in a GPU's memory, and the streams that order the work on them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, as_array, dtype_named
from .._library import native

DLPACK_CUDA = 2
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_NO_WAIT = -1


class Queue(NamedTuple):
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


def download(stream: Any, view: Any) -> Array:
    below, size = view.span
    dtype, data = dtype_named(view.dtype), np.empty(size, np.uint8)
    stream.download(data.ctypes.data, view.address - below, size)
    strides = [step * dtype.itemsize for step in view.strides] if size else None
    return np.asarray(np.ndarray(view.shape, dtype, data, below, strides), order="C")


class DeviceArray:
    """An array on a GPU, for callers with neither torch nor CuPy. It offers DLPack."""

    def __init__(self, view: Any, queue: Queue, owner: object) -> None:
        self._view = view
        # The memory is freed on the stream, so it must go first, as a tuple's last item does.
        self._owner = (queue, owner)
        self._queue = queue

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        return self._view.ndim  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self._view.dtype)

    def reshape(self, shape: int | Sequence[int]) -> "DeviceArray":
        """The same memory in another shape."""
        sizes = [shape] if isinstance(shape, int) else list(shape)
        fits = min(sizes, default=0) >= 0 and math.prod(sizes) == math.prod(self.shape)
        if not fits or not self._view.contiguous:
            raise ValueError(f"cannot view this array of shape {list(self.shape)} as {sizes}")
        view = _contiguous_view(self._view.address, self._view.dtype, sizes, self._view.writable)
        return DeviceArray(view, self._queue, self._owner)

    def numpy(self) -> Array:
        """A copy on the host."""
        return download(self._queue.open(), self._view)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._queue.ordinal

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
        consumer = stream or _DLPACK_DEFAULT_STREAM
        if consumer not in (_DLPACK_NO_WAIT, self._queue.dlpack_stream):
            self._queue.open().precede(consumer)
        return native.gpu.export_capsule(self._view, self._queue.ordinal, self)

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype} and shape {self.shape} on GPU {self._queue.ordinal}>"


class HostOperand:
    """A host array in a call. The dispatcher reads ``view`` and ``original``, and may upload."""

    def __init__(self, array: Array, stream: Any) -> None:
        self.original, self._stream = array, stream
        self._written: Any = None
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        self._packed = np.asarray(array, dtype, order="C")
        self._type = dtype.name, array.shape
        self.view = _contiguous_view(self._packed.ctypes.data, *self._type, array.flags.writeable)

    def upload(self, written: bool) -> Any:
        address = self._stream.allocate(self._packed.nbytes)
        self._stream.upload(address, self.view.address, self._packed.nbytes)
        view = _contiguous_view(address, *self._type, True)
        self._written = view if written else None
        return view

    def write_back(self) -> None:
        if self._written is not None:
            self.original[...] = download(self._stream, self._written)


def upload(array: Array, queue: Queue) -> DeviceArray:
    """It waits, so any stream may read the copy."""
    stream = queue.open()
    return DeviceArray(HostOperand(array, stream).upload(written=False), queue, stream)


def to_device(array: Any, device: int = 0) -> DeviceArray:
    """Copy a host array to a GPU."""
    return upload(as_array(array), Queue(device))
