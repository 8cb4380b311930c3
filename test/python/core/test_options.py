"""Each entry point honours each option, on each target, or refuses it by name.

A kernel takes a whole bundle of options, so few are compiled. A model in plain Python says what
they give together, and that leaving out any one of them would have shown. The targets take turns;
SCATTER_TEST_SEEDS=0:4 runs every combination.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from differential import TARGETS, assert_same_bits, outcome, seeds

import mlir_scatter as ms
from mlir_scatter import tf

# Both rows of DATA take the same indices, along axis 1.
SIZE = 5
DATA = np.float16([[7, 8, 9, 10, 11], [12, 13, 14, 15, 16]])
UPDATES = np.float16([[2048, 1, 1, 3], [5, 6, 4, 2]])
INDEX_LISTS = {
    "ascending": [0, 1, 2, 4],
    "repeated": [1, 1, 1, 3],
    "unsorted": [4, 2, 1, 0],
    "negative": [-1, 1, 2, 3],
}

BUNDLES = {
    "sum": {
        "reduction": "add",
        "include_self": False,
        "accumulator": np.float32,
        "bounds": "drop",
        "wrap_negative": False,
        "reassoc": True,
    },
    "winner": {
        "reduction": "max",
        "return_arg": True,
        "bounds": "clamp",
        "wrap_negative": False,
        "schedule": "sequential",
    },
    "promises": {
        "unique": True,
        "sorted": True,
        "bounds": "assume",
        "wrap_negative": False,
        "check_promises": True,
    },
}
# These may not change a result, so it is the kernel's text that shows them.
HINTS = {
    ("reassoc", True): "reassoc",
    ("schedule", "sequential"): "schedule sequential",
    ("bounds", "assume"): "bounds assume",
}
OPTIONS = {name: value for bundle in BUNDLES.values() for name, value in bundle.items()}


def model_keys(indices, bounds="error", wrap_negative=True, check_promises=False, **promises):
    """Where each index leads; None if it is dropped."""
    keys = [index + SIZE if wrap_negative and index < 0 else index for index in indices]
    if bounds == "clamp":
        keys = [max(key, 0) for key in keys]
    if min(keys) < 0 and (bounds == "error" or (bounds == "assume" and check_promises)):
        raise IndexError
    if check_promises and promises.get("unique") and len(set(keys)) < len(keys):
        raise ValueError
    if check_promises and promises.get("sorted") and keys != sorted(keys):
        raise ValueError
    return [key if key >= 0 else None for key in keys]


def model_scatter(indices, data=DATA, reduction="none", include_self=True, **options):
    keys = model_keys(indices, **options)
    result, arg = data.astype(options.get("accumulator") or data.dtype), np.full(data.shape, 4)
    combine = {"none": lambda _, new: new, "add": np.add, "max": np.maximum}[reduction]
    for position, key in enumerate(keys):
        if key is not None:
            old, new = result[:, key].copy(), UPDATES[:, position]
            result[:, key] = combine(old, new) if include_self or key in keys[:position] else new
            arg[result[:, key] > old, key] = position
    result = result.astype(data.dtype)
    return (result, arg) if options.get("return_arg") else result


def model_gather(indices, **options):
    keys = model_keys(indices, **options)
    return np.float16([[0 if key is None else row[key] for key in keys] for row in DATA])


def model_propagate(indices, reduction="add", **options):
    return model_scatter(indices, np.zeros_like(DATA), reduction, **options)


def model_softmax(indices, **options):
    """Of equal values."""
    keys = model_keys(indices, **options)
    return np.float16([1 / keys.count(key) for key in keys])


class Entry(NamedTuple):
    function: Callable
    call: Callable
    model: Callable
    accepted: set


def planned(indices):
    return ms.plan(indices, SIZE)


SPELLINGS = {
    "nd": ("nd", lambda indices: np.array([indices] * 2)[..., None], {"batch_dims": 1}),
    "elements": ("elements", lambda indices: np.array([indices] * 2), {"axis": 1}),
    "rows": ("rows", np.array, {"axis": 1}),
    "planned rows": ("rows", planned, {"axis": 1}),
}


def scatter_entry(kind, spell, placement, destination):
    function = getattr(ms, f"scatter_{kind}")

    def call(indices, **options):
        data = DATA.copy()
        out = {"new": None, "out": -DATA, "in place": data}[destination]
        before = np.copy(out)
        try:
            result = function(data, spell(indices), UPDATES, out=out, **placement, **options)
        except Exception:
            np.testing.assert_array_equal(out, before)
            raise
        assert out is None or out is (result[0] if isinstance(result, tuple) else result)
        assert out is data or np.array_equal(data, DATA)
        return result

    return Entry(function, call, model_scatter, set(OPTIONS))


def gather_entry(kind, spell, placement):
    function = getattr(ms, f"gather_{kind}")

    def call(indices, **options):
        return function(DATA, spell(indices), **placement, **options)

    return Entry(function, call, model_gather, {"bounds", "wrap_negative", "check_promises"})


def propagate_entry(spell):
    def call(indices, **options):
        return ms.propagate(UPDATES.T.copy(), range(4), spell(indices), size=SIZE, **options).T

    accepted = set(OPTIONS) - {"include_self", "bounds", "return_arg"}
    return Entry(ms.propagate, call, model_propagate, accepted)


def softmax_entry(spell):
    def call(indices, **options):
        return ms.scatter_softmax(np.ones(4, np.float16), spell(indices), SIZE, **options)

    return Entry(ms.scatter_softmax, call, model_softmax, {"wrap_negative"})


ENTRIES = {
    **{
        f"scatter {name}, {destination}": scatter_entry(*spelling, destination)
        for name, spelling in SPELLINGS.items()
        for destination in ("new", "out", "in place")
    },
    **{f"gather {name}": gather_entry(*spelling) for name, spelling in SPELLINGS.items()},
    "propagate": propagate_entry(np.array),
    "planned propagate": propagate_entry(planned),
    "softmax": softmax_entry(np.array),
    "planned softmax": softmax_entry(planned),
}


def cases(seed):
    pairs = ((entry, bundle) for entry in ENTRIES for bundle in BUNDLES)
    return [(*pair, TARGETS[(turn + seed) % len(TARGETS)]) for turn, pair in enumerate(pairs)]


def differ(one, other):
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return not np.array_equal(one, other)
    if isinstance(one, tuple) and isinstance(other, tuple):
        return any(map(differ, one, other))
    return type(one) is not type(other)


@pytest.mark.parametrize(("name", "bundle", "target"), [c for s in seeds(1) for c in cases(s)])
def test_an_option_is_honoured_or_refused(name, bundle, target):
    entry = ENTRIES[name]
    options = {key: value for key, value in BUNDLES[bundle].items() if key in entry.accepted}
    for key in BUNDLES[bundle].keys() - entry.accepted:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{key}'"):
            entry.call(INDEX_LISTS["ascending"], target=target, **{key: BUNDLES[bundle][key]})

    with ms.record_kernels() as texts:
        for label, indices in INDEX_LISTS.items():
            expected = outcome(entry.model, indices, **options)
            actual = outcome(entry.call, indices, target=target, **options)
            if isinstance(expected, Exception) or isinstance(actual, Exception):
                assert isinstance(actual, type(expected)), f"{label}: {actual!r} for {expected!r}"
            else:
                assert_same_bits(actual, expected, label)

    defaults = inspect.signature(entry.function).parameters
    for key, value in options.items():
        if key in defaults and defaults[key].default == value:
            continue
        if (key, value) in HINTS:
            assert HINTS[key, value] in texts[-1]
            continue
        others = {other: options[other] for other in options.keys() - {key}}
        assert any(
            differ(
                outcome(entry.model, indices, **options), outcome(entry.model, indices, **others)
            )
            for indices in INDEX_LISTS.values()
        ), f"no list of indices would show that {key} is ignored"


def test_the_cases_cover_every_option_on_every_target():
    covered = {
        (option, target)
        for name, bundle, target in cases(0)
        for option in BUNDLES[bundle].keys() & ENTRIES[name].accepted
    }
    assert covered == {(option, target) for option in OPTIONS for target in TARGETS}
    functions = {entry.function for entry in ENTRIES.values()}
    assert {(ENTRIES[name].function, target) for name, _, target in cases(0)} >= {
        (function, target) for function in functions for target in TARGETS
    } - {
        (function, target) for function in (ms.gather_nd, ms.gather_elements) for target in TARGETS
    }
    keywords = {
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY
    }
    assert keywords <= {*OPTIONS, "batch_dims", "out", "target"}


@pytest.mark.parametrize("name", ENTRIES)
def test_an_unknown_option_or_target_is_refused(name):
    with pytest.raises(TypeError, match="'wrap'"):
        ENTRIES[name].call(INDEX_LISTS["ascending"], wrap=False)
    with pytest.raises(ValueError, match="'tpu'"):
        ENTRIES[name].call(INDEX_LISTS["ascending"], target="tpu")


def test_sources_obey_wrap_negative_beside_a_plan():
    with pytest.raises(IndexError, match="index -1 "):
        ms.propagate(np.ones(2), [-1], ms.plan([0], 1), wrap_negative=False)


@pytest.mark.parametrize("name", tf.__all__)
def test_tensorflows_policy_is_honoured(name):
    indices, updates = [[-1], [1]], [7, -7] if name.endswith("min") else [-7, 7]
    operands = (indices, updates, [2]) if name == "scatter_nd" else ([0, 0], indices, updates)
    result = getattr(tf, name)(*operands, bad_indices_policy="IGNORE")
    assert abs(result).tolist() == [0, 7]
    with pytest.raises(IndexError, match="index -1 "):
        getattr(tf, name)(*operands)
