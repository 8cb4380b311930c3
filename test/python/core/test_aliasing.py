"""Memrefs may be any views of one another, and a program may manage its own memory."""

import numpy as np
import pytest
from differential import TARGETS, assert_same_bits, threads

import mlir_scatter as ms

VIEWS = {
    "a cast": "%rows = memref.cast %base : memref<512x64xf32> to !rows",
    "a subview of dynamic size": """%n = memref.dim %updates, %c1 : !rows
        %count = arith.muli %n, %c8 : index
        %part = memref.subview %base[0, 0] [%count, 64] [1, 1]
            : memref<512x64xf32> to memref<?x64xf32, strided<[64, 1]>>
        %rows = memref.cast %part : memref<?x64xf32, strided<[64, 1]>> to !rows""",
    "a selection": """%cast = memref.cast %base : memref<512x64xf32> to !rows
        %n = memref.dim %updates, %c0 : !rows
        %many = arith.cmpi sgt, %n, %c8 : index
        %rows = arith.select %many, %cast, %updates : !rows""",
}


@pytest.mark.parametrize("schedule", ["auto", "split", "ownership", "segments"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_mean_through_a_view_keeps_every_update(view, schedule):
    function = ms.compile(f"""!rows = memref<?x64xf32>
    func.func @main(%base: memref<512x64xf32>, %at: memref<?xi64>, %updates: !rows) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      {VIEWS[view]}
      scatter.rows mean %updates into %rows[%at] axis 0 schedule {schedule}
          : !rows into !rows[memref<?xi64>]
      return
    }}""")
    random = np.random.default_rng(0)
    base, updates = (random.random((n, 64), np.float32) for n in (512, 20_000))
    at = np.sort(random.integers(512, size=len(updates)))
    expected = ms.scatter_rows(base, at, updates, reduction="mean", target="reference")
    with threads(2):
        function(base, at, updates)
    assert_same_bits(base, expected)


def add_to_both(memref):
    ops = "".join(
        f"scatter.rows add %new into {name}[%at] axis 0 "
        f": memref<?xf32> into {memref}[memref<?xi64>]\n"
        for name in ("%a", "%b")
    )
    arguments = f"%a: {memref}, %b: {memref}, %at: memref<?xi64>, %new: memref<?xf32>"
    return ms.compile(f"func.func @main({arguments}) {{\n{ops}return }}")


def test_arguments_that_share_memory_see_each_others_writes_or_are_refused():
    base, at, new = np.zeros(8, np.float32), np.array([0, 1]), np.float32([1, 2])
    with pytest.raises(ValueError, match="argument 0 is written, and overlaps argument 1"):
        add_to_both("memref<?xf32>")(base[::2], base[::2], at, new)
    assert not base.any()
    add_to_both("memref<?xf32>")(base[::2], base[1::2], at, new)
    assert base.tolist() == [1, 1, 2, 2, 0, 0, 0, 0]
    add_to_both("memref<?xf32, strided<[?], offset: ?>>")(base[::2], base[::2], at, new)
    assert base.tolist() == [3, 1, 6, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("target", TARGETS)
def test_a_destination_that_overlaps_itself_is_refused(target):
    function = ms.compile(
        """!windows = memref<4x4xf32, strided<[?, 1]>>
    func.func @main(%base: memref<16xf32>, %step: index, %at: memref<2xi64>,
                    %new: memref<2x4xf32>) {
      %rows = memref.reinterpret_cast %base to offset: [0], sizes: [4, 4], strides: [%step, 1]
          : memref<16xf32> to !windows
      scatter.rows add %new into %rows[%at] axis 0 : memref<2x4xf32> into !windows[memref<2xi64>]
      return
    }""",
        target,
    )
    base, operands = np.zeros(16, np.float32), (np.array([0, 1]), np.ones((2, 4), np.float32))
    with pytest.raises(ValueError, match=r"overlaps itself.* strides are \[3, 1\]"):
        function(base, 3, *operands)
    assert not base.any()
    function(base, 4, *operands)
    assert base.tolist() == [1] * 8 + [0] * 8


@pytest.mark.parametrize("target", TARGETS)
def test_a_function_may_free_its_own_buffers(target):
    function = ms.compile(
        """!ones = memref<3x2xf32>
    func.func @main(%data: memref<4x2xf32>, %at: memref<3xi64>, %one: f32) {
      %ones = memref.alloc() : !ones
      linalg.fill ins(%one : f32) outs(%ones : !ones)
      scatter.rows add %ones into %data[%at] axis 0 : !ones into memref<4x2xf32>[memref<3xi64>]
      memref.dealloc %ones : !ones
      return
    }""",
        target,
    )
    data, before = np.zeros((4, 2), np.float32), ms.memory_stats().live
    function(data, np.array([3, 0, 3]), 1)
    assert data[:, 0].tolist() == [1, 0, 0, 2]
    assert ms.memory_stats().live <= before


@pytest.mark.parametrize("form", ["rows", "elements", "nd"])
@pytest.mark.parametrize(
    "options",
    [
        {"reduction": "mean"},
        {"reduction": "max", "include_self": False},
        {"reduction": "add", "accumulator": np.float32},
    ],
    ids=["mean", "without self", "in f32"],
)
def test_the_scratch_of_an_update_in_place_follows_the_updates(form, options):
    random = np.random.default_rng(0)
    data = random.random((200_000, 4)).astype(np.float16)
    at = random.choice([5, 7, -1, 123_456], {"rows": 30, "elements": (30, 4), "nd": (30, 1)}[form])
    scatter, updates = getattr(ms, f"scatter_{form}"), random.random((30, 4)).astype(np.float16)
    expected = scatter(data, at, updates, target="reference", **options)
    ms.reset_peak_memory()
    before = ms.memory_stats().live
    scatter(data, at, updates, out=data, **options)
    assert ms.memory_stats().peak - before < 10_000
    assert_same_bits(data, expected)


RESULTS = {
    "one tensor twice": "%a = arith.addf %x, %x : !t\n return %a, %a",
    "a tensor and its slice": """%a = arith.addf %x, %x : !t
        %n = tensor.dim %x, %c0 : !t
        %b = tensor.extract_slice %a[0] [%n] [1] : !t to !t
        return %a, %b""",
    "a selection": """%a = arith.addf %x, %x : !t
        %n = tensor.dim %x, %c0 : !t
        %any = arith.cmpi sgt, %n, %c0 : index
        %b = arith.select %any, %a, %x : !t
        return %b, %a""",
    "a constant": """%twos = arith.constant dense<2.0> : tensor<4xf32>
        %a = tensor.cast %twos : tensor<4xf32> to !t
        %b = arith.addf %x, %x : !t
        return %a, %b""",
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("results", RESULTS)
def test_a_write_to_one_result_of_a_call_changes_nothing_else(results, target):
    text = f"""!t = tensor<?xf32>
    func.func private @pair(%x: !t) -> (!t, !t) {{
      %c0 = arith.constant 0 : index
      {RESULTS[results]} : !t, !t
    }}
    func.func @main(%x: !t, %at: tensor<?xi64>) -> (!t, !t) {{
      %a, %b = call @pair(%x) : (!t) -> (!t, !t)
      %c = scatter.rows add %x into %a[%at] axis 0 : !t into !t[tensor<?xi64>]
      return %c, %b : !t, !t
    }}"""
    function = ms.compile(text, target)
    for _ in range(2):
        written, other = function(np.ones(4, np.float32), np.array([0, 0, 1, 3]))
        assert (written.tolist(), other.tolist()) == ([4, 3, 2, 3], [2] * 4)


def test_a_long_chain_of_writes_uses_one_buffer():
    table, row, count = "tensor<256x8xf32>", "tensor<1x8xf32>", 200
    writes = "".join(
        f"%x{n + 1} = tensor.insert_slice %row into %x{n}[{n}, 0] [1, 8] [1, 1] "
        f": {row} into {table}\n"
        for n in range(count)
    )
    text = f"""func.func @main(%x0: {table}, %row: {row}) -> {table} {{
      {writes}return %x{count} : {table} }}"""
    assert ms.run_passes(text, "scatter-lower-to-kernels").text.count("memref.alloc") == 1
    result = ms.compile(text)(np.zeros((256, 8), np.float32), np.ones((1, 8), np.float32))
    assert result[:count].all() and not result[count:].any()


FRESH = """%e = tensor.empty() : !t
      %r = linalg.add ins(%p, %q : !t, !t) outs(%e : !t) -> !t"""
TWINS = {
    "the same value": f"{FRESH}\n%s = tensor.cast %r : !t to !t",
    "a view": f"""{FRESH}
      %m = tensor.expand_shape %r [[0, 1]] output_shape [2, 2] : !t into tensor<2x2xf32>
      %s = tensor.collapse_shape %m [[0, 1]] : tensor<2x2xf32> into !t""",
    "a branch": f"""{FRESH}
      %runs = arith.cmpi sgt, %n, %c0 : index
      %s = arith.select %runs, %r, %q : !t""",
    "a gather": """%e = tensor.empty() : !t
      %g = scatter.gather_rows %q[%i] into %e axis 0 : !t[tensor<4xi64>] into !t
      %r = scatter.rows add %g into %p[%i] axis 0 : !t into !t[tensor<4xi64>]
      %s = tensor.cast %r : !t to !t""",
}
LOOPS = {
    "for": """%a, %b = scf.for %k = %c0 to %n step %c1 iter_args(%p = %x, %q = %x) -> (!t, !t) {{
        {}
        scf.yield %r, %s : !t, !t
      }}""",
    "while": """%a, %b, %z = scf.while (%u = %x, %v = %x, %k = %c0)
          : (!t, !t, index) -> (!t, !t, index) {{
        %more = arith.cmpi slt, %k, %n : index
        scf.condition(%more) %u, %v, %k : !t, !t, index
      }} do {{
      ^body(%p: !t, %q: !t, %j: index):
        {}
        %next = arith.addi %j, %c1 : index
        scf.yield %r, %s, %next : !t, !t, index
      }}""",
}


@pytest.mark.parametrize("target", ["reference", "linalg", "loops", "cpu"])
@pytest.mark.parametrize("twin", TWINS)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_write_to_one_result_of_a_loop_spares_its_twin(loop, twin, target):
    text = f"""!t = tensor<4xf32>
    func.func @main(%x: !t, %n: index, %i: tensor<4xi64>, %f: f32) -> (!t, !t) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {LOOPS[loop].format(TWINS[twin])}
      %w = tensor.insert %f into %a[%c1] : !t
      return %w, %b : !t, !t
    }}"""
    function = ms.compile(text, target)
    for steps in range(3):
        written, other = function(np.ones(4, np.float32), steps, np.arange(4), 9.0)
        x = 2**steps
        assert (written.tolist(), other.tolist()) == ([x, 9, x, x], [x] * 4)
