"""Progress of long steps, on a terminal only."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_QUIET_SECONDS = 1


def progress(items: Iterable[_Item], step: str, total: int | None = None) -> Iterable[_Item]:
    from tqdm import tqdm

    return tqdm(items, step, total, leave=False, disable=None, delay=_QUIET_SECONDS)
