"""Configures lit, which supplies the name `config`."""
# ruff: noqa: F821

import os

import lit.formats

build = config.scatter_build_dir
plugin = f"{build}/lib/ScatterPlugin.so"
runner_libraries = [
    f"{config.llvm_lib_dir}/libmlir_runner_utils.so",
    f"{config.llvm_lib_dir}/libmlir_c_runner_utils.so",
    f"{build}/lib/libScatterRuntime.so",
]

config.name = "mlir-scatter"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["data", "python", "release", "Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = f"{build}/test"
config.environment["PATH"] = os.pathsep.join(
    [f"{build}/bin", config.llvm_tools_dir, os.environ["PATH"]]
)
config.substitutions += [
    ("%load_plugin", f"--load-dialect-plugin={plugin} --load-pass-plugin={plugin}"),
    ("%run", f"mlir-runner --entry-point-result=void --shared-libs={','.join(runner_libraries)}"),
]
