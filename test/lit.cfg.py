"""Configures lit, which supplies the name `config`."""
# ruff: noqa: F821

import glob
import os

import lit.formats

build = config.scatter_build_dir
plugin = f"{build}/lib/ScatterPlugin.so"
runner_libraries = [
    # conda-forge has these only under their versions.
    min(glob.glob(f"{config.llvm_lib_dir}/libmlir_runner_utils.so*")),
    min(glob.glob(f"{config.llvm_lib_dir}/libmlir_c_runner_utils.so*")),
    f"{build}/lib/libScatterRuntime.so",
]

config.name = "mlir-scatter"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".c"]
config.excludes = ["data", "python", "flows", "release", "Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = f"{build}/test"
config.environment["PATH"] = os.pathsep.join(
    [
        f"{build}/bin",
        config.llvm_tools_dir,
        f"{config.llvm_tools_dir}/../libexec/llvm",
        os.environ["PATH"],
    ]
)
config.substitutions += [
    ("%examples", f"{config.test_source_root}/../examples"),
    (
        "%upstream_to_llvm",
        "mlir-opt --convert-linalg-to-loops --convert-bufferization-to-memref "
        "--expand-strided-metadata --lower-affine --convert-vector-to-scf --convert-scf-to-cf "
        "--convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts",
    ),
    (
        "%stock_run",
        f"mlir-runner --entry-point-result=void --shared-libs={','.join(runner_libraries[:2])}",
    ),
    ("%load_plugin", f"--load-dialect-plugin={plugin} --load-pass-plugin={plugin}"),
    ("%run", f"mlir-runner --entry-point-result=void --shared-libs={','.join(runner_libraries)}"),
]
