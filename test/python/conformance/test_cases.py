"""The conformance cases, whose values come from a separate naive loop, on every target."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from differential import TARGETS, assert_same_bits

import mlir_scatter as ms

CASES = json.loads((Path(__file__).parents[2] / "data/cases/cases.json").read_text())
ERRORS = {"index": IndexError, "shape": ValueError, "dtype": TypeError}


def to_array(tensor):
    dtype = ml_dtypes.bfloat16 if tensor["dtype"] == "bfloat16" else tensor["dtype"]
    values = [float(value) if isinstance(value, str) else value for value in tensor["values"]]
    return np.array(values, dtype).reshape(tensor["shape"])


def check(case, target, in_place):
    data, indices, updates = (to_array(case[name]) for name in ("data", "indices", "updates"))
    options = {k: case[k] for k in ("axis", "reduction", "include_self", "bounds") if k in case}

    def run():
        out = data if in_place else None
        return getattr(ms, case["op"])(data, indices, updates, out=out, target=target, **options)

    if "error" in case:
        with pytest.raises(ERRORS[case["error"]]):
            run()
    else:
        assert_same_bits(run(), to_array(case["expected"]))
    assert_same_bits(data, to_array(case.get("expected" if in_place else "data", case["data"])))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, target):
    check(case, target, in_place=False)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_in_place(case):
    check(case, "cpu", in_place=True)
