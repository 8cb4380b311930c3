"""Compile a model ahead of time. An object comes with a C header, GPU code with a manifest."""

from __future__ import annotations

import argparse
from pathlib import Path

import mlir_scatter

from . import models

_GPU_FORMATS = ("ptx", "cubin", "amdgcn")


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument("--emit", choices=("object", "llvm", *_GPU_FORMATS), default="object")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    models.add_entry(parser)
    cpu = parser.add_argument_group("object and llvm")
    cpu.add_argument("--target", choices=("cpu", "gpu"), help="where it runs (default: cpu)")
    cpu.add_argument("--name", help="the C function's name")
    cpu.add_argument("--cpu", help="avx2, avx512, aarch64 or an LLVM name (default: this CPU)")
    cpu.add_argument("--triple", help="an LLVM target triple, such as aarch64-linux-gnu")
    gpu = parser.add_argument_group("ptx, cubin, amdgcn and --target gpu")
    gpu.add_argument("--arch", help="the GPU, such as sm_90 or gfx90a")


def run(arguments: argparse.Namespace) -> None:
    for_gpu = arguments.emit in _GPU_FORMATS
    if for_gpu and arguments.target == "cpu":
        raise ValueError(f"--target cpu does not apply to --emit {arguments.emit}")
    unused = () if arguments.target == "gpu" else ("arch",)
    for option in ("name", "cpu", "triple") if for_gpu else unused:
        if getattr(arguments, option) is not None:
            raise ValueError(f"--{option} does not apply to --emit {arguments.emit}")
    text = models.read_as_mlir(arguments.model)
    if for_gpu:
        arch = arguments.arch
        binary = mlir_scatter.gpu.emit(text, arguments.emit, arch=arch, entry=arguments.entry)
        written = [arguments.output, binary.save(arguments.output)]
    else:
        written = mlir_scatter.aot.emit(
            text,
            arguments.output,
            emit=arguments.emit,
            entry=arguments.entry,
            name=arguments.name,
            triple=arguments.triple,
            cpu=arguments.cpu,
            target=arguments.target or "cpu",
            arch=arguments.arch,
        )
    print("wrote", " and ".join(map(str, written)))
