"""The pipelines take modules as other people write them, and finish or fail."""

import re
import subprocess

import numpy as np
import pytest
from differential import TARGETS, threads

import mlir_scatter as ms

PIPELINES = [f"scatter-lower-to-{to}" for to in ("linalg", "loops", "vector", "cpu", "gpu")]
ADD = """
func.func @add(%data: tensor<?x8xf32>, %at: tensor<?xi64>, %new: tensor<?x8xf32>)
    -> tensor<?x8xf32> {
  %out = scatter.rows add %new into %data[%at] axis 0
      : tensor<?x8xf32> into tensor<?x8xf32>[tensor<?xi64>] loc("model.py":117:8)
  return %out : tensor<?x8xf32>
}"""
IN_PLACE = """
!data = memref<4x2xf32SPACE>
!at = memref<3xi64SPACE>
!new = memref<3x2xf32SPACE>
func.func @main(%data: !data, %at: !at, %new: !new) {
  scatter.rows add %new into %data[%at] axis 0 : !new into !data[!at]
  return
}"""


def dialects(text, pipeline):
    lowered = ms.run_passes(text, pipeline, generic=True).text
    return set(re.findall(r'"(\w+)\.[\w.]+"\(', lowered))


def peak_bytes(function, *arrays):
    with threads(1):
        ms.reset_peak_memory()
        before = ms.memory_stats().live
        function(*arrays)
        return ms.memory_stats().peak - before


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_nested_modules_are_lowered_each_by_itself(pipeline):
    text = f"{ADD} module @outer {{ {ADD} module {{ {ADD} }} }}"
    assert "scatter" not in dialects(text, pipeline)
    lowered, alone = (ms.run_passes(source, pipeline).text for source in (text, ADD))
    assert lowered.count("func @") == 3 * alone.count("func @")


@pytest.mark.parametrize("pipeline", PIPELINES[:3])
def test_assertions_name_their_source(pipeline):
    messages = re.findall(r'cf\.assert [^,]+, "(.*)"', ms.run_passes(ADD, pipeline).text)
    assert messages and all(message.endswith("at model.py:117:8") for message in messages)


@pytest.mark.parametrize("reduction", ["add", "mean"])
def test_a_numbered_memory_space_reaches_llvm(reduction):
    text = IN_PLACE.replace("SPACE", ", 1").replace("add", reduction)
    assert dialects(text, "scatter-lower-to-cpu") == {"builtin", "llvm"}


def test_a_pipeline_that_cannot_finish_names_the_op():
    text = IN_PLACE.replace("SPACE", ", #gpu.address_space<global>")
    assert "scatter" not in dialects(text, "scatter-lower-to-vector")
    with pytest.raises(ValueError, match=r"'func.func' op cannot be lowered to the LLVM dialect"):
        ms.run_passes(text, "scatter-lower-to-cpu")


FOREIGN = """
func.func @main(%given: tensor<4xf32>, %at: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  %data = "foreign.before"(%given) : (tensor<4xf32>) -> tensor<4xf32>
  %sums = scatter.rows add %new into %data[%at] axis 0
      : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  %out = "foreign.after"(%sums) : (tensor<4xf32>) -> tensor<4xf32>
  return %out : tensor<4xf32>
}"""


@pytest.mark.parametrize("pipeline", PIPELINES[:3])
def test_other_dialects_stay_and_what_they_read_is_not_freed(pipeline):
    lowered = ms.run_passes(FOREIGN, pipeline).text
    assert lowered.count("(tensor<4xf32>) -> tensor<4xf32>") == 2
    assert "scatter." not in lowered and "memref.dealloc" not in lowered
    with pytest.raises(ValueError, match="not bufferized"):
        ms.run_passes(FOREIGN, "scatter-lower-to-cpu")


@pytest.mark.parametrize("before", ["", "buffer-deallocation-pipeline,"])
def test_a_function_that_frees_its_own_buffers_frees_them_once(before):
    free = "" if before else "memref.dealloc %new : !new"
    text = (
        IN_PLACE.replace("SPACE", "")
        .replace(
            ", %new: !new) {",
            """) {
            %one = arith.constant 1.0 : f32
            %new = memref.alloc() : !new
            linalg.fill ins(%one : f32) outs(%new : !new)""",
        )
        .replace("return", f"{free}\nreturn")
    )
    data, live = np.zeros((4, 2), np.float32), ms.memory_stats().live
    lowered = ms.run_passes(text, before + "scatter-lower-to-vector").text
    ms.compile(lowered)(data, np.array([3, 0, 3]))
    assert data[:, 0].tolist() == [1, 0, 0, 2] and ms.memory_stats().live == live


