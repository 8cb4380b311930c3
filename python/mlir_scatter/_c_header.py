"""Writes the C header that calls an object file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from . import paths
from ._arrays import ArrayType

_FLOAT_TYPES = {
    "float16": "uint16_t",
    "bfloat16": "uint16_t",
    "float32": "float",
    "float64": "double",
    "complex64": "float",
    "complex128": "double",
}

_HEADER = """\
/* Written by mlir-scatter. Link the object file with libScatterRuntime.a, {libraries}. */
#ifndef SCATTER_MODEL_{name}_H
#define SCATTER_MODEL_{name}_H

#include <string.h>

{runtime}
#ifdef __cplusplus
extern "C" {{
#endif

/* Arrays are row-major. A bool is a byte, which is true unless it is 0; a complex number is two
 * floats; f16, bf16, float8 and 4-bit values are their bits, at least a byte for each. A result
 * may point into an argument or a constant. */
typedef struct {name}_results {{
{fields}
  void *allocations[{num_allocations}];
}} {name}_results;

void {name}_entry(const int64_t *arguments, int64_t *results);

static inline void {name}_check_and_enter(const int64_t *arguments, int64_t *results) {{
{checks}
  {name}_entry(arguments, results);
}}

/* Returns a scatter_status. On SCATTER_OK, pass the results to {name}_free when you are done with
 * them. Otherwise there are none, and scatter_rt_last_error() says why. An array that is written
 * must not overlap a const one. {about_host} */
static inline int32_t {name}_run_on(
    {host_type} *host,
{parameters}
    {name}_results *results) {{
  int64_t in[{num_argument_words}] = {{0}};
  int64_t out[{num_result_words}] = {{0}};
  const int32_t buffers[] = {{{buffers}}};
  int32_t status;
  memset(results, 0, sizeof(*results));
{pack}
  status = {invoke}(host, {name}_check_and_enter, in, out, buffers, {num_buffers});
  if (status != SCATTER_OK)
    return status;
{unpack}
  return SCATTER_OK;
}}

{run}static inline void {name}_free({owner}{name}_results *results) {{
  int i;
  for (i = 0; i < {num_allocations}; ++i)
    {free}results->allocations[i]);
  memset(results, 0, sizeof(*results));
}}

#ifdef __cplusplus
}} /* extern "C" */
#endif

#endif /* SCATTER_MODEL_{name}_H */
"""

_RUN = """\
static inline int32_t {name}_run(
{parameters}
    {name}_results *results) {{
  return {name}_run_on(NULL, {names}results);
}}

"""
_ON_CPU = {
    "libraries": "-lm and -lpthread",
    "about_host": "A null host is the default one.",
    "host_type": "const scatter_host",
    "invoke": "scatter_rt_invoke_on",
    "owner": "",
    "free": "scatter_rt_free(",
}
_ON_GPU = {
    "libraries": "-ldl, -lm and -lpthread",
    "about_host": "Arrays are device memory, in the order of the host's stream.",
    "host_type": "scatter_cuda",
    "invoke": "scatter_cuda_invoke",
    "owner": "scatter_cuda *host, ",
    "free": "scatter_cuda_free(host, ",
}


def identifier(text: str) -> str:
    """Keep what C allows in a name, so that a user's text never becomes code."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")


class _Value(NamedTuple):
    """An argument or a result. An array's words are its allocation, address and offset, then its
    sizes, then its strides."""

    name: str
    type: ArrayType
    word: int

    @property
    def c_type(self) -> str:
        name = self.type.dtype.name
        if self.type.dtype.itemsize == 1 and name != "int8":
            return "uint8_t"
        return _FLOAT_TYPES.get(name, f"{name}_t")

    @property
    def comment(self) -> str:
        return f"/* {self.type.element if self.type.kind == 'scalar' else self.type.tensor} */"

    def size(self, d: int) -> int:
        return self.word + 3 + d

    def stride(self, d: int) -> int:
        return self.size(d) + self.type.rank


