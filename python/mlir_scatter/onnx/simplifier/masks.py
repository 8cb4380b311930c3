"""``x[mask] = f(x[mask])`` as ``Where(mask, f(x), x)``, which needs no NonZero."""

from __future__ import annotations

import onnx

from ..._ir.types import BOOL, F32, F64, I32, I64
from ..graphs import reduction_of, standard_op
from .rewrites import combine
from .walk import RESHAPES, ModelWalk
from .writer import NodeWriter, Ref

#: The ops that cannot fail on the elements outside the mask. An integer Div can.
_ELEMENTWISE = frozenset(
    "Abs Add Clip Cos Div Erf Exp LeakyRelu Log Max Min Mul Neg Pow Reciprocal Relu Sigmoid Sin "  # noqa: SIM905
    "Sqrt Sub Tanh".split()
)
_MAX_DEPTH = 8


class _NoMatchError(Exception):
    pass


class _MaskedUpdate:
    def __init__(self, walk: ModelWalk, node: onnx.NodeProto, writer: NodeWriter) -> None:
        self._walk, self._node, self._writer = walk, node, writer
        self._data = walk.ref(node.input[0])
        self._mask = self._find_mask(node.input[1])

    def _producer(self, name: str, *ops: str) -> onnx.NodeProto | None:
        node = self._walk.producers.get(name)
        is_known = name in self._walk.inference.converted
        return node if is_known and standard_op(node) in ops else None

    def _find_mask(self, indices: str) -> Ref:
        """The mask whose positions these are, before it was spread over the trailing axes."""
        transpose = self._producer(indices, "Transpose")
        found = transpose and self._producer(transpose.input[0], "NonZero")
        if not found or self._walk.ref(indices).permutation != (1, 0):
            raise _NoMatchError
        mask = self._walk.ref(found.input[0])
        if expand := self._producer(mask.name, "Expand"):
            wanted = self._walk.inference.as_sizes(expand.input[1])
            source = self._walk.ref(expand.input[0])
            is_whole = (
                wanted and wanted.known is not None and (*wanted.known.flat,) == self._data.shape
            )
            if is_whole and len(source.shape) == len(mask.shape):
                mask = source
                while (
                    (inner := mask.source) and mask.permutation is None and self._pads(mask, inner)
                ):
                    mask = inner
        pairs = list(zip(mask.shape, self._data.shape, strict=False))
        if len(pairs) < len(mask.shape) or any(a == 1 != b for a, b in pairs):
            raise _NoMatchError
        return mask

    @staticmethod
    def _pads(outer: Ref, inner: Ref) -> bool:
        return outer.shape == inner.shape + (1,) * (len(outer.shape) - len(inner.shape))

    def _lift(self, name: str, depth: int) -> Ref:
        """The value for all elements, or a scalar."""
        tensor = self._walk.inference.tensor(name)
        if tensor and tensor.count == 1:
            return self._writer.reshape(Ref(name, tensor.shape), ())
        if (gather := self._producer(name, "GatherND")) and not any(a.i for a in gather.attribute):
            table = self._walk.ref(gather.input[0])
            is_same = self._find_mask(gather.input[1]).name == self._mask.name
            if is_same and table.shape == self._data.shape:
                return table
        node = self._producer(name, *_ELEMENTWISE)
        if not (node and tensor and depth) or (
            node.op_type == "Div" and not tensor.element.is_float
        ):
            raise _NoMatchError
        operands = [self._lift(x, depth - 1) if x else Ref("", ()) for x in node.input]
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        result = self._writer.node(node.op_type, *(x.name for x in operands), **attributes)
        return Ref(result, max((x.shape for x in operands), key=len))

    def _updates(self) -> Ref:
        """There is one update for each selected element, so these ops can only rearrange them."""
        name = self._node.input[2]
        while node := self._producer(name, *RESHAPES, "Expand", "Slice"):
            if node.op_type == "Slice" and len(node.input) > 4:
                break
            name = node.input[0]
        return self._lift(name, _MAX_DEPTH)

    def write(self) -> Ref:
        writer, data, mask = self._writer, self._data, self._mask
        element, flags = (self._walk.inference.tensor(x) for x in (data.name, mask.name))
        # ONNX Runtime's Where takes no other types.
        if not (element and flags) or element.element not in (F32, F64, I32, I64):
            raise _NoMatchError
        new = combine(writer, reduction_of(self._node), element.element, data, self._updates())
        name, leading = mask.name, data.shape[: len(mask.shape)]
        if flags.element != BOOL:
            name = writer.node("Cast", name, to=onnx.TensorProto.BOOL)
        if mask.shape != leading:
            if writer.opset < 13:  # Pad takes no bools.
                raise _NoMatchError
            missing = [full - own for full, own in zip(leading, mask.shape, strict=True)]
            name = writer.node("Pad", name, writer.sizes([0] * len(missing) + missing))
        spread = writer.reshape(
            Ref(name, leading), leading + (1,) * (len(data.shape) - len(leading))
        )
        return Ref(writer.node("Where", spread.name, new.name, data.name), data.shape)


def as_selection(walk: ModelWalk, node: onnx.NodeProto, writer: NodeWriter) -> Ref | None:
    """The result of a ScatterND whose updates are a function of the elements that they replace."""
    try:
        return _MaskedUpdate(walk, node, writer).write() if node.op_type == "ScatterND" else None
    except _NoMatchError:
        return None
