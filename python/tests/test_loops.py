import gc

import numpy as np
import pytest

import stf

RNG = np.random.default_rng(1)
add = stf.Loop("add", "i", "*x += a;", a=stf.value(np.int32), x=stf.each_inout(np.int32))


def test_a_stencil_in_a_repeat(ctx):
    relax = stf.Loop(
        "relax", "i, j", "*v = (STF_AT(u, i - 1, j) + STF_AT(u, i, j + 2)) / 2;",
        u=stf.near(float, (-1, 0), (0, 2)), v=stf.each_out(float))
    a = RNG.random((70, 90))
    b = a.copy()
    u, v = ctx.array(a), ctx.array(b)
    with ctx.repeat(5):
        ctx.run(relax, stf.interior(u, 2), u, v)
        ctx.run(relax, (range(2, 68), range(2, 88)), v, u)
    for _ in range(10):
        b[2:-2, 2:-2] = (a[1:-3, 2:-2] + a[2:-2, 4:]) / 2
        a, b = b, a
    assert np.array_equal(u.read(), a)


def test_rows_broadcasts_and_accumulation(ctx):
    product = stf.Loop("product", "i, j", "*y += s * a * x;", s=stf.scalar(float),
                       a=stf.each_in(float), x=stf.each_in(float, by="j"),
                       y=stf.reduction("sum", float, by="i", accumulate=True))
    a, x = RNG.random((30, 50)), RNG.random(50)
    y = ctx.full(30, 1)
    ctx.run(product, a.shape, ctx.full((), 2), ctx.wrap(a), ctx.wrap(x), y)
    assert np.allclose(y.read(), 1 + 2 * a @ x)


def test_bins_scans_and_bounds(ctx):
    total = stf.reduction("sum", np.int32)
    count = stf.Loop("count", "i", "counts[key] += 1;", n=stf.upper_bound("i", np.int32),
                     key=stf.each_in(np.uint8), counts=stf.bins(total))
    scan = stf.Loop("scan", "i", "*before += x; *upto += x;", x=stf.each_in(np.int32),
                    before=stf.exclusive_scan(total), upto=stf.inclusive_scan(total))
    keys = RNG.integers(0, 20, 500, np.uint8)
    counts, before, upto = (ctx.empty(20, np.int32) for _ in range(3))
    ctx.run(count, 500, ctx.full((), 300, np.int32), ctx.wrap(keys), counts)
    ctx.run(scan, counts, counts, before, upto)
    expected = np.bincount(keys[:300], minlength=20)
    assert np.array_equal(upto.read(), expected.cumsum())
    assert np.array_equal(before.read(), expected.cumsum() - expected)


def test_structs_as_values_elements_and_custom_reductions(ctx):
    best = stf.c_type("best", np.dtype([("value", "f8"), ("at", "i8"), ("spare", "i4")], align=True))
    argmax = stf.Loop(
        "argmax", "i", "best own = {x[i], i + shift.at, 0}; *top = better(*top, own);",
        definitions="""typedef struct { double value; int64_t at; int32_t spare; } best;
            static inline best better(best a, best b) { return b.value > a.value ? b : a; }
            static inline best worst(void) { best none = {-1, 0, 0}; return none; }""",
        shift=stf.value(best), x=stf.in_(float), top=stf.reduction("better", best, identity="worst()"))
    x, top = RNG.random(999), ctx.empty((), best)
    ctx.run(argmax, 999, (0, 1000, 0), ctx.wrap(x), top)
    assert top.item()[:2] == (x.max(), 1000 + x.argmax())


def test_further_axes_origins_and_grids(ctx):
    spread = stf.Loop("spread", "i", "for (int v = 0; v < 2; v++) STF_AT(q, i, v) = i + 10 * v;",
                      q=stf.point_out(float))
    negate = stf.Loop("negate", None,
                      "STF_FOR(i, STF_CYCLIC(STF_THREAD, STF_BLOCKED(STF_BLOCK, stf_span_of(0, n))))"
                      "    x[i] = -x[i];", n=stf.value(int), x=stf.inout(float))
    q = ctx.empty((3, 2))
    q.set_origin(-1)
    ctx.run(spread, range(-1, 2), q)
    ctx.run(negate, (2, 32), 6, q)
    assert q.read().tolist() == [[1, -9], [0, -10], [-1, -11]]


