from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

from numpy.typing import NDArray

DYNAMIC: int

class ValueType:
    kind: Literal["scalar", "tensor", "memref"]
    dtype: str
    shape: list[int]
    strides: list[int]
    offset: int
    written: bool
    name: str

class Signature:
    name: str
    arguments: list[ValueType]
    results: list[ValueType]
    warnings: list[str]

class OpSummary:
    name: str
    location: str
    line: int
    arguments: list[str]
    attributes: dict[str, Any]

class CompileOptions:
    target: str
    entry: str
    pipeline_options: str
    layouts: list[list[int]]
    triple: str
    cpu: str
    symbol: str
    emit_llvm: bool
    verify_each: bool

class Kernel:
    signature: Signature

class Dispatcher:
    def __init__(self, convert: Callable[[Any], Any], static_last: Sequence[int], /) -> None: ...
    def dispatch(
        self,
        build: Callable[[str, Any, list[tuple[str, list[int], list[int]]]], Kernel],
        target: str,
        options: Hashable,
        arrays: tuple[Any, ...],
        /,
    ) -> Any: ...
    def clear(self) -> None: ...

# An error of the next four has the attributes `position`, `op` and `detail`.
def create_kernel(
    text: str, options: CompileOptions, cache_directory: bytes, cache_bytes: int, /
) -> Kernel: ...
def compile_ahead(text: str, options: CompileOptions, /) -> tuple[Signature, bytes]: ...
def run_passes(
    text: str, pipeline: str, allow_unregistered: bool, generic: bool, locations: bool, /
) -> tuple[str, list[tuple[bytes, bytes]]]: ...
def describe_ops(text: str, /) -> list[OpSummary]: ...
def import_dlpack(tensor: object, /) -> NDArray[Any] | None: ...
def load_torch() -> None: ...
def are_plain(*values: object) -> bool: ...

class Shortcuts:
    def __init__(self, count_write: Callable[[Any], None]) -> None: ...
    def run(
        self, function: Callable[..., Any], records_gradients: bool, values: tuple[Any, ...]
    ) -> Any: ...

def view_tensor(tensor: object, /) -> NDArray[Any]: ...

TORCH_TARGET: str

def num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def times_chosen(schedule: int, /) -> int: ...
def set_pool_limit(size: int, /) -> None: ...
def empty_pool() -> None: ...
def reset_peak_memory() -> None: ...
def memory_stats() -> tuple[int, int, int, int]: ...

# What the GPU targets add.
def __getattr__(name: str) -> Any: ...
def run_optimizer_tool(arguments: list[bytes]) -> int: ...
def run_linker(arguments: list[str]) -> str: ...
def library_table(triple: str, entries: list[str], description: bytes) -> bytes: ...
