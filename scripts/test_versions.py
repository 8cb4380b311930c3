#!/usr/bin/env python3
"""Run the core tests on the oldest or the newest dependencies that pyproject.toml allows.

Each choice has an environment of its own under build-versions/, which uses the checkout's built
extension. Any further arguments go to pytest in place of the usual tests.
"""

import argparse
import re
import subprocess
import sys
import tomllib
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = ("onnxruntime", "torch")
TESTS = [
    "test/python/core",
    "test/python/conformance",
    "test/python/views",
    "test/python/graph",
    "test/python/frameworks/test_torch.py",
    "test/python/frameworks/test_torch_ops.py",
    "test/python/frameworks/test_torch_scatter.py",
    "test/python/importer/test_bad_models.py",
    "test/python/importer/test_beliefs.py",
    "test/python/importer/test_command_line.py",
    "test/python/importer/test_exported_models.py",
    "test/python/importer/test_simplify.py",
]


def read_floors() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *(project["optional-dependencies"][e] for e in EXTRAS)]
    bounds = (re.match(r"([\w-]+)>=([\d.]+)", line) for group in groups for line in group)
    return {bound[1]: bound[2] for bound in bounds if bound}


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", choices=("oldest", "newest"))
    arguments, tests = parser.parse_known_args()

    folder = ROOT / "build-versions" / arguments.versions
    python = folder / "bin/python"
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=True)
    floors = read_floors()
    wanted = [f"{name}=={floor}" for name, floor in floors.items()]
    if arguments.versions == "newest":
        wanted = ["--upgrade", *floors]
    install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*install, "--no-compile", "pytest", "pytest-xdist", *wanted)
    link = ["-Cwheel.cmake=false", "-Cwheel.py-api=py3", "-Ceditable.mode=inplace", "--editable"]
    run(*install, *link, f".[{','.join(EXTRAS)}]")

    installed = metadata.distributions(path=list(map(str, folder.glob("lib/*/site-packages"))))
    versions = sorted(f"{each.name} {each.version}" for each in installed if each.name in floors)
    print(f"Testing with {', '.join(versions)}", flush=True)
    run(python, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "8", *(tests or TESTS))


if __name__ == "__main__":
    main()
