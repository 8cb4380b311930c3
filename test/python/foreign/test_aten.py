"""Writes aten ops as torch-mlir prints them, and compares the converted op with eager torch."""

import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms

torch = pytest.importorskip("torch")

X = torch.arange(1.0, 21).reshape(4, 5)
GRID = torch.tensor([[1, 1, 0], [3, 2, 3]])
LIST = torch.tensor([2, 0, 2])
CUBE = torch.arange(480.0).reshape(4, 5, 4, 6)
CALLS = [
    ("scatter.src", X, 1, GRID, -X),
    ("scatter.value", X, -1, GRID, 0.5),
    ("scatter.reduce", X, 0, GRID, X, "multiply"),
    ("scatter_add", X, 0, GRID, X),
    ("scatter_reduce.two", X, 1, GRID, X, "mean", False),
    ("index_add", X, 1, LIST, X[:, :3], 1),
    ("index_copy", X, 0, LIST[:2], -X[:2]),
    ("index_put", X, [None, LIST - 1], X[:, :1], True),
    ("index_put", X, [GRID], X[0], True),
    ("index_put.hacked_twin", X, [LIST, -LIST], torch.tensor(0.0), False),
    ("gather", X, 1, GRID, False),
    ("index_select", X, 1, torch.tensor(3)),
    ("embedding", X, GRID, -1, False, False),
    ("index.Tensor", X, [None, GRID]),
    ("index.Tensor_hacked_twin", X, [GRID, -GRID]),
    ("index.Tensor", X, [GRID[:, :1], LIST.int()]),
    ("index.Tensor", CUBE, [None, GRID, LIST]),
    ("index.Tensor", CUBE, [None, LIST, None, GRID[:1]]),
    ("_unsafe_index.Tensor", CUBE, [LIST, None, torch.tensor(1)]),
    ("_index_put_impl", X, [GRID[:, :1], -LIST], X[:1, :3], True, False),
    ("index_put", CUBE, [None, GRID, LIST], CUBE[:, :2, :1], True),
    ("index_put", CUBE, [LIST, None, LIST[:1]], CUBE[:1, :, 0], True),
    ("index_put", X, [None, GRID], X[:, :2, None], True),
    ("index_reduce", X, 0, LIST, -X[:3], "amax", False),
]


def vtensor(tensor, dynamic):
    element = "f32" if tensor.is_floating_point() else f"si{tensor.element_size() * 8}"
    sizes = ["?" if dynamic else str(size) for size in tensor.shape]
    return f"!torch.vtensor<[{','.join(sizes)}],{element}>"


class Function:
    def __init__(self, dynamic):
        self.dynamic = dynamic
        self.arguments, self.arrays, self.lines = [], [], []

    def op(self, name, operands, result, attributes=""):
        values = [self.value(operand) for operand in operands]
        names, types = (", ".join(value[part] for value in values) for part in (0, 1))
        ssa = f"%{len(self.lines)}"
        self.lines.append(f'{ssa} = "torch.{name}"({names}) {attributes} : ({types}) -> {result}')
        return ssa, result

    def value(self, operand):
        if isinstance(operand, torch.Tensor):
            ssa = f"%arg{len(self.arrays)}"
            self.arguments.append(f"{ssa}: {vtensor(operand, self.dynamic)}")
            self.arrays.append(operand.numpy())
            return ssa, vtensor(operand, self.dynamic)
        if isinstance(operand, list):
            return self.op("prim.ListConstruct", operand, "!torch.list<optional<vtensor>>")
        if operand is None:
            return self.op("constant.none", [], "!torch.none")
        kind = type(operand).__name__
        literal = f'"{operand}"' if kind == "str" else str(operand).lower()
        return self.op(f"constant.{kind}", [], f"!torch.{kind}", f"<{{value = {literal}}}>")


@pytest.mark.filterwarnings("ignore:The reduce argument", "ignore:index_reduce")
@pytest.mark.parametrize("spelling", ["static", "dynamic", "operator"])
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_matches_eager_torch(call, spelling):
    name, *operands = call
    eager = getattr(torch.ops.aten, name.split(".")[0])
    keyword = {
        "scatter.reduce": "reduce",
        "scatter_reduce.two": "include_self",
        "index_add": "alpha",
        "index_reduce": "include_self",
    }
    keyword = (keyword | {"gather": "sparse_grad"}).get(name)
    expected = eager(*operands[:-1], **{keyword: operands[-1]}) if keyword else eager(*operands)

    function = Function(dynamic=spelling == "dynamic")
    type_ = vtensor(expected, function.dynamic)
    if spelling == "operator":
        result, _ = function.op("operator", operands, type_, f'<{{name = "torch.aten.{name}"}}>')
    else:
        result, _ = function.op(f"aten.{name}", operands, type_)
    header = f"func.func @main({', '.join(function.arguments)}) -> {type_} {{"
    text = "\n".join([header, *function.lines, f"return {result} : {type_}", "}"])
    converted = ms.run_passes(text, "convert-torch-to-scatter{standalone}")
    assert not converted.remarks
    assert_same_bits(ms.compile(converted.text)(*function.arrays), np.asarray(expected))
