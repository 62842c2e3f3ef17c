import numpy as np
import pytest

import stf

SOURCE = """extern "C" __global__ void axpy(int n, float a, const float *x, float *y, double b) {
    extern __shared__ float staged[];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * (x ? x[i] : 1) + b;
}"""


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


def test_a_raw_kernel_takes_new_arrays_and_values_on_a_hit(gpu, cupy):
    axpy, total = cupy.RawKernel(SOURCE, "axpy"), cupy.zeros(100, "f4")
    y = gpu.wrap(total)
    for n in range(1, 6):
        gpu.launch(axpy, 2, 64, 100, float(n), gpu.wrap(cupy.full(100, n, "f4")).in_, y, 0.0)
        gpu.launch(axpy, (2,), (64, 1), np.int32(100), np.float32(1), None, gpu.token(), y, 1.0,
                   shared=60000)
        gpu.submit()
    gpu.event().precede()
    assert total.tolist() == [55 + 10] * 100
    assert gpu.counters.misses == 1
    for args, words in [((2 ** 40, 1.0), "argument 1"), ((1, np.float64(1)), "has 8 bytes")]:
        with pytest.raises((TypeError, OverflowError), match=words):
            gpu.launch(axpy, 1, 1, *args, None, y, 0.0)


def test_a_kernel_of_cuda_cores(gpu):
    core = pytest.importorskip("cuda.core")
    core.Device().set_current()
    axpy = core.Program(SOURCE, "c++").compile("cubin").get_kernel("axpy")
    y = gpu.full(10, 1, "f4")
    gpu.launch(axpy, 1, 32, 10, 2.0, None, y, 0.5)
    assert y.read().tolist() == [3.5] * 10


def test_the_producers_stream_is_waited_for(gpu, cupy):
    slow = cupy.RawKernel("""extern "C" __global__ void slow(float *x) {
        for (long long t = clock64(); clock64() - t < 100000000;) {}
        *x = 5; }""", "slow")
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(1, "f4")
        slow((1,), (1,), (array,))
        x = gpu.wrap(array)
    assert x.item() == 5


def test_parallel_functions_keep_their_intermediates_apart(gpu, cupy):
    calls = []

    @stf.cupy_task
    def update(x, factor):
        calls.append(factor)
        x[...] = (x + 1) * factor - cupy.ones_like(x)

    xs = [gpu.full((300, 1000), n) for n in range(4)]
    gpu.submit()
    for _ in range(3):
        for x in xs:
            gpu.call(update, x, 1)
        gpu.submit()
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.full((300, 1000), 99.0)
    assert [np.unique(x.read()).tolist() for x in xs] == [[0], [1], [2], [3]]
    assert len(calls) == 4


def test_random_numbers_are_refused_in_a_capture_and_fresh_without_one(gpu, cupy):
    def draw(x):
        x[...] = cupy.random.rand()

    x = gpu.empty(())
    gpu.call(stf.cupy_task(draw), x.out)
    with pytest.raises(stf.TaskError, match="same numbers.*\n.*capture=False"):
        gpu.submit()
    uncaptured, found = stf.cupy_task(capture=False)(draw), set()
    for _ in range(3):
        gpu.call(uncaptured, x.out)
        found.add(x.item())
    assert len(found) == 3


def test_freezing_lends_device_memory(gpu, cupy):
    x = gpu.full((2, 2), 3)
    with x.freeze() as view:
        cupy.asarray(view)[0] += 1
    assert x.read().tolist() == [[4, 4], [3, 3]]


def test_a_jax_array_is_an_input(gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    x, y = gpu.wrap(jnp.arange(6, dtype="float32").reshape(2, 3) * 2), gpu.empty((2, 3), "f4")
    y.copy_from(x)
    assert x.readonly
    assert y.read().tolist() == [[0, 2, 4], [6, 8, 10]]
