"""Loads the extension module, or says what it needs."""

try:
    import mlir_scatter._native as native
except ImportError as error:
    raise ImportError(
        f"the compiled part of mlir-scatter did not load ({error}). "
        "In a checkout, run `make build`."
    ) from None

VERSION = "0.2.0"

__all__ = ["VERSION", "native"]
