"""ms.compile and ms.run_passes on hand-written MLIR."""

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits, threads

import mlir_scatter as ms

SCATTER = """
func.func @update(%data: tensor<4x?xf32>, %at: tensor<?xi64>, %rows: tensor<?x?xf32>)
    -> tensor<4x?xf32> {
  %out = scatter.rows add %rows into %data[%at] axis 0
      : tensor<?x?xf32> into tensor<4x?xf32>[tensor<?xi64>] loc("{s} {} %s")
  return %out : tensor<4x?xf32>
}
"""


def test_arguments_are_checked():
    update = ms.compile(SCATTER)
    data, rows = np.zeros((4, 2), np.float32), np.ones((1, 2), np.float32)
    assert update(data.T.copy().T, [1], rows)[1].tolist() == [1, 1]
    assert [argument.shape for argument in update.arguments] == [(4, None), (None,), (None, None)]
    with pytest.raises(TypeError, match="expected 3 arguments, but got 2"):
        update(data, rows)
    with pytest.raises(TypeError, match="argument 2 of type float32, but got float64"):
        update(data, [1], np.ones((1, 2)))
    with pytest.raises(TypeError, match="integers in argument 1"):
        update(data, [1.5], rows)
    with pytest.raises(ValueError, match=r"argument 0 of shape \[4, \?\], but got \[3, 2\]"):
        update(data[:3], [1], rows)


def test_the_name_of_an_op_stays_text_in_an_error():
    with pytest.raises(IndexError) as error:
        ms.compile(SCATTER)(np.zeros((4, 1), np.float32), [9], [[1]])
    assert str(error.value).endswith("of size 4 (in '{s} {} %s')")


def test_results_are_new_arrays():
    function = ms.compile("""
      func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
        %constant = arith.constant dense<[5, 6]> : tensor<2xi32>
        return %x, %x, %constant : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
      }""")
    x = np.array([1, 2], np.int32)
    for result in function(x):
        result += 10
    first, second, constant = function(x)
    assert (x.tolist(), first.tolist(), constant.tolist()) == ([1, 2], [1, 2], [5, 6])
    assert not np.shares_memory(first, second)


def test_scalars_go_in_and_out():
    types = "i1, i8, bf16, complex<f64>, index"
    function = ms.compile(f"""
      func.func @main(%a: i1, %b: i8, %c: bf16, %d: complex<f64>, %e: index) -> ({types}) {{
        return %a, %b, %c, %d, %e : {types}
      }}""")
    assert function(True, -3, 1.5, 1 + 2j, 2**40) == (True, -3, 1.5, 1 + 2j, 2**40)


def test_a_memref_is_written_in_place_whatever_its_layout():
    copy = ms.compile("""
      func.func @memcpy(%from: memref<?xf64, strided<[?], offset: ?>>, %to: memref<?xf64>) {
        memref.copy %from, %to : memref<?xf64, strided<[?], offset: ?>> to memref<?xf64>
        return
      }""")
    source, base = np.arange(3.0)[::-1], np.zeros(6)
    source.flags.writeable = False
    assert copy(source, base[::2]) is None
    assert base.tolist() == [2, 0, 1, 0, 0, 0]


def test_an_error_leaves_a_called_function_and_a_parallel_loop():
    function = ms.compile("""
      func.func private @check(%i: index, %bad: index) {
        %ok = arith.cmpi ne, %i, %bad : index
        scatter.require %ok, value "task {} failed"(%i)
        return
      }
      func.func @main(%bad: index) {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c64 = arith.constant 64 : index
        scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
          func.call @check(%i, %bad) : (index, index) -> ()
        }
        return
      }""")
    with threads(3):
        assert function(64) is None
        with pytest.raises(ValueError, match="task 40 failed"):
            function(40)


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div"])
@pytest.mark.parametrize("target", ["loops", "cpu"])
def test_bf16_rounds_every_step_and_keeps_subnormals(op, target):
    function = ms.compile(
        f"""
      func.func @main(%a: tensor<?xbf16>, %b: tensor<?xbf16>) -> tensor<?xbf16> {{
        %once = linalg.{op} ins(%a, %b : tensor<?xbf16>, tensor<?xbf16>)
            outs(%a : tensor<?xbf16>) -> tensor<?xbf16>
        %twice = linalg.{op} ins(%once, %b : tensor<?xbf16>, tensor<?xbf16>)
            outs(%a : tensor<?xbf16>) -> tensor<?xbf16>
        return %twice : tensor<?xbf16>
      }}""",
        target,
    )
    a = np.tile(np.arange(2**16, dtype=np.uint16), 4).view(ml_dtypes.bfloat16)
    b = np.random.default_rng(0).permutation(a)
    numpy_op = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}[op]
    with np.errstate(all="ignore"):
        assert_same_bits(function(a, b), numpy_op(numpy_op(a, b), b))


def test_subnormals_are_kept_where_the_host_flushes_them():
    torch = pytest.importorskip("torch")
    tiny = np.array([1], np.uint32).view(np.float32)
    torch.set_flush_denormal(True)
    try:
        result = ms.scatter_rows(tiny, [0], tiny, reduction="add")
    finally:
        torch.set_flush_denormal(False)
    assert result.view(np.uint32).tolist() == [2]


def main(body, signature="()"):
    return f"func.func @main{signature} {{\n{body}\nreturn\n}}"


