"""What each release wrote still opens and runs, and what it offered is still there."""

import importlib
import inspect
import json
import re
from pathlib import Path

import numpy as np
import offered
import pytest
from differential import assert_same_bits
from gpu.simulated_device import SimulatedDevice
from offered import run, scatter_opt
from stored_calls import make_call, only_function

import mlir_scatter as ms
from mlir_scatter._library import native
from mlir_scatter.gpu.runner import manifest

BUILD = Path(__file__).parents[2] / "build"
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/calls.json"))
Parameter = inspect.Parameter


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def lines(path):
    return set(path.read_text().splitlines())


def test_text_and_bytecode_give_the_same_ops_and_round_trip(release):
    for source, generic, bytecode in offered.stored_modules(release).values():
        text = scatter_opt(source)
        assert scatter_opt(generic) == text
        assert scatter_opt(bytecode) == text
        for form in ([], ["--mlir-print-op-generic"], ["--emit-bytecode"]):
            assert scatter_opt(input=scatter_opt(*form, input=text)) == text


def test_each_op_still_knows_its_attributes(release):
    """One that an op has forgotten would still parse, and be ignored."""
    for source, generic, _ in offered.stored_modules(release).values():
        today = offered.properties(scatter_opt(source, "--mlir-print-op-generic").decode())
        for then, now in zip(offered.properties(generic.read_text()), today, strict=True):
            assert then[0] == now[0]
            assert then[1] <= now[1]


def test_stored_bytecode_gives_the_same_values(release):
    modules = offered.stored_modules(release)
    for name, calls in json.loads((release / "calls.json").read_text()).items():
        text = scatter_opt(modules[name][2]).decode()
        for call in calls:
            function = ms.compile(only_function(text, call["function"]))
            assert make_call(function, call["arguments"]) == call["results"], call["function"]


class StoredKernels(SimulatedDevice):
    def __init__(self, bitcode):
        super().__init__(text=None)
        self.bitcode = bitcode

    def launch(self, kernel, grid, block, words):
        native.gpu.Simulator(0, False).launch(self.bitcode, kernel, [*grid, *block, *words])


def test_the_gpu_manifest_runs(release):
    def call(*arrays):
        device = StoredKernels((release / "gpu.bc").read_bytes())
        arguments = [manifest.Array.contiguous(array.ctypes.data, array.shape) for array in arrays]
        [result] = manifest.run(json.loads((release / "gpu.json").read_text()), device, arguments)
        return device.buffers[result.address].view(np.float32)

    rng = np.random.default_rng(0)
    reference = ms.compile((release / "gpu.mlir").read_text(), target="reference")
    for places, count in [(5, 9), (300, 1500)]:
        data, updates = (rng.standard_normal(size, np.float32) for size in (places, count))
        indices = rng.integers(places, size=count)
        assert_same_bits(call(data, indices, updates), reference(data, indices, updates))
    indices[7] = 300
    with pytest.raises(IndexError, match=r"index 300 at position \[7\]"):
        call(data, indices, updates)


def parameters_of(spelling):
    return list(inspect.signature(eval(f"lambda {spelling}: None")).parameters.values())


def broken_calls(old_spelling, new_spelling):
    """Why a call that the old signature took would now fail, or mean something else."""
    old, new = parameters_of(old_spelling), parameters_of(new_spelling)
    by_position = [each for each in new if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    keywords = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    by_name = {each.name: each for each in new if each.kind in keywords}
    rest = {each.kind: each for each in new if each.kind not in keywords and each.kind}
    given = []
    for position, then in enumerate(old):
        if then.kind in keywords:
            now = by_name.get(then.name)
        elif then.kind == Parameter.POSITIONAL_ONLY:
            now = by_position[position] if position < len(by_position) else None
        else:
            now = rest.get(then.kind)
        given.append(now)
        if now is None:
            yield f"{then} is gone"
        elif then.kind == Parameter.POSITIONAL_OR_KEYWORD and now not in by_position[position:][:1]:
            yield f"{then.name} has moved"
        elif then.default is not then.empty and repr(now.default) != repr(then.default):
            yield f"{then} is now {now}"
    for now in new:
        if now not in given and now not in rest.values() and now.default is now.empty:
            yield f"{now} is new, and has no default"


@pytest.mark.parametrize(
    ("new", "reasons"),
    [
        ("a, b=1, d=0, *, c=2, e=0, **more", []),
        ("a=0, b=1, c=2, *rest, **more", []),
        ("a, b=1, *, c=2", ["**more is gone"]),
        ("a, /, b=1, *, c=2, **more", ["a is gone", "a is new, and has no default"]),
        ("a, *, b=1, c=2, **more", ["b has moved"]),
        ("a, d=0, b=1, *, c=2, **more", ["b has moved"]),
        ("a, b, *, c=3, **more", ["b=1 is now b", "c=2 is now c=3"]),
        ("a, b=1, *, c=2, d, **more", ["d is new, and has no default"]),
    ],
)
def test_a_change_of_signature_is_told_from_an_addition(new, reasons):
    assert list(broken_calls("a, b=1, *, c=2, **more", new)) == reasons


def broken_promises(owner, promised):
    for name, entry in promised.items():
        if not hasattr(owner, name):
            if not inspect.isclass(owner) or name not in offered.members(owner):
                yield f"{name} is gone"
            continue
        value, reasons = getattr(owner, name), []
        if "signature" in entry:
            reasons += broken_calls(entry["signature"], offered.spell_signature(value))
        if "fields" in entry and list(value._fields) != entry["fields"]:
            reasons.append(f"it no longer unpacks as {entry['fields']}")
        for base in entry.get("bases", []):
            if base not in [each.__name__ for each in value.__mro__]:
                reasons.append(f"it is no longer a {base}")
        reasons += broken_promises(value, entry.get("members", {}))
        yield from (f"{name}: {reason}" for reason in reasons)


@pytest.mark.parametrize("module", offered.MODULES)
def test_python_accepts_every_call(release, module):
    if re.search("torch|pyg", module):
        pytest.importorskip("torch_geometric" if "pyg" in module else "torch")
    promised = json.loads((release / "python.json").read_text())
    assert set(promised) <= set(offered.MODULES)
    assert list(broken_promises(importlib.import_module(module), promised.get(module, {}))) == []


def test_passes_and_pipelines_keep_their_options(release):
    assert lines(release / "passes.txt") - offered.passes() == set()


def test_commands_keep_their_flags(release):
    assert lines(release / "flags.txt") - offered.flags() == set()


def test_headers_are_installed_and_compile(release, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    names = sorted(lines(release / "headers.txt"))
    assert [name for name in names if not (tmp_path / "include" / name).exists()] == []

    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
    folders = [tmp_path, *(Path(cache[name]).parents[2] for name in ("MLIR_DIR", "LLVM_DIR"))]
    options = ["-std=c++17", "-fsyntax-only", *(f"-I{folder}/include" for folder in folders)]
    source = "".join(f'#include "{name}"\n' for name in names if name.endswith(".h"))
    run(cache["CMAKE_CXX_COMPILER"], *options, "-xc++", "-", input=source.encode())


def test_a_c_program_links_and_runs(release, tmp_path):
    libraries = [ms.paths.runtime_library(), "-lm", "-lpthread"]
    run("cc", "-std=c99", release / "runtime.c", *libraries, "-o", tmp_path / "program")
    run(tmp_path / "program")
