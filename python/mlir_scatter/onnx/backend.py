"""The ``onnx.backend`` interface, through which ONNX's own tests run.

The one device is ``CPU``. The keyword ``target`` names a target other than ``cpu``.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from .errors import UnsupportedError
from .importer import check_supported
from .inlining import inline_functions
from .limits import check_limits
from .model import CompiledModel
from .opsets import NEWEST_OPSET


class PreparedModel(base.BackendRep):
    def __init__(self, model: CompiledModel) -> None:
        self._model = model
        self._result_type = base.namedtupledict("Outputs", model.output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run on a dict by name, a sequence in the order of the graph's inputs, or one array."""
        names = self._model.input_names
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise ValueError(f"expected {len(names)} inputs, {names}, but got {len(values)}")
            inputs = dict(zip(names, values, strict=True))
        outputs = self._model.run(inputs)
        return self._result_type(*(outputs[name] for name in self._model.output_names))


class Backend(base.Backend):
    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            check_limits(model)
            check_supported(inline_functions(model).graph)
        except UnsupportedError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise ValueError(f"expected the device CPU, but got '{device}'")
        target = kwargs.get("target", "cpu")
        return PreparedModel(CompiledModel(model, target))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            if len(inputs) != len(names):
                raise ValueError(f"expected {len(names)} inputs, {names}, but got {len(inputs)}")
            inputs = dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        graph = helper.make_graph(
            [node],
            "node",
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = kwargs.pop("opset_version", NEWEST_OPSET)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
        return cls.prepare(model, device, **kwargs).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0].upper() == "CPU"


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