BAD_TEXT = {
    "syntax": ("func.func @main(", ValueError, "input:1:"),
    "empty": ("", ValueError, "but got 0 public functions"),
    "unknown op": (main('"my.op"() : () -> ()'), ValueError, "unregistered"),
    "fatal error in LLVM": (
        """func.func @main(%x: i32) -> i32 {
          %lanes = vector.broadcast %x : i32 to vector<[4]xi32>
          %sum = vector.reduction <mul>, %lanes : vector<[4]xi32> into i32
          return %sum : i32
        }""",
        ValueError,
        "compiler crashed",
    ),
    "unranked": (main("", "(%x: tensor<*xf32>)"), TypeError, "argument 0 is"),
    "rank 65": (main("", f"(%x: tensor<{'1x' * 65}f32>)"), ValueError, "at most 64"),
    "odd integer": (main("", "(%x: i7)"), TypeError, "argument 0 is"),
    "undefined": (
        "func.func private @missing()\n" + main("call @missing() : () -> ()"),
        ValueError,
        "cannot link.*missing",
    ),
    "assembly": (
        main('llvm.inline_asm has_side_effects "nonsense", "" : () -> ()'),
        ValueError,
        "nonsense",
    ),
    "other machine": (
        """func.func @main() -> i32 {
          %id = nvvm.read.ptx.sreg.tid.x : i32
          return %id : i32
        }""",
        ValueError,
        "sreg.tid.x' op cannot be compiled for this target",
    ),
    "deep": ("module attributes {a.b = " + "[" * 5_000_000, ValueError, "deeper than the limit"),
    "vast constant": (
        """func.func @main() -> tensor<1000000x1000000xf32> {
          %c = arith.constant dense<1.0> : tensor<1000000x1000000xf32>
          return %c : tensor<1000000x1000000xf32>
        }""",
        MemoryError,
        "cannot allocate",
    ),
}


@pytest.mark.parametrize("name", BAD_TEXT)
def test_bad_text_raises_and_the_process_goes_on(name):
    text, error, message = BAD_TEXT[name]
    with pytest.raises(error, match=message):
        ms.compile(text)()
    assert "func.func @update" in ms.run_passes(SCATTER, "canonicalize").text


def test_a_constant_bad_index_is_an_index_error():
    text = SCATTER.replace("%at: tensor<?xi64>, ", "").replace("tensor<?xi64>", "tensor<1xi64>")
    text = text.replace("  %out =", "  %at = arith.constant dense<7> : tensor<1xi64>\n  %out =")
    with pytest.raises(IndexError, match=r"index 7 at position \[0\]"):
        ms.compile(text)


def test_the_entry_can_be_named():
    text = SCATTER + SCATTER.replace("@update", "@other")
    assert ms.compile(text, entry="other").name == "other"
    with pytest.raises(ValueError, match="but got 2 public functions"):
        ms.compile(text)
    with pytest.raises(ValueError, match="no function named 'third'"):
        ms.compile(text, entry="third")


def test_run_passes_takes_either_spelling_of_a_pipeline():
    text = ms.run_passes(SCATTER, "builtin.module(scatter-lower-to-loops)").text
    assert "scf.for" in text
    assert ms.run_passes(SCATTER, "scatter-lower-to-loops").text == text
    with pytest.raises(ValueError, match="no-such-pass"):
        ms.run_passes(SCATTER, "no-such-pass")


def test_text_may_start_with_a_byte_order_mark():
    text = "\ufefffunc.func @main(%x: i32) -> i32 { return %x : i32 }"
    assert ms.compile(text)(21) == 21
    assert "func.func @main" in ms.run_passes(text, "canonicalize").text


@pytest.mark.parametrize(
    ("opening", "closing"), [("[", "]"), ("{a = ", "}"), ("tuple<", ">"), ("(", ")")]
)
def test_text_that_nests_past_the_limit_is_refused(opening, closing):
    text = f"module attributes {{x.y = {opening * 1_000_000}i8{closing * 1_000_000}}} {{}}"
    with pytest.raises(ValueError, match="deeper than the limit of 1000"):
        ms.run_passes(text, "")


def test_loops_may_nest_deeply():
    text = (
        "func.func @main(%x: memref<i32>, %n: index, %one: i32) {\n%c = arith.constant 1 : index\n"
    )
    text += "".join(f"scf.for %i{level} = %c to %n step %c {{\n" for level in range(64))
    text += "memref.store %one, %x[] : memref<i32>\n" + "}" * 64 + "\nreturn }"
    cell = np.zeros((), np.int32)
    ms.compile(text)(cell, 2, 7)
    assert cell == 7


def test_an_error_has_its_parts_as_data():
    text = """func.func @main(%x: tensor<4xi1>, %at: tensor<4xi64>) {
      %y = scatter.rows sub %x into %x[%at] axis 0 : tensor<4xi1> into tensor<4xi1>[tensor<4xi64>]
      return
    }"""
    with pytest.raises(TypeError) as caught:
        ms.compile(text)
    error = caught.value
    assert (error.position, error.op) == ("input:2:12", "scatter.rows")
    assert error.detail == "reduction 'sub' is not defined for element type 'i1'"


@pytest.mark.parametrize("target", ["cpu", "loops", "linalg"])
def test_tuples_of_one_keep_their_strides_behind_a_unit_dimension(target):
    text = """!tuples = memref<1x5x1xi64, strided<[?, ?, ?], offset: ?>>
    func.func @main(%data: tensor<6xi32>, %view: !tuples, %new: tensor<1x5xi32>) -> tensor<6xi32> {
      %at = bufferization.to_tensor %view restrict : !tuples to tensor<1x5x1xi64>
      %out = scatter.nd none %new into %data[%at]
          : tensor<1x5xi32> into tensor<6xi32>[tensor<1x5x1xi64>]
      return %out : tensor<6xi32>
    }"""
    at = (np.arange(15) // 3).reshape(1, 5, 3)[:, ::-1, :1]
    result = ms.compile(text, target)(np.zeros(6, np.int32), at, [[1, 2, 3, 4, 5]])
    assert result.tolist() == [5, 4, 3, 2, 1, 0]
