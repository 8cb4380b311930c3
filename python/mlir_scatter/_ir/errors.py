"""What can be wrong with a program, as far as writing it shows."""


class ModelError(ValueError):
    """The model is malformed, or its shapes contradict each other."""


class UnsupportedError(ModelError, NotImplementedError):
    """The model is valid, but holds an op or a type that the importer lacks."""