@pytest.mark.parametrize("op", ["add", "mean"])
def test_a_small_scatter_on_memrefs_takes_nothing_from_the_heap(op):
    function = ms.compile(IN_PLACE.replace("SPACE", "").replace("add", op))
    data = np.zeros((4, 2), np.float32)
    assert peak_bytes(function, data, np.array([3, 0, 3]), np.ones((3, 2), np.float32)) == 0
    assert data[:, 0].nonzero()[0].tolist() == [0, 3]


def test_a_destination_passes_through_calls_without_a_copy():
    text = """
    !table = tensor<16384x64xf32>
    !new = tensor<2x64xf32>
    !at = tensor<2xi64>
    func.func private @twice(%data: !table, %at: !at, %new: !new) -> !table {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %out = scf.for %i = %c0 to %c2 step %c1 iter_args(%table = %data) -> !table {
        %next = func.call @add(%table, %at, %new) : (!table, !at, !new) -> !table
        scf.yield %next : !table
      }
      return %out : !table
    }
    func.func private @add(%data: !table, %at: !at, %new: !new) -> !table {
      %out = scatter.rows add %new into %data[%at] axis 0 : !new into !table[!at]
      return %out : !table
    }
    func.func @main(%at: !at, %new: !new) -> !table {
      %zeros = arith.constant dense<0.0> : !table
      %out = call @twice(%zeros, %at, %new) : (!table, !at, !new) -> !table
      return %out : !table
    }"""
    function, arrays = ms.compile(text), (np.array([5, 5]), np.ones((2, 64), np.float32))
    assert function(*arrays)[4:7, 0].tolist() == [0, 4, 0]
    assert peak_bytes(function, *arrays) < 1.1 * 16384 * 64 * 4


def test_modules_that_are_lowered_apart_link_together(tmp_path):
    objects = []
    for name in "encoder", "decoder":
        text = ms.run_passes(ADD.replace("@add", f"@{name}"), "scatter-lower-to-cpu").text
        objects.append(tmp_path / f"{name}.o")
        command = "mlir-translate-22 --mlir-to-llvmir | llc-22 -O0 -filetype=obj"
        command += ' -relocation-model=pic -o "$0"'
        subprocess.run(["sh", "-c", command, objects[-1]], input=text, text=True, check=True)
    runtime = ms.paths.runtime_library()
    subprocess.run(["cc", "-shared", *objects, runtime, "-o", tmp_path / "both.so"], check=True)


QUANTIZED = """
!q = !quant.uniform<i8:f32, 0.5:3>
func.func @main(%bits: tensor<4xi8>, %to: tensor<2xi64>, %more: tensor<2xi8>, %from: tensor<3xi64>)
    -> tensor<3xi8> {
  %data = quant.scast %bits : tensor<4xi8> to tensor<4x!q>
  %new = quant.scast %more : tensor<2xi8> to tensor<2x!q>
  %table = scatter.rows none %new into %data[%to] axis 0
      : tensor<2x!q> into tensor<4x!q>[tensor<2xi64>]
  %empty = tensor.empty() : tensor<3x!q>
  %read = scatter.gather_rows %table[%from] into %empty axis 0 bounds drop
      : tensor<4x!q>[tensor<3xi64>] into tensor<3x!q>
  %out = quant.scast %read : tensor<3x!q> to tensor<3xi8>
  return %out : tensor<3xi8>
}"""


@pytest.mark.parametrize("target", TARGETS)
def test_quantized_elements_are_moved_and_a_dropped_one_is_the_zero_point(target):
    arrays = np.int8([1, 2, 5, 4]), [3, 0], np.int8([-70, 56]), [0, 9, 3]
    optimized = ms.run_passes(QUANTIZED, "scatter-optimize").text
    assert ms.compile(optimized, target)(*arrays).tolist() == [56, 3, -70]


def test_quantized_elements_cannot_be_added():
    with pytest.raises(TypeError, match="can only be overwritten and gathered"):
        ms.compile(QUANTIZED.replace("rows none", "rows add"))


def test_an_op_in_the_region_of_another_dialect_is_lowered():
    text = """func.func @main(%data: memref<?xf32>, %at: memref<?xi64>, %new: memref<?xf32>) {
      "foreign.region"() ({
        scatter.rows mean %new into %data[%at] axis 0
            : memref<?xf32> into memref<?xf32>[memref<?xi64>]
        "foreign.end"() : () -> ()
      }) : () -> ()
      return
    }"""
    for pipeline in *PIPELINES[:3], "scatter-lower-ops":
        assert "scatter" not in dialects(text, pipeline)
    with pytest.raises(ValueError, match=r"'foreign\.region' op cannot be lowered"):
        ms.run_passes(text, "scatter-lower-to-cpu")
