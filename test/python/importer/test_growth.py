"""Long and deep models cost in proportion to their size, and those past the limits are refused."""

import cProfile

import numpy as np
import pytest
from onnx import helper
from onnx_helpers import assert_outputs, floats, parse, run_onnxruntime

import mlir_scatter as ms
from mlir_scatter.onnx import ModelError, UnsupportedError, limits

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {1},
    int64[1] last = {-1}, int64[1] axis = {0}, int64[1, 1] at = {1}, bool yes = {1}>"""


def chain(link, count, start="v0 = Identity(x)", end="y = Identity(v$)"):
    """``link`` makes ``v$`` from ``v#``."""
    links = " ".join(link.replace("#", f"{i}").replace("$", f"{i + 1}") for i in range(count))
    return parse(f"""g (float[n, 2] x, float[1, 2] row, int64 k) => (float[?, ?] y) {CONSTANTS} {{
        {start} {links} {end.replace("$", f"{count}")} }}""")


def calls(function, *arguments):
    with cProfile.Profile() as profile:
        function(*arguments)
    return sum(entry.callcount for entry in profile.getstats())


WRITE = "top = ReduceMax<keepdims = 0>(v$)  p = Add(top, at)  y = ScatterND(x, p, row)"
CHAINS = {
    "quotients": ("s$ = Add(v#, k) v$ = Div(s$, k)", "v0 = Identity(k)", WRITE),
    "squares": ("s$ = Mul(v#, v#) v$ = Add(s$, one)", "v0 = Size(x)", WRITE),
    "slices": ("s$ = Slice(v#, first, last) v$ = Concat<axis = 0>(s$, row)",),
    "sums of sizes": ("s$ = NonZero(x) t$ = Size(s$) v$ = Add(v#, t$)", "v0 = Size(x)", WRITE),
    "broadcasts": ("s$ = NonZero(x) v$ = Add(v#, s$)", "v0 = NonZero(x)", WRITE),
    "row writes": ("v$ = ScatterND(v#, at, row)",),
    "appends": (
        "v$ = SequenceInsert(v#, row)",
        "v0 = SequenceEmpty()",
        "y = ConcatFromSequence<axis = 0>(v$)",
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_takes_linear_work(name):
    link, *ends = CHAINS[name]
    short, long = (chain(link, count, *ends) for count in (40, 160))
    for job in (ms.onnx.import_model, lambda model: ms.onnx.simplify(model, check=False)):
        assert calls(job, long) < 6 * calls(job, short)


def test_a_long_chain_of_scalars_runs():
    model = chain("s$ = Add(v#, k) v$ = Div(s$, two)", 500, "v0 = Size(x)")
    inputs = {"x": floats(3, 2), "row": floats(1, 2), "k": 1000}
    assert ms.onnx.compile(model).run(inputs)["y"] == 999


LEVELS = {
    "counted": "v$ = Loop(two, yes, a$) <body = b (int64 i#, bool c#, float[?] a#)"
    " => (bool c#, float[?] v#) { @ }>",
    "run-time": "v$ = Loop(k, , a$) <body = b (int64 i#, bool c#, float[?] a#)"
    " => (bool c#, float[?] v#) { @ }>",
    "growing": "v$, r$ = Loop(k, flag, a$) <body = b (int64 i#, bool c#, float[?] p#)"
    " => (bool flag#, float[?] v#, int64 i#) {"
    " flag# = Identity(flag) a# = Concat<axis = 0>(p#, x) @ }>",
    "scan": "v$ = Scan(a$, x) <num_scan_inputs = 1, body = b (float[?] a#, float e#)"
    " => (float[?] v#) { @ }>",
    "branch": "v$ = If(flag) <then_branch = t () => (float[?] v#) { a# = Neg(a$) @ },"
    " else_branch = e () => (float[?] w#) { w# = Identity(a$) }>",
}


def nest(level, depth, innermost="v0 = Add(a0, a0)"):
    body = innermost
    for i in range(depth):
        body = level.replace("#", f"{i}").replace("$", f"{i + 1}").replace("@", body)
    return parse(f"""g (float[2] x, int64 k, bool flag) => (float[?] v{depth}) {CONSTANTS} {{
        a{depth} = Identity(x) {body} }}""")


@pytest.mark.parametrize("name", LEVELS)
def test_a_nest_is_not_exponential(name):
    shallow, deep = (nest(LEVELS[name], depth) for depth in (8, 16))
    assert calls(ms.onnx.import_model, deep) < 8 * calls(ms.onnx.import_model, shallow)
    model, inputs = (
        nest(LEVELS[name], 3),
        {"x": floats(2), "k": np.array(2), "flag": np.array(True)},
    )
    assert_outputs(ms.onnx.compile(model).run(inputs), run_onnxruntime(model, inputs))


def test_a_nest_that_fails_is_not_exponential():
    def refuse(depth):
        with pytest.raises(ModelError, match="axis 3 is out of range"):
            ms.onnx.import_model(nest(LEVELS["counted"], depth, "v0 = Softmax<axis = 3>(a0)"))

    assert calls(refuse, 16) < 8 * calls(refuse, 8)


def test_scan_outputs_grow_by_doubling():
    model = parse(f"""g (float[n] x, int64 k) => (float[n] y, float[?, n] rows) {CONSTANTS} {{
        go = Less(zero, k)
        y, rows = Loop("", go, x) <body = b (int64 i, bool c, float[n] old)
            => (bool on, float[n] new, float[n] old) {{
            next = Add(i, one)  on = Less(next, k)  new = Add(old, x) }}> }}""")
    compiled = ms.onnx.compile(model)
    for steps in (0, 1, 16, 17, 300):
        rows = compiled.run({"x": [1, 2], "k": steps})["rows"]
        np.testing.assert_array_equal(rows, np.outer(np.arange(1, steps + 1), [1, 2]))
    # The loop of steps, whose body ends first, neither allocates nor copies a buffer of rows.
    text = ms.run_passes(ms.onnx.import_model(model), "scatter-lower-to-kernels").text
    steps = text.rpartition("scf.while")[2].partition("scf.yield")[0]
    assert "memref.subview" in steps
    assert not [x for x in steps.splitlines() if "memref.alloc" in x and "<?x?xf32>" in x]


@pytest.mark.parametrize("direction", [0, 1])
def test_scan_along_any_axis(direction):
    model = parse(f"""g (float[2] start, float[2, n] x) => (float[2] total, float[2, n] sums) {{
        total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [-1],
            scan_output_axes = [1], scan_input_directions = [{direction}],
            scan_output_directions = [{direction}], body = b (float[2] old, float[2] item)
            => (float[2] new, float[2] sum) {{ new = Add(old, item)  sum = Neg(new) }}> }}""")
    inputs = {"start": floats(2), "x": floats(2, 100)}
    assert_outputs(ms.onnx.compile(model).run(inputs), run_onnxruntime(model, inputs))


def test_a_loop_that_appends_to_a_sequence_is_written_out():
    model = parse(f"""g (float[1] x, int64 k) => (float[?] y) {CONSTANTS} {{
        empty = SequenceEmpty()
        full = Loop(k, yes, empty) <body = b (int64 i, bool c, seq(float[1]) old)
            => (bool c, seq(float[1]) new) {{ new = SequenceInsert(old, x) }}>
        y = ConcatFromSequence<axis = 0>(full) }}""")
    compiled = ms.onnx.compile(model)
    assert compiled.run({"x": [3], "k": 70})["y"].tolist() == [3] * 70
    with pytest.raises(UnsupportedError, match="length of a sequence"):
        compiled.run({"x": [3], "k": 10**9})


def calling(depth, body):
    functions = "".join(
        f'<domain: "other", opset_import: ["": 18, "other": 1]> f{i} (a) => (b) {{ {text} }}'
        for i, text in enumerate(["b = Neg(a)", *(body.replace("#", f"{i}") for i in range(depth))])
    )
    return parse(f"g (float[2] x) => (float[2] y) {{ y = other.f{depth}(x) }} {functions}")


def nested_branches(depth):
    model = parse("g (bool x) => (bool x) {}")
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
        graph.name = "branch"
    return model


@pytest.mark.parametrize("job", [ms.onnx.import_model, ms.onnx.simplify, ms.onnx.compile])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (calling(40, "t = other.f#(a)  b = other.f#(t)"), "more than 500,000 nodes"),
        (calling(2000, "b = other.f#(a)"), "calls more than 100 levels"),
        (calling(1, "b = other.f1(a)"), "'f1' calls itself"),
        (nested_branches(2000), "more than 30 levels"),
        (nested_branches(40).SerializeToString(), "more than 30 levels"),
    ],
    ids=["doubling", "calls", "recursion", "subgraphs", "subgraphs in a file"],
)
def test_past_a_limit(job, model, message):
    with pytest.raises(ModelError, match=message):
        job(model)


def test_at_the_limits():
    deep = nest(LEVELS["branch"], limits.MAX_NESTING).SerializeToString()
    assert ms.onnx.import_model(deep).count("scf.if") == limits.MAX_NESTING
    assert "negf" in ms.onnx.import_model(calling(limits.MAX_CALL_DEPTH - 1, "b = other.f#(a)"))
    wide = parse("g (float x) => (float x) {}")
    wide.graph.node.extend([helper.make_node("Neg", ["x"], [""])] * (limits.MAX_NODES + 1))
    with pytest.raises(UnsupportedError, match="more than 500,000 nodes"):
        ms.onnx.import_model(wide)
