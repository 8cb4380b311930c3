"""The target ``gpu``: one call, on the caller's stream."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._arrays import Array, as_array, is_on_device
from .._library import native
from . import foreign, residents
from .arrays import DeviceArray, HostOperand, Queue

GpuError: type[RuntimeError] = native.gpu.GpuError

#: What the dispatcher knows the target by while checks are deferred.
DEFERRING_TARGET = "gpu-deferred"
current_target = contextvars.ContextVar("target", default="gpu")

_Result = native.gpu.Result


@contextlib.contextmanager
def deferred_checks() -> Iterator[None]:
    """Inside the ``with`` block, this thread's calls do not wait for their bounds checks.

    A call with a bad index writes nothing more, and its ``IndexError`` comes from the next wait of
    ours on that stream, or from ``synchronize``. Such a call can be captured in a CUDA graph.
    """
    token = current_target.set(DEFERRING_TARGET)
    try:
        yield
    finally:
        current_target.reset(token)


def synchronize(device: int = 0) -> None:
    """Wait for all streams of a GPU, and raise the error of a deferred check if there is one."""
    stream = Queue(device).open()
    try:
        stream.wait_all()
    finally:
        foreign.release_finished(stream)


def _adopt(results: Any, stream: Any, queue: Queue, finish: Callable[[DeviceArray], Any]) -> Any:
    """Take each result's memory from the stream, which then frees the rest."""
    owners: dict[int, object] = {}

    def adopt(result: Any) -> Any:
        if type(result) is not _Result:
            return result
        if result.allocation not in owners:
            owners[result.allocation] = stream.split(result.allocation)
        return finish(DeviceArray(result.view, queue, owners[result.allocation]))

    return tuple(map(adopt, results)) if type(results) is tuple else adopt(results)


def _call_in_general(dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    on_device = [array for array in arrays if is_on_device(array)]
    library = foreign.library_of(on_device[0]) if on_device else None
    with contextlib.ExitStack() as stack:
        queue = foreign.enter_queue(stack, on_device)
        stream = queue.open()
        stack.callback(stream.free_all)
        foreign.release_finished(stream)
        operands: list[Any] = []
        in_use: list[DeviceArray] = []
        borrowed: list[DeviceArray] = []
        for array in arrays:
            own = residents.find(array, queue)
            if own is None and not is_on_device(array):
                operands.append(HostOperand(as_array(array), stream))
                continue
            if own is None and type(array) is DeviceArray and array._queue[:2] == queue[:2]:
                own = array
            if own is not None:
                is_ordered = own._queue.stream == queue.stream
            else:
                own = foreign.import_array(array, queue)
                is_ordered = library is not None and foreign.library_of(array) is library
            # Memory that is freed in the order of this stream needs no holding.
            (in_use if is_ordered else borrowed).append(own)
            operands.append(own._view)
        if borrowed:
            stack.callback(foreign.hold, queue, borrowed)

        results = stream.run(dispatch, *operands)
        for operand in operands:
            if isinstance(operand, HostOperand):
                operand.write_back()
        finish = library.from_dlpack if library else _same if on_device else DeviceArray.numpy
        return _adopt(results, stream, queue, finish)


def _same(array: DeviceArray) -> DeviceArray:
    return array


def call_on_gpu(dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Results are like the first array that is on a GPU, or NumPy's if none is."""
    if not arrays or type(arrays[0]) is not DeviceArray or arrays[0]._queue.stream:
        return _call_in_general(dispatch, arrays)
    # Our own arrays on the default stream need no exchange and no holding.
    queue, views = arrays[0]._queue, []
    for array in arrays:
        own = array if type(array) is DeviceArray else residents.find(array, queue)
        if own is None or own._queue != queue:
            return _call_in_general(dispatch, arrays)
        views.append(own._view)
    stream = queue.open()
    try:
        return _adopt(stream.run(dispatch, *views), stream, queue, _same)
    finally:
        stream.free_all()


def view_on_device(array: Any) -> DeviceArray:
    """Any library's array, as one of ours on that library's current stream."""
    if type(array) is DeviceArray:
        return array
    with contextlib.ExitStack() as stack:
        return foreign.import_array(array, foreign.enter_queue(stack, [array]))


def to_host(array: Any) -> Array:
    """A copy of an array that is on a GPU, or a view of one that is not."""
    if not is_on_device(array):
        return as_array(array)
    return view_on_device(array).numpy()
