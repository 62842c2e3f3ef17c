import pytest

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def axpy(x, y, a, n, stride=1, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    term = a if x is None else a * tl.load(x + i * stride, i < n)
    tl.store(y + i, tl.load(y + i, i < n) + term, i < n)


@triton.jit
def product(a, b, c, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def test_each_specialisation_matches_tritons_own_launch(gpu):
    torch = pytest.importorskip("torch")
    source = torch.arange(2048.0, device="cuda")
    expected = torch.zeros(512, device="cuda")
    y = gpu.wrap(expected.clone())
    for offset, a, n, options in 2 * [
        (0, 2.0, 512, {}), (1, 2.0, 512, {}), (0, 3, 511, {}), (0, 1, 1, {}),
        (0, 0.5, 500, {"stride": 3, "BLOCK": 128, "num_warps": 2}), (None, 4.0, 512, {}),
    ]:
        x = None if offset is None else source[offset:]

        def grid(meta):
            return (triton.cdiv(meta["n"], meta["BLOCK"]),)

        axpy[grid](x, expected, a, n, **options)
        gpu.triton(axpy, grid, None if x is None else gpu.wrap(x, readonly=True), y, a, n=n, **options)
    assert y.read().tolist() == expected.tolist()


def test_shared_memory_halves_and_hits(gpu):
    a, c = gpu.full((128, 128), 0.5, "f2"), gpu.empty((128, 128), "f4")
    gpu.submit()
    for _ in range(3):
        gpu.triton(product, 1, a.in_, a.in_, c.out, 128)
        gpu.submit()
    assert (c.read() == 32).all()
    assert gpu.counters.hits == 2


def test_an_autotuner_is_refused_with_advice(gpu):
    tuned = triton.autotune([triton.Config({"BLOCK": 64})], ["n"])(axpy)
    with pytest.raises(TypeError, match=r"pass its \.fn"):
        gpu.triton(tuned, 1, None, gpu.empty(1), 1.0, 1)
