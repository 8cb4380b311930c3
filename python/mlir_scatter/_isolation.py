"""Calls functions in a child process.

ONNX's shape inference aborts on some malformed nodes, and ONNX Runtime on some valid ones. The
linker takes over signals.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Result = TypeVar("_Result")

_lock = threading.Lock()
#: The child of each process, since one that was forked must not talk to its parent's.
_children: dict[int, subprocess.Popen[bytes]] = {}


class CrashError(RuntimeError):
    """The call ended the process that made it."""


def call(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """The function must be one of a module, and return its errors rather than raise them."""
    with _lock:
        child = _children.get(os.getpid()) or _children.setdefault(os.getpid(), _start())
        assert child.stdin and child.stdout
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            return cast("_Result", pickle.load(child.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            _stop()
            raise CrashError("its process crashed") from None
        except BaseException:
            _stop()
            raise


def _start() -> subprocess.Popen[bytes]:
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        child.kill()
        child.communicate()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints is not a reply.
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        pickle.dump(function(*arguments), replies)
        replies.flush()
