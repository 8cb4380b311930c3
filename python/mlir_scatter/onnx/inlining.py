"""Inlines a model's local functions, with what ONNX's own inliner leaves out.

That inliner drops the defaults of attributes, and skips a function of another opset.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from graphlib import TopologicalSorter

import onnx
from onnx import inliner

from .errors import ModelError, UnsupportedError
from .graphs import FunctionKey, all_nodes, callee_key, function_key
from .opsets import DEFAULT_DOMAINS, find_schema, imported_opset

_Functions = dict[FunctionKey, onnx.FunctionProto]


def _callees_first(model: onnx.ModelProto) -> _Functions:
    functions = {function_key(function): function for function in model.functions}
    calls = {key: [callee_key(node) for node in all_nodes(f)] for key, f in functions.items()}
    order = TopologicalSorter(calls).static_order()
    return {key: functions[key] for key in order if key in functions}


def _pass_defaults(model: onnx.ModelProto, functions: _Functions) -> None:
    """Spell out at each call the attributes that it leaves to their defaults."""
    required: dict[FunctionKey | None, set[str]] = {}
    callers: list[tuple[FunctionKey | None, onnx.GraphProto | onnx.FunctionProto]]
    callers = [*functions.items(), (None, model.graph)]
    for key, caller in callers:
        required[key] = set()
        for node in all_nodes(caller):
            if (callee := functions.get(callee_key(node))) is None:
                continue
            given = {attribute.name for attribute in node.attribute}
            node.attribute.extend(a for a in callee.attribute_proto if a.name not in given)
            needed = required[callee_key(node)] | {a.name for a in callee.attribute_proto}
            if missing := needed.difference(a.name for a in node.attribute):
                raise UnsupportedError(
                    f"a call of '{callee.name}' leaves out attribute '{min(missing)}', which is "
                    "handed on to a function that has a default for it"
                )
            required[key].update(
                a.ref_attr_name for a in node.attribute if a.ref_attr_name and a.name in needed
            )


def _adopt_opset(function: onnx.FunctionProto, opset: int) -> None:
    own = imported_opset(function) or opset
    for op in {node.op_type for node in all_nodes(function) if node.domain in DEFAULT_DOMAINS}:
        if own != opset and len({find_schema(op, n).since_version for n in (own, opset)}) > 1:
            raise UnsupportedError(
                f"the function '{function.name}' uses opset {own} and the model {opset}, "
                f"between which {op} changed"
            )
    for entry in function.opset_import:
        if entry.domain in DEFAULT_DOMAINS:
            entry.version = opset


def _called(model: onnx.ModelProto, functions: _Functions) -> set[FunctionKey]:
    called = set(map(callee_key, all_nodes(model.graph)))
    for key in reversed(functions):
        if key in called:
            called.update(map(callee_key, all_nodes(functions[key])))
    return called.intersection(functions)


def _prepared(original: onnx.ModelProto, chosen: Collection[FunctionKey]) -> onnx.ModelProto:
    opset = imported_opset(original)
    if all(not f.attribute_proto and imported_opset(f) == opset for f in original.functions):
        return original
    model = onnx.ModelProto()
    model.CopyFrom(original)
    functions = {key: f for key, f in _callees_first(model).items() if key in chosen}
    _pass_defaults(model, functions)
    opset = opset or max(imported_opset(function) or 1 for function in functions.values())
    for function in functions.values():
        _adopt_opset(function, opset)
    return model


def inline_functions(
    model: onnx.ModelProto, holding: Callable[[onnx.NodeProto], bool] | None = None
) -> onnx.ModelProto:
    """Inline every function, or those that come to hold a node that passes ``holding``."""
    functions = _callees_first(model)
    chosen = _called(model, functions) if functions else set()
    if holding:
        for key, function in functions.items():
            if not any(holding(node) or callee_key(node) in chosen for node in all_nodes(function)):
                chosen.discard(key)
    if not chosen:
        return model
    model = _prepared(model, chosen)
    try:
        if holding is None:
            return inliner.inline_local_functions(model)
        return inliner.inline_selected_functions(model, sorted({key[:2] for key in chosen}))
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"cannot inline the model's functions: {error}") from None
