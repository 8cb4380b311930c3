"""Writes what this checkout's build offers into a release's folder. README.md says when."""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path

import mlir_scatter as ms
from mlir_scatter._library import native

ROOT = Path(ms.__file__).parents[2]
sys.path.append(str(ROOT / "test/python"))

import offered  # noqa: E402
from stored_calls import make_call, only_function  # noqa: E402


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


def write_table(path, table):
    """JSON with a line for each entry of the second level."""

    def spell(entries):
        if isinstance(entries, list):
            return "[\n" + ",\n".join(f"  {json.dumps(entry)}" for entry in entries) + "]"
        lines = (f"  {json.dumps(key)}: {json.dumps(entry)}" for key, entry in entries.items())
        return "{\n" + ",\n".join(lines) + "}"

    parts = (f"{json.dumps(name)}: {spell(entries)}" for name, entries in table.items())
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


def record_modules(release):
    calls = json.loads((release / "calls.json").read_text())
    for name, (source, generic, bytecode) in offered.stored_modules(release).items():
        text = source.read_bytes()  # By way of standard input, so that no location has a path.
        generic.write_bytes(offered.scatter_opt("--mlir-print-op-generic", input=text))
        if not bytecode.exists():
            bytecode.write_bytes(offered.scatter_opt("--emit-bytecode", input=text))
        for call in calls[name]:
            function = ms.compile(only_function(text.decode(), call["function"]))
            call["results"] = make_call(function, call["arguments"])
    write_table(release / "calls.json", calls)


def missing_from_the_modules():
    """The ops, attributes and enum values of docs/ops.md and ScatterBase.td that nothing stores."""
    stored = "".join(path.read_text() for path in Path(__file__).parent.glob("*/*.generic.mlir"))
    present = set(re.findall(r"#scatter<\w+ (\w+)>", stored))
    for op, own in offered.properties(stored):
        present |= {op, *(f"{op} {attribute.split()[0]}" for attribute in own)}
    enums = (ROOT / "include/scatter/IR/ScatterBase.td").read_text()
    wanted = set(re.findall(r'EnumAttrCase<"\w+", \d+, "(\w+)">', enums))
    for section in (ROOT / "docs/ops.md").read_text().split("\n### `")[1:]:
        op = section.partition("`")[0]
        wanted |= {op, *(f"{op} {name}" for name in re.findall(r"<td><code>(\w+)<", section))}
    return sorted(wanted - present)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    release = parser.parse_args().folder.resolve()

    record_modules(release)
    kernels, _ = native.gpu.emit((release / "gpu.mlir").read_text(), "bitcode", "", "")
    (release / "gpu.bc").write_bytes(kernels)
    manifest = ms.gpu.emit((release / "gpu.mlir").read_text()).manifest
    (release / "gpu.json").write_text(f"{json.dumps(manifest)}\n")
    write_lines(release / "passes.txt", offered.passes())
    write_lines(release / "flags.txt", offered.flags())
    include = ROOT / "include"
    headers = [*include.rglob("*.h"), *include.rglob("*.td")]
    write_lines(release / "headers.txt", [path.relative_to(include) for path in headers])
    shutil.copy(ms.paths.runtime_header(), release)
    write_table(release / "python.json", offered.python_names())
    if missing := missing_from_the_modules():
        sys.exit(f"options.mlir lacks {', '.join(missing)}")


if __name__ == "__main__":
    main()
