"""Files that are written whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTORS = Path("/proc/self/fd")


def _open_unnamed(folder: Path) -> int | None:
    """The descriptor of a new file that can be given a name later, if ``folder`` allows one."""
    if _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextmanager
def _creating(path: Path) -> Iterator[BinaryIO]:
    """A new file, named last where that is possible, so that a killed process leaves nothing."""
    descriptor = _open_unnamed(path.parent)
    if descriptor is None:
        with path.open("xb") as file:
            yield file
        return
    with os.fdopen(descriptor, "wb") as file:
        yield file
        file.flush()
        # Without a dir_fd Python calls link(2), which does not follow the link in /proc.
        os.link(_DESCRIPTORS / str(descriptor), path, src_dir_fd=descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once the block has ended without an error."""
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with _creating(temporary) as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and (error.filename2 or error.filename) in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
