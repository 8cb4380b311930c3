"""TopK and NonZero at the sizes where their methods change."""

import numpy as np
import onnx.parser
import pytest

import mlir_scatter as ms


def compile_model(text):
    return ms.onnx.compile(
        onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]>{text}')
    )


def top_k(length, k):
    given, constant = ("", f"k = Constant <value = int64[1] {{{k}}}> ()")
    if k is None:
        given, constant = ", int64[1] k", ""
    return compile_model(f"""main (float[2, {length}, 3] x{given})
        => (float[2, ?, 3] values, int64[2, ?, 3] positions) {{
      {constant}
      values, positions = TopK <axis = 1> (x, k)
    }}""")


def check_top_k(model, length, k, /, **more):
    x = np.random.default_rng(length).integers(0, length // 2 + 1, (2, length, 3)).astype("f4")
    x[0, length // 3 :: 5] = np.nan
    expected = np.argsort(-np.nan_to_num(x, nan=np.inf), axis=1, kind="stable")[:, :k]
    result = model.run({"x": x, **more})
    np.testing.assert_array_equal(result["positions"], expected)
    np.testing.assert_array_equal(result["values"], np.take_along_axis(x, expected, 1))


SIZES = [(1, 1), (5, 0), (8, 8), (70, 3), (9, 9), (33, 17), (100, 100), (321, 10), (6001, 11)]


@pytest.mark.parametrize(("length", "k"), SIZES)
def test_top_k_of_static_sizes(length, k):
    check_top_k(top_k(length, k), length, k)


def test_top_k_of_dynamic_sizes():
    model = top_k("n", None)
    for length, k in [(0, 0), *SIZES]:
        check_top_k(model, length, k, k=np.array([k]))


def test_nonzero_across_words():
    model = compile_model("main (bool[n] x) => (int64[1, m] y) { y = NonZero (x) }")
    random = np.random.default_rng(0)
    for length in 0, 1, 63, 64, 65, 128, 129, 5000:
        for density in 0, 0.01, 0.5, 1:
            x = random.random(length) < density
            np.testing.assert_array_equal(model.run({"x": x})["y"], np.nonzero(x))
