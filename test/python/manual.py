"""Runs the examples of a page of the manual.

A page runs from top to bottom in a folder of its own, with links to the checkout's `test`,
`examples` and `build`. `python` and `pycon` blocks share one namespace, `sh` blocks go to bash, and
`mlir` blocks must verify. Comments on the lines before a block change that:

    <!-- file: NAME -->     saves the block under that name; a script is then not run
    <!-- needs: MODULE -->  runs the block only where the module is installed
    <!-- peers -->          runs it only in `make test-flows`, which has IREE and torch-mlir
    <!-- skip: REASON -->   does not run it
    <!-- output -->         the block's lines, in which ... is a wildcard, must appear in order in
                            what the previous block printed
"""

import contextlib
import doctest
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import mlir_scatter as ms

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"(?P<comments>(?:^ *<!--.*-->\n)*)^ *```(?P<language>\w*)\n(?P<text>(?s:.*?))^ *```$",
    re.MULTILINE,
)


# Results, the loops of a generic, and the arguments of regions.
DEFINITION = re.compile(
    r"^[^=\n]*=(?=\s*\"?\w+\.)|(?<!to )\([%\w, ]*\) (?:to|into)|\w\(%\w+\) \{$|\^bb0.*",
    re.MULTILINE,
)


def verify_mlir(text):
    """Verifies a module, or a fragment whose free values become a function's arguments."""
    if re.search(r"^(func\.func|module|\"builtin\.module\")", text, re.MULTILINE):
        ms.run_passes(text, "cse")
        return
    free = {}
    while True:
        arguments = ", ".join(f"{name}: {type_}" for name, type_ in free.items())
        try:
            ms.run_passes(f"func.func @fragment({arguments}) {{\n{text}\nreturn\n}}", "cse")
            return
        except (ValueError, TypeError) as error:
            # The parser names the type that a value needs once the value has another.
            wrong = re.search(
                r"value '(%\w+)' expects different type.*?'(.+?)' vs 'none'", str(error)
            )
            defined = " ".join(DEFINITION.findall(text))
            unknown = set(re.findall(r"%\w+", text)) - set(re.findall(r"%\w+", defined)) - set(free)
            if not wrong and not unknown:
                raise
            free |= {wrong[1]: wrong[2]} if wrong else dict.fromkeys(sorted(unknown), "none")


def run_block(language, text, namespace, where):
    """Returns what the block prints."""
    if language in ("sh", "bash"):
        command = ["bash", "-eo", "pipefail", "-c", text]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout
    printed = io.StringIO()
    if language == "python":
        with contextlib.redirect_stdout(printed):
            exec(compile(text, where, "exec"), namespace)
    elif language == "pycon":
        session = doctest.DocTestParser().get_doctest(text, namespace, where, None, 0)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
        results = doctest.DocTestRunner(optionflags=flags).run(session, None, printed.write, False)
        assert not results.failed, printed.getvalue()
        namespace.update(session.globs)
    elif language == "mlir":
        verify_mlir(text)
    return printed.getvalue()


def assert_printed(expected, printed):
    remaining = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in expected.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        assert any(re.search(pattern, actual) for actual in remaining), f"{line!r} in:\n{printed}"


def enter_scratch_folder(tmp_path, monkeypatch):
    for name in ("test", "examples", "build"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)

    tools = tmp_path / ".bin"
    tools.mkdir()
    (tools / "mlir-scatter").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -m mlir_scatter "$@"\n'
    )
    (tools / "mlir-scatter").chmod(0o755)
    folders = [tools, Path(sys.executable).parent, ROOT / "build/bin"]
    if mlir_opt := shutil.which("mlir-opt-22"):
        folders.append(Path(mlir_opt).resolve().parent)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(ms.__file__).parents[1]))


def run_page(page, with_peers=False):
    source = page.read_text()
    namespace, printed = {"__name__": "__main__"}, None
    for block in BLOCK.finditer(source):
        marks = dict(re.findall(r"<!-- *(\w+):? *(.*?) *-->", block["comments"]))
        language, text = block["language"], textwrap.dedent(block["text"])
        line = source.count("\n", 0, block.start("text"))
        modules = marks.get("needs", "").replace(",", " ").split()
        if "file" in marks:
            Path(marks["file"]).write_text(text)
        is_skipped = "skip" in marks or ("peers" in marks and not with_peers)
        if is_skipped or not all(map(importlib.util.find_spec, modules)):
            printed = None
            continue
        try:
            if "output" in marks:
                if printed is not None:
                    assert_printed(text, printed)
            elif "file" not in marks or language == "mlir":
                printed = run_block(language, text, namespace, f"{page.name}:{line}")
        except Exception as error:
            error.add_note(f"in the example at {page}:{line}")
            raise
