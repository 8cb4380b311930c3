"""Loads the extension module, or says what it needs."""

try:
    import mlir_scatter._native as native
except ImportError as error:
    if "libMLIR" in str(error) or "libLLVM" in str(error):
        raise ImportError(
            f"mlir-scatter needs the shared libraries of MLIR 22 ({error}). On Debian 12, run "
            "`apt-get install libmlir-22`; elsewhere, install conda-forge's `libmlir22` and put "
            "its lib folder on LD_LIBRARY_PATH."
        ) from None
    raise ImportError(
        f"the compiled part of mlir-scatter did not load ({error}). "
        "In a checkout, run `make build`."
    ) from None

VERSION = "0.1.0"

__all__ = ["VERSION", "native"]
