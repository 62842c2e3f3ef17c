"""Host tasks, and all that may interrupt a program."""

import gc
import threading
import time
import weakref

import numpy as np
import pytest

import stf

step = stf.Loop("step", "i", "*x += 1;", x=stf.each_inout(float))


def scale(x, factor):
    x *= factor


def test_host_tasks_take_turns_with_loops(ctx):
    x, seen, token = ctx.full((2, 3), 1), [], ctx.token()
    x.upload([[1, 2, 3], [4, 5, 6]])
    for factor in (2, 3):
        ctx.host(scale, x, factor)
        ctx.host(lambda a: seen.append(a.tolist()), x.in_, background=True)
        ctx.submit()
    order = []
    for n in range(5):
        ctx.host(order.append, token, n)
    ctx.wait()
    assert seen == [[[2, 4, 6], [8, 10, 12]], [[6, 12, 18], [24, 30, 36]]]
    assert order == list(range(5))


def test_a_host_tasks_function_is_let_go_of_without_a_wait(ctx):
    def nothing():
        pass

    alive = weakref.ref(nothing)
    ctx.host(nothing)
    del nothing
    ctx.submit()
    ctx.event().wait()
    ctx.submit()
    assert alive() is None


def test_an_exception_in_a_task_comes_back_once_with_its_cause(ctx):
    x = ctx.full(2, 1)
    ctx.host(scale, x.in_, 2)
    with pytest.raises(stf.TaskError, match=r"'scale'.*test_lives.py.*raised ValueError") as caught:
        ctx.wait()
    assert "read-only" in str(caught.value.__cause__)
    assert caught.value.__cause__.__traceback__.tb_next.tb_frame.f_locals == {}
    ctx.host(ctx.submit)
    with pytest.raises(stf.TaskError, match="may not call stf"):
        ctx.wait()
    assert x.read().tolist() == [1, 1]


@pytest.mark.parametrize("execution", ["deferred", "eager", "automatic"])
def test_an_exception_in_a_region_runs_none_of_it(ctx, execution):
    with stf.Context(backend=ctx.backend, execution=execution) as own:
        x = own.full(1, 0)
        own.submit()
        with pytest.raises(KeyError), own.repeat(3):
            own.run(step, 1, x)
            raise KeyError
        with pytest.raises(stf.Error, match="inner region"), own.repeat(3):
            with pytest.raises(KeyError), own.repeat(2):
                own.run(step, 1, x)
                raise KeyError
        own.run(step, 1, x)
        assert x.item() == 1


def test_an_exception_in_mid_epoch_keeps_the_epochs_before(ctx):
    array = np.zeros(1)
    with pytest.raises(KeyError), stf.Context(backend=ctx.backend) as own:
        x = own.wrap(array)
        own.run(step, 1, x)
        with pytest.raises(IndexError), own.epoch():
            own.run(step, 1, x)
            raise IndexError
        own.run(step, 1, x)
        raise KeyError
    assert array[0] == 1


def test_threads_share_a_context(ctx):
    x = ctx.full(1, 0)

    def work():
        for _ in range(50):
            with ctx.repeat(2):
                ctx.run(step, 1, x)
            ctx.host(lambda a: np.add(a, 1, out=a), x)
            assert x.item() > 0

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert x.item() == 600


def test_a_context_in_a_cycle_is_closed_when_collected_even_inside_a_task(ctx):
    array = np.zeros(1)

    def litter():
        own = stf.Context(backend=ctx.backend)
        x = own.wrap(array)
        own.host(lambda a: scale(a, 1) or x, x)
        own.run(step, 1, x)

    litter()
    gc.collect()
    assert array[0] == 1
    gc.disable()
    try:
        litter()
        ctx.host(gc.collect)
        ctx.wait()
    finally:
        gc.enable()
    stf.Context(backend="host").close()
    assert array[0] == 2


def test_waiting_lets_other_threads_run(gpu):
    released = threading.Event()
    gpu.host(released.wait, 20)
    threading.Timer(0.05, released.set).start()
    start = time.monotonic()
    gpu.wait()
    assert time.monotonic() - start < 10


def test_ctrl_c_ends_a_wait_and_loses_nothing(ctx, script):
    assert script("""
        import os, signal, sys, threading, time, stf
        ctx = stf.Context(backend=sys.argv[1])
        x = ctx.full(1, 0)
        def slow(a):
            time.sleep(1)
            a += 1
        ctx.host(slow, x)
        ctx.host(lambda a: a.__imul__(5), x)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            ctx.wait()
        except KeyboardInterrupt:
            print(time.monotonic() - start < 0.9, x.item())
    """, ctx.backend) == [str(ctx.backend != "host"), "5.0"]


def test_exit_runs_what_is_pending_and_a_child_leaves_it_alone(ctx, script):
    assert script("""
        import os, sys, threading, time, stf
        ctx = stf.Context(backend=sys.argv[1])
        x = ctx.full(1, 7)
        ctx.host(lambda a: time.sleep(0.2) or print(a[0], flush=True), x)
        if os.fork() == 0:
            try:
                x.read()
            except stf.Error as error:
                print("fork" in str(error), flush=True)
            sys.exit()
        os.wait()
        def chatter():
            while not ctx.closed:
                try:
                    ctx.empty(1)
                except stf.Error:
                    pass
        threading.Thread(target=chatter, daemon=True).start()
    """, ctx.backend) == ["True", "7.0"]