def _lay_out(prefix: str, types: Sequence[ArrayType]) -> tuple[list[_Value], int]:
    names = [f"{prefix}_{identifier(array.name) or i}" for i, array in enumerate(types)]
    if len({*names, *(f"{name}_sizes" for name in names)}) < 2 * len(names):
        names = [f"{prefix}{i}_{identifier(array.name)}" for i, array in enumerate(types)]
    values, word = [], 0
    for name, array in zip(names, types, strict=True):
        if array.strides:
            raise ValueError(f"a C header takes contiguous arrays only, but got {array.memref}")
        values.append(_Value(name, array, word))
        word += -(-array.dtype.itemsize // 8) if array.kind == "scalar" else 3 + 2 * array.rank
    return values, max(word, 1)


def _parameter(value: _Value) -> str:
    const = "" if value.type.kind == "memref" else "const "
    sizes = f" const int64_t {value.name}_sizes[{value.type.rank}]," if value.type.rank else ""
    return f"    {const}{value.c_type} *{value.name},{sizes} {value.comment}"


def _checks(value: _Value) -> list[str]:
    shape = value.type.shape
    if not shape:
        return []
    sizes = [f"arguments[{value.size(d)}]" for d in range(len(shape))]
    wrong = [
        f"{size} < 0" if n is None else f"{size} != {n}"
        for size, n in zip(sizes, shape, strict=True)
    ]
    expected = ", ".join("?" if n is None else str(n) for n in shape)
    actual = ", ".join("{}" for _ in shape)
    return [
        f"  if ({' || '.join(wrong)})",
        "    scatter_rt_raise(SCATTER_SHAPE_ERROR,",
        f"        \"expected '{value.name}' of shape [{expected}], but got [{actual}]\",",
        f"        {', '.join(sizes)});",
    ]


def _pack(value: _Value) -> list[str]:
    if value.type.kind == "scalar":
        return [f"  memcpy(&in[{value.word}], {value.name}, {value.type.dtype.itemsize});"]
    lines = [f"  in[{value.word}] = in[{value.word + 1}] = (int64_t)(intptr_t){value.name};"]
    stride = "1"
    for d in reversed(range(value.type.rank)):
        lines.append(f"  in[{value.size(d)}] = {value.name}_sizes[{d}];")
        lines.append(f"  in[{value.stride(d)}] = {stride};")
        stride = f"in[{value.stride(d)}] * in[{value.size(d)}]"
    return lines


def _field(value: _Value) -> str:
    if value.type.kind == "scalar":
        pair = "[2]" if value.type.dtype.kind == "c" else ""
        return f"  {value.c_type} {value.name}{pair}; {value.comment}"
    sizes = f" int64_t sizes[{value.type.rank}];" if value.type.rank else ""
    return f"  struct {{ {value.c_type} *data;{sizes} }} {value.name}; {value.comment}"


def _unpack(value: _Value, position: int) -> list[str]:
    field, word, width = f"results->{value.name}", value.word, value.type.dtype.itemsize
    if value.type.kind == "scalar":
        return [f"  memcpy(&{field}, &out[{word}], {width});"]
    address = f"out[{word + 1}] + {width} * out[{word + 2}]"
    return [
        f"  results->allocations[{position}] = (void *)(intptr_t)out[{word}];",
        f"  {field}.data = ({value.c_type} *)(intptr_t)({address});",
        *(f"  {field}.sizes[{d}] = out[{value.size(d)}];" for d in range(value.type.rank)),
    ]


def write_header(
    name: str, arguments: Sequence[ArrayType], results: Sequence[ArrayType], on_gpu: bool = False
) -> str:
    """The header for an object that exports ``<name>_entry``. It includes no file of ours."""
    inputs, num_argument_words = _lay_out("in", arguments)
    outputs, num_result_words = _lay_out("out", results)
    buffers = [str(value.word) for value in outputs if value.type.kind != "scalar"]
    runtime = paths.runtime_header().read_text()
    if on_gpu:
        runtime += re.sub(r'#include ".*', "", paths.cuda_header().read_text())
    parameters = "\n".join(map(_parameter, inputs))
    names = "".join(f"{x.name}, " + (f"{x.name}_sizes, " if x.type.rank else "") for x in inputs)
    return _HEADER.format(
        **(_ON_GPU if on_gpu else _ON_CPU),
        name=name,
        runtime=runtime,
        run="" if on_gpu else _RUN.format(name=name, parameters=parameters, names=names),
        fields="\n".join(map(_field, outputs)),
        num_allocations=max(len(outputs), 1),
        checks="\n".join(line for value in inputs for line in _checks(value)),
        parameters=parameters,
        num_argument_words=num_argument_words,
        num_result_words=num_result_words,
        buffers=", ".join(buffers) or "0",
        num_buffers=len(buffers),
        pack="\n".join(line for value in inputs for line in _pack(value)),
        unpack="\n".join(line for i, value in enumerate(outputs) for line in _unpack(value, i)),
    )
