"""Lists what the built product offers, in the form that a release's folder keeps."""

import ast
import contextlib
import importlib
import inspect
import io
import re
import subprocess
from pathlib import Path

import mlir_scatter as ms
from mlir_scatter import cli

MODULES = [
    "mlir_scatter",
    "mlir_scatter.aot",
    "mlir_scatter.gpu",
    "mlir_scatter.gpu.runner.manifest",
    "mlir_scatter.gradients",
    "mlir_scatter.graph",
    "mlir_scatter.onnx",
    "mlir_scatter.onnx.backend",
    "mlir_scatter.onnx.simplifier",
    "mlir_scatter.paths",
    "mlir_scatter.pyg",
    "mlir_scatter.tf",
    "mlir_scatter.torch",
    "mlir_scatter.torch_scatter",
    "mlir_scatter.torch_scatter.composite",
    "mlir_scatter.torch_scatter.utils",
    "mlir_scatter.views",
]
# The first release's ops are also the fixture of test/IR/round-trip.mlir.
FIRST_MODULE = Path(__file__).parents[1] / "IR/Inputs/version-1.mlir"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def scatter_opt(*arguments, **options):
    return run(ms.paths.scatter_opt(), "--mlir-print-local-scope", *arguments, **options)


def stored_modules(release):
    """The custom text, generic text and bytecode of each module, by its name."""
    sources = [release / "options.mlir", *[FIRST_MODULE] * (release.name == "0.1.0")]
    return {
        path.stem: (path, release / f"{path.stem}.generic.mlir", path.with_suffix(".mlirbc"))
        for path in sources
    }


def properties(generic_text):
    """The name of each of our ops in turn, with the attributes that it knows as its own."""
    ops = re.findall(r'"(scatter\.\w+)"\(.*?\)(?: <\{(.*?)\}>[ \n])?', generic_text)
    return [(op, set(re.split(r", (?=[a-zA-Z_]+(?: =|,|$))", own)) - {""}) for op, own in ops]


def passes():
    """Each pass and pipeline, alone and with each of its options."""
    listing = scatter_opt("--help").decode().partition("Compiler passes to run")[2]
    found = set()
    for name, options in re.findall(r"^ {6}--(\S*scatter\S*) .*\n((?: {8}.*\n)*)", listing, re.M):
        found |= {name, *(f"{name} {own}" for own in re.findall(r"^ +--([\w-]+)", options, re.M))}
    return found


def flags(*command):
    """Each command, alone and with each of its flags, and each flag with each of its choices."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        cli.main([*command, "--help"])
    found = set()
    for spellings in re.findall(r"^  (-\S.*?)(?:  |$)", printed.getvalue(), re.M):
        for flag, choices in re.findall(r"(?:^|, )(-[\w-]+)(?: \{(.*?)\})?", spellings):
            found |= {flag, *(f"{flag} {choice}" for choice in choices.split(",") if choice)}
    if command:
        return {*command, *(f"{command[0]} {flag}" for flag in found)}
    return found.union(*map(flags, re.findall(r"^ {4}([a-z][\w-]*)", printed.getvalue(), re.M)))


def spell_signature(value):
    """Its parameters as a lambda lists them, with `Ellipsis` for a default that is no literal."""
    parameters = []
    for parameter in inspect.signature(value).parameters.values():
        default = parameter.default
        if default is not parameter.empty:
            try:
                ast.literal_eval(repr(default))
            except (ValueError, SyntaxError):
                default = ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))[1:-1]


def _is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("mlir_scatter")


def _public_names(module):
    if hasattr(module, "__all__"):
        return module.__all__
    tree = ast.parse(inspect.getsource(module))
    imported = {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    return [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and name not in imported and not inspect.ismodule(value)
    ]


def members(cls):
    """What an instance has from our own classes, the fields that only annotations name included."""
    owners = [base for base in cls.__mro__ if _is_ours(base)]
    names = {name for base in owners for name in (*vars(base), *inspect.get_annotations(base))}
    return {name for name in names if name[0] != "_" or name == "__call__"}


def _describe(value):
    entry = {}
    if not _is_ours(value) or not callable(value):
        return entry
    with contextlib.suppress(ValueError):  # An exception class may have no signature.
        entry["signature"] = spell_signature(value)
    if inspect.isclass(value):
        entry["members"] = {
            name: _describe(getattr(value, name, None)) for name in sorted(members(value))
        }
        if issubclass(value, Exception):
            entry["bases"] = [base.__name__ for base in value.__mro__[1:-3]]
        if issubclass(value, tuple):
            entry["fields"] = value._fields
    return entry


def python_names():
    modules = map(importlib.import_module, MODULES)
    return {
        module.__name__: {name: _describe(getattr(module, name)) for name in _public_names(module)}
        for module in modules
    }
