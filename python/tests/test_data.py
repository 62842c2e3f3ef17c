import copy
import gc
import weakref

import numpy as np
import pytest

import stf

twice = stf.Loop("twice", "i", "*x *= 2;", x=stf.each_inout(float))
weigh = stf.Loop("weigh", "i, j", "*y += x * (10 * i + j);",
                 x=stf.each_in(float), y=stf.each_inout(float))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__array_interface__ = array, array.__array_interface__


@pytest.mark.parametrize("door", [np.asarray, OnlyDLPack, OnlyInterface])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[1:5, 2:9:3], np.s_[:1], np.s_[:, 3:4], "T"])
def test_strides_are_respected_and_gaps_left_alone(ctx, door, view):
    whole = np.arange(60.0).reshape(6, 10)
    expected = whole.copy()
    part, wanted = (a.T if view == "T" else a[view] for a in (whole, expected))
    i, j = np.indices(part.shape)
    wanted += 3 * (10 * i + j)
    y = ctx.wrap(door(part))
    ctx.run(weigh, y, ctx.full(part.shape, 3), y)
    assert np.array_equal(y.read(), wanted)
    y.close()
    assert np.array_equal(whole, expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5,), (2, 3, 4), (2, 1, 3, 2, 2, 3)])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "c8", "c16"])
def test_any_shape_and_dtype_is_uploaded_copied_and_read_in_c_order(ctx, shape, dtype):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    x, y = ctx.empty(shape, dtype), ctx.empty(shape, dtype)
    x.upload(values)
    y.copy_from(x)
    found = y.read()
    assert (found.dtype, found.shape, found.tolist()) == (dtype, shape, values.tolist())


def test_values_are_not_silently_truncated(ctx):
    x = ctx.full(2, 200, np.uint8)
    for value, error in [(256, OverflowError), (-1, OverflowError), (1.5, TypeError)]:
        with pytest.raises(error):
            x.fill(value)
    assert x.read().tolist() == [200, 200]
    assert ctx.full((), 1.00390626 + 1e-4, stf.bfloat16).item() == 1.0078125


def test_broadcasts_and_read_only_views_may_overlap(ctx):
    row = np.arange(4.0)
    across = ctx.wrap(np.broadcast_to(row, (4, 4)))
    down = ctx.wrap(np.broadcast_to(row[:, None], (4, 4)))
    y = ctx.full((4, 4), 0)
    ctx.run(weigh, y, across, y)
    ctx.run(weigh, y, down, y)
    i, j = np.indices((4, 4))
    assert np.array_equal(y.read(), (i + j) * (10 * i + j))
    with pytest.raises(stf.Error, match="read-only"):
        down.fill(0)
    ctx.discard()


def test_writable_views_that_overlap_are_refused_by_name(ctx):
    array = np.zeros(8)
    first = ctx.wrap(array[:5], label="left")
    with pytest.raises(stf.Error, match=r"overlaps that of data 'left'.*test_data.py") as caught:
        ctx.wrap(array[4:])
    assert (caught.value.status, caught.value.filename) == (stf.Status.OVERLAP, __file__)
    assert caught.value.lineno == caught.tb.tb_lineno
    assert first.shape == (5,)


@pytest.mark.parametrize(("array", "words"), [
    ([1, 2], "no array"), (np.zeros(3)[::-1], "negative strides"), (np.zeros(3, object), "plain"),
    (np.zeros(3, ">f8"), "byte order"), (np.ma.zeros(3), "masked"),
    (np.zeros(3, "i1,f8")["f1"], "whole numbers"), (np.zeros((3,) * 5)[::2, ::2, ::2, ::2, ::2], "axes"),
])
def test_what_cannot_be_wrapped_says_why(ctx, array, words):
    with pytest.raises((TypeError, ValueError), match=words):
        ctx.wrap(array)


def test_an_array_lives_as_long_as_it_is_used_and_no_longer(ctx):
    array = np.ones(100)
    alive, total = weakref.ref(array), ctx.empty(100)
    total.copy_from(ctx.wrap(array))
    del array
    gc.collect()
    assert alive() is not None
    ctx.wait()
    assert alive() is None
    assert total.read().sum() == 100


def test_a_dropped_datum_is_written_back_and_may_be_wrapped_again(ctx):
    array = np.ones(5)
    for _ in range(3):
        ctx.run(twice, 5, ctx.wrap(array))
    ctx.wait()
    assert array.tolist() == [8] * 5


def test_rebinding_gives_each_array_its_result(ctx):
    arrays = [np.full(4, float(n)) for n in range(3)]
    x = ctx.wrap(arrays[0])
    for array in arrays[1:]:
        ctx.run(twice, x, x)
        x.rebind(array)
    with pytest.raises(ValueError, match="shape"):
        x.rebind(np.zeros(5))
    ctx.wait()
    assert [array[0] for array in arrays] == [0, 2, 2]


def test_acquiring_lends_the_contents(ctx):
    x = ctx.full(3, 1)
    with x.acquire() as array:
        array[1] = 5
        with pytest.raises(stf.Error, match="acquired"):
            x.read()
    ctx.run(twice, x, x)
    with x.acquire("in") as array:
        assert (array.tolist(), array.flags.writeable) == ([2, 10, 2], False)


def test_an_acquired_array_may_outlive_its_datum_and_its_context(ctx):
    kept = []
    with stf.Context(backend=ctx.backend) as own:
        for x in (own.full(10 ** 6, 3), own.array(np.full(10 ** 6, 3.0))):
            with x.acquire() as array:
                kept.append(array)
                x.close()
            own.full(10 ** 6, 9).read()
    gc.collect()
    assert [array.sum() for array in kept] == [3e6, 3e6]


def test_a_datum_is_not_mistaken_for_its_contents_or_another_type(ctx):
    x = ctx.full(2, 0)
    for mistake in (lambda: bool(x), lambda: np.asarray(x), lambda: ctx.if_(x).__enter__(),
                    lambda: ctx.run(twice, 2, x.in_), lambda: ctx.run(twice, 2, ctx.full(2, 0, "c8"))):
        with pytest.raises(TypeError):
            mistake()
    assert x.read().tolist() == [0, 0]


def test_closed_and_foreign_data_are_refused(ctx):
    x = ctx.full(3, 1)
    with stf.Context(backend="host") as other:
        with pytest.raises(stf.Error, match="another context"):
            other.run(twice, 3, x)
        other.discard()
    with pytest.raises(stf.Error, match="closed"):
        other.empty(1)
    with pytest.raises(TypeError, match="copied"):
        copy.copy(x)
    x.close()
    x.close()
    with pytest.raises(stf.Error, match="stale"):
        x.read()
