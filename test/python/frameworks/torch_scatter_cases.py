"""Seeded calls of torch_scatter's API, for our module and the real package alike.

Run as a script where the real package is installed, it records what that gives:

    python test/python/frameworks/torch_scatter_cases.py
"""

import inspect
import zlib
from pathlib import Path

import numpy as np
import torch

RECORD = Path(__file__).parents[2] / "data" / "torch_scatter.npz"
CASES = {}


def add_case(function, label, shape, make_index, out=None, dtype=torch.float64, **options):
    """`out` is the shape of an initial destination. The option `grad=False` skips gradients."""

    def run(module):
        random = np.random.RandomState(zlib.crc32(f"{function} {label}".encode()))

        def values(size):
            # Few distinct values, so that ties are common. The package's product gradient is
            # wrong at zeros, so there are none.
            drawn = torch.from_numpy(random.choice([-3, -2, -1, 1, 2, 3, 5], size))
            return (drawn / 4 if dtype.is_floating_point else drawn).to(dtype)

        keywords = dict(options)
        wants_gradient = keywords.pop("grad", dtype == torch.float64 and out is None)
        src = values(shape)
        if "masked" in label:
            src[: len(src) // 2] = -torch.inf
        src.requires_grad_(wants_gradient)
        index = torch.from_numpy(make_index(random)).long()
        if out is not None:
            keywords["out"] = values(out)
        result = getattr(module, function)(src, index, **keywords)
        results = (
            {"value": result[0], "arg": result[1]} if type(result) is tuple else {"value": result}
        )
        if out is not None:
            results["out"] = keywords["out"]
            if function == "scatter_logsumexp":
                # Release 2.1.2 loses what an empty group held, which the package has since fixed.
                result[torch.bincount(index, minlength=out[0]) == 0] = 0
            if function.endswith("_coo"):
                results.pop("arg", None)  # The package's is stale wherever `out` wins.
        if wants_gradient:
            (results["grad"],) = torch.autograd.grad(
                results["value"], src, values(results["value"].shape)
            )
        return {key: tensor.detach().numpy() for key, tensor in results.items()}

    CASES[f"{function}-{label}"] = run


def groups(*shape):
    """Indices in [0, 5) that leave group 1 empty."""
    return lambda random: random.choice([0, 2, 3, 4], shape)


def runs(*shape):
    return lambda random: np.sort(groups(*shape)(random))


def fixed(*values):
    return lambda random: np.array(values)


for name in ("sum", "mul", "mean", "min", "max", "softmax", "log_softmax", "logsumexp", "std"):
    name = f"scatter_{name}"
    add_case(name, "rows", (12, 3), groups(12), dim=0)
    add_case(name, "sized", (9, 4), groups(9), dim=-2, dim_size=7)
    add_case(name, "elements", (3, 12), groups(3, 12), dim_size=5)
    if "softmax" not in name:
        add_case(name, "out", (12, 3), groups(12), dim=0, out=(6, 3))
for name in ("scatter_sum", "scatter_mean", "scatter_max", "scatter_softmax", "scatter_std"):
    add_case(name, "middle", (2, 9, 3), groups(9), dim=1)
    add_case(name, "batched", (2, 9, 3), groups(2, 9), dim=1)
for name in ("scatter_sum", "scatter_mul", "scatter_mean", "scatter_min"):
    add_case(name, "empty", (0, 3), groups(0), dim=0, grad=False)
    add_case(name, "empty-sized", (0, 3), groups(0), dim=0, dim_size=2, grad=False)
    add_case(name, "integers", (12, 3), groups(12), dim=0, dtype=torch.int64)
for name in ("scatter_max", "scatter_logsumexp"):
    add_case(name, "masked", (12, 3), runs(12), dim=0, grad=False)
for reduce in ("add", "mul", "mean", "min", "max"):
    add_case("scatter", reduce, (12, 3), groups(12), dim=0, reduce=reduce)
add_case("scatter", "max-no-gradient", (12, 3), groups(12), dim=0, reduce="max", grad=False)
add_case("scatter_add", "vector", (12,), groups(12))
add_case("scatter_std", "biased", (12, 3), groups(12), dim=0, unbiased=False)
add_case("scatter_sum", "half", (20000,), fixed(*[0] * 20000), dtype=torch.float16)

POINTERS = fixed(0, 4, 4, 5, 12)
for name in ("sum", "add", "mean", "min", "max"):
    add_case(f"segment_{name}_coo", "rows", (12, 3), runs(12))
    add_case(f"segment_{name}_coo", "batched", (2, 9, 3), runs(2, 9), dim_size=6)
    # The package reads `out` at row 0 for the first run, whatever its index.
    add_case(f"segment_{name}_coo", "out", (5, 3), fixed(0, 0, 2, 2, 2), out=(4, 3))
    add_case(f"segment_{name}_csr", "rows", (12, 3), POINTERS)
    add_case(f"segment_{name}_csr", "batched", (2, 9, 3), fixed([0, 2, 2, 9], [0, 5, 8, 9]))
    add_case(f"segment_{name}_csr", "out", (12, 3), POINTERS, out=(4, 3))
    add_case(f"segment_{name}_csr", "partial", (12, 3), fixed(2, 4, 9), grad=False)
    add_case("segment_coo", name, (12, 3), runs(12), reduce=name)
    add_case("segment_csr", name, (12, 3), POINTERS, reduce=name)
add_case("segment_sum_coo", "shared", (2, 9, 3), runs(1, 9), grad=False)
add_case("segment_sum_csr", "shared", (2, 9, 3), fixed([0, 2, 2, 9]), grad=False)
add_case("segment_sum_csr", "empty", (0, 3), fixed(), grad=False)
add_case("segment_mean_coo", "integers", (12, 3), runs(12), dtype=torch.int64)
add_case("segment_mean_csr", "integers", (12, 3), POINTERS, dtype=torch.int64)
add_case("gather_coo", "rows", (5, 3), runs(12))
add_case("gather_coo", "batched", (2, 5, 3), runs(2, 9))
add_case("gather_coo", "out", (5, 3), runs(12), out=(12, 3))
add_case("gather_csr", "rows", (4, 3), POINTERS)
add_case("gather_csr", "batched", (2, 3, 3), fixed([0, 2, 2, 9], [0, 5, 8, 9]))
add_case("gather_csr", "out", (2, 3), fixed(2, 4, 9), out=(12, 3))
add_case("gather_csr", "empty", (0, 3), fixed(), grad=False)


def signatures(module):
    """Each public function with its parameters and their defaults."""
    functions = {name: getattr(module, name, None) for name in sorted(module.__all__)}
    return [
        f"{name}({[(p.name, p.default) for p in inspect.signature(function).parameters.values()]})"
        for name, function in functions.items()
        if inspect.isfunction(function)
    ]


if __name__ == "__main__":
    import torch_scatter

    arrays = {"signatures": np.array(signatures(torch_scatter))}
    for case, run in CASES.items():
        arrays |= {f"{case}:{key}": array for key, array in run(torch_scatter).items()}
    np.savez_compressed(RECORD, **arrays)
    print(f"recorded torch_scatter {torch_scatter.__version__} on torch {torch.__version__}")
