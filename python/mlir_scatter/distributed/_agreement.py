"""Makes a mistake on one rank an error on all of them, so that none is left waiting."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .._arrays import Array
from ._engines import Group

#: In the order of precedence. The last stands for any other.
_ERRORS = (TypeError, ValueError, IndexError, ZeroDivisionError, MemoryError, RuntimeError)
_NUMBERS = 3


@dataclass
class Step:
    #: What must be equal on all ranks.
    common: dict[str, object] = field(default_factory=dict)
    #: What this rank tells the others.
    numbers: tuple[int, ...] = ()
    #: After the step, the numbers of each rank.
    table: Array = field(default_factory=lambda: np.empty(0))


def _share_text(group: Group, text: str) -> list[str]:
    data = np.frombuffer(text.encode(), np.uint8)
    lengths = group.share([len(data)])[:, 0]
    joined = group.exchange(np.tile(data, group.size), [len(data)] * group.size, lengths.tolist())
    return [part.tobytes().decode() for part in np.split(joined, np.cumsum(lengths)[:-1])]


@contextlib.contextmanager
def together(group: Group) -> Iterator[Step]:
    """The block must not communicate. If it raises on any rank, all raise the same error."""
    step, failure, kind = Step(), None, len(_ERRORS)
    try:
        yield step
    except Exception as error:
        kinds = (number for number, known in enumerate(_ERRORS) if isinstance(error, known))
        failure, kind = error, next(kinds, len(_ERRORS) - 1)
    common = json.dumps({name: str(value) for name, value in step.common.items()})
    digest = int.from_bytes(hashlib.sha256(common.encode()).digest()[:7], "little")
    table = group.share([kind, digest, *step.numbers, *[0] * (_NUMBERS - len(step.numbers))])

    if table[:, 0].min() < len(_ERRORS):
        rank = int(table[:, 0].argmin())
        message = json.loads(_share_text(group, json.dumps(str(failure)))[rank])
        raise _ERRORS[table[rank, 0]](f"rank {rank}: {message}") from failure
    if (table[:, 1] != table[0, 1]).any():
        rank = int((table[:, 1] != table[0, 1]).argmax())
        texts = _share_text(group, common)
        first, other = json.loads(texts[0]), json.loads(texts[rank])
        name = next(name for name in first | other if first.get(name) != other.get(name))
        raise (TypeError if name == "type" else ValueError)(
            f"rank {rank}: expected the {name} of rank 0, {first.get(name)}, "
            f"but got {other.get(name)}"
        )
    step.table = table[:, 2:]
