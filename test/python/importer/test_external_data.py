"""Tensors in files beside the model are read from every place that can hold one."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_helpers import floats, parse

from mlir_scatter import cli
from mlir_scatter.onnx.loading import load_model


def attribute(owner):
    return owner.node.add(op_type="Holder", domain="unknown", output=["held"]).attribute.add()


PLACES = {
    "initializer": lambda m: m.graph.initializer.add(),
    "sparse initializer": lambda m: m.graph.sparse_initializer.add().values,
    "attribute": lambda m: attribute(m.graph).t,
    "attribute list": lambda m: attribute(m.graph).tensors.add(),
    "sparse attribute": lambda m: attribute(m.graph).sparse_tensor.indices,
    "sparse list": lambda m: attribute(m.graph).sparse_tensors.add().values,
    "subgraph": lambda m: attribute(m.graph).g.initializer.add(),
    "subgraph list": lambda m: attribute(attribute(m.graph).graphs.add()).t,
    "function": lambda m: attribute(m.functions.add(name="f")).t,
    "function's subgraph": lambda m: attribute(m.functions.add(name="f")).g.initializer.add(),
    "default": lambda m: m.functions.add(name="f").attribute_proto.add().t,
    "default graph": lambda m: m.functions.add(name="f").attribute_proto.add().g.initializer.add(),
    "training": lambda m: m.training_info.add().algorithm.initializer.add(),
}


def blank():
    return parse("""g (float[4] x, float[1] new) => (float[4] y) <int64[1, 1] at = {2}> {
        y = ScatterND(x, at, new) }""")


def set_external(tensor, code, dims, **entries):
    tensor.CopyFrom(onnx.TensorProto(name="w", data_type=code, dims=dims, data_location=1))
    for key, value in {"location": "weights.bin", **entries}.items():
        tensor.external_data.add(key=key, value=str(value))


@pytest.mark.parametrize("place", PLACES)
def test_simplify_keeps_a_tensor_wherever_it_is(place, tmp_path):
    model, data = blank(), floats(512).tobytes()
    set_external(PLACES[place](model), onnx.TensorProto.FLOAT, [512], offset=0, length=len(data))
    for holder in [model.graph, *model.functions]:
        for each in (a for node in holder.node for a in node.attribute):
            each.type = each.GRAPH if each.HasField("g") else each.GRAPHS if each.graphs else 0
    (tmp_path / "weights.bin").write_bytes(data)
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "out").mkdir()
    result = tmp_path / "out" / "out.onnx"
    assert cli.main(["simplify", str(tmp_path / "in.onnx"), "-o", str(result), "--no-check"]) == 0
    assert data in onnx.load(result).SerializeToString()


@pytest.mark.parametrize("length", [{}, {"length": 0}], ids=["absent", "zero"])
@pytest.mark.parametrize(
    ("dtype", "dims", "size"), [("float32", [0, 4], 0), ("float32", [2], 8), ("int4", [5], 3)]
)
def test_without_a_length_the_shape_tells_it(tmp_path, length, dtype, dims, size):
    model, code = blank(), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    set_external(model.graph.initializer.add(), code, dims, offset=4, **length)
    (tmp_path / "weights.bin").write_bytes(bytes(range(64)))
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    tensor = load_model(tmp_path / "in.onnx").graph.initializer[-1]
    assert tensor.raw_data == bytes(range(4, 4 + size))
    assert list(numpy_helper.to_array(tensor).shape) == dims
