"""Makes the calls that a release's calls.json lists."""

import re

import numpy as np
from differential import outcome


def make_call(function, arguments):
    """The error, or else each result and then each memref argument, as text that keeps the bits."""
    types = function.arguments
    arrays = [np.array(value, type_.dtype) for value, type_ in zip(arguments, types, strict=True)]
    results = outcome(function, *arrays)
    if isinstance(results, Exception):
        return [type(results).__name__]
    results = {0: [], 1: [results]}.get(len(function.results), results)
    buffers = [array for array, type_ in zip(arrays, types, strict=True) if type_.kind == "memref"]
    return [f"{array.dtype} {array.tolist()}" for array in map(np.asarray, [*results, *buffers])]


def only_function(text, name):
    """One function of a module, since a compile lowers them all and some take unranked tensors."""
    return re.search(rf"^( *)func\.func @{name}\(.*?^\1\}}$", text, re.M | re.S)[0]
