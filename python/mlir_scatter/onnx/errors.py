"""What can be wrong with a model."""

from .._ir.errors import ModelError as ModelError
from .._ir.errors import UnsupportedError as UnsupportedError


class ModelTypeError(ModelError, TypeError):
    """A value of the model has an element type that its user does not take."""


class NotStaticError(UnsupportedError):
    """A rank or an axis depends on the inputs, so one function cannot serve them all.

    ``value`` names the tensor whose elements are needed, or is None if shapes are enough, or is
    empty if any input may matter.
    """

    def __init__(self, message: str, value: str | None = None) -> None:
        super().__init__(message)
        self.value = value


class CheckWarning(UserWarning):
    """A rewritten model could not be compared with its original."""


class RaceWarning(UserWarning):
    """The model keeps a ScatterND that loses updates on ONNX Runtime with several threads."""


class OpsetWarning(UserWarning):
    """The model's opset is newer than any whose meaning the importer knows."""