def test_whiles_and_branches(ctx):
    halve = stf.Loop("halve", "i", "*x /= 2; *more = *x > 1;",
                     x=stf.each_inout(float), more=stf.each_out(np.int32))
    x, more, index = ctx.full((), 100), ctx.full((), 1, np.int32), ctx.empty((), np.int64)
    with ctx.while_(more, 50, index=index):
        ctx.run(halve, 1, x, more)
    with ctx.if_(more):
        ctx.run(add, 1, 100, more)
        ctx.else_()
        ctx.run(add, 1, 7, more)
    assert (x.item(), index.item(), more.item()) == (100 / 128, 7, 7)


def test_loops_fuse_around_a_dropped_temporary_and_hit(gpu):
    square = stf.Loop("square", "i", "*y = x * x;", x=stf.each_in(float), y=stf.each_out(float))
    x = gpu.full(1000, 1.01)
    gpu.submit()

    def step():
        between = gpu.empty(1000)
        gpu.run(square, x, x, between)
        gpu.run(square, x, between, x)

    for _ in range(3):
        step()
        gpu.submit()
    assert (gpu.counters.register_temporaries, gpu.counters.hits) == (3, 2)
    assert np.allclose(x.read(), 1.01 ** 64)


@pytest.mark.parametrize(("args", "error", "words"), [
    ((3, 2 ** 31), OverflowError, "add: argument a"), ((3, 1.5), TypeError, "cannot convert"),
    ((3,), TypeError, "takes 2 arguments"), ((3, np.zeros(3)), TypeError, "wrapped"),
    ((range(0, 3, 2), 1), ValueError, "step of 1"), (("3", 1), TypeError, "integer"),
])
def test_a_bad_argument_records_nothing(ctx, args, error, words):
    x = ctx.full(3, 0, np.int32)
    with pytest.raises(error, match=words):
        ctx.run(add, *args, x)
    ctx.run(add, x, np.int64(-2), x)
    assert x.read().tolist() == [-2] * 3


def test_a_refused_task_fails_its_epoch_and_names_its_line(ctx):
    x = ctx.full(3, 0, np.float32)
    with pytest.raises(stf.Error, match="'add'") as caught:
        ctx.run(add, 3, 1, x)
    assert f"test_loops.py:{caught.tb.tb_lineno}" in str(caught.value)
    with pytest.raises(stf.Error) as again:
        ctx.submit()
    assert again.value.status == stf.Status.SIGNATURE


def test_a_body_that_does_not_compile_gives_the_log(ctx):
    with pytest.raises(stf.CompileError, match="missing"):
        ctx.run(stf.Loop("bad", "i", "*x = missing;", x=stf.each_out(float)), 1, ctx.empty(1))
        ctx.submit()
    ctx.discard()


def test_a_loop_may_be_dropped_before_it_has_run(ctx):
    x = ctx.full(1, 0)
    for digit in range(1, 4):
        ctx.run(stf.Loop("append", "i", f"*x = 10 * *x + {digit};", x=stf.each_inout(float)), 1, x)
        gc.collect()
        if digit == 2:
            ctx.wait()
    assert x.item() == 123


def test_a_drawing_names_the_tasks(ctx):
    x = ctx.full(3, 0, np.int32)
    with ctx.draw() as drawing, ctx.repeat(2):
        ctx.run(add, x, 1, x)
        ctx.host(lambda a: None, x)
    assert "contextlib" not in drawing.dot
    assert "digraph" in drawing.dot and "add\\ntest_loops.py:" in drawing.dot
    if (svg := drawing._repr_svg_()) is None:
        pytest.skip("Graphviz is not installed")
    assert "<svg" in svg


def test_data_beyond_the_cap_spill(ctx):
    arrays = [np.full(1 << 16, k, np.int32) for k in range(12)]
    data = [ctx.array(array) for array in arrays]
    ctx.cap_memory(1 << 20)
    with ctx.repeat(3):
        for x in data:
            ctx.run(add, 1 << 16, 5, x)
    for k, x in enumerate(data):
        assert np.all(x.read() == k + 15)
    assert ctx.counters.peak_device_bytes <= 1 << 20
    assert ctx.counters.spill_epochs == (ctx.backend != "host")
    ctx.cap_spilling(1e9)
    ctx.cap_memory(None)
    with pytest.raises(ValueError, match="at least 1 byte"):
        ctx.cap_spilling(-1)
    with pytest.raises(TypeError, match="number of bytes"):
        ctx.cap_memory("1G")
