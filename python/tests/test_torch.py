import pytest

import stf

torch = pytest.importorskip("torch")
increment = stf.Loop("increment", "i", "*x += 1;", x=stf.each_inout("f4"))


def device_of(ctx):
    return "cpu" if ctx.backend == "host" else "cuda"


@stf.torch_task
def descend(w, x, rate):
    w = w.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(torch.tanh(x @ w).square().mean(), w)
    w.detach().sub_(rate * gradient)


def test_training_matches_eager_pytorch(ctx):
    torch.manual_seed(0)
    expected = torch.randn(64, 32, device=device_of(ctx))
    w, rate = ctx.wrap(expected.clone()), ctx.empty((), torch.float32)
    for step in range(1, 6):
        batch = torch.randn(64, 48, device=device_of(ctx)).T
        descend(expected, batch, 1 / step)
        rate.upload(1 / step)
        ctx.call(descend, w, ctx.wrap(batch).in_, rate.in_)
        ctx.submit()
        torch.cuda.empty_cache()
    assert torch.allclose(torch.from_numpy(w.read()), expected.cpu(), atol=1e-5)


def test_a_function_is_captured_again_only_when_its_own_arguments_change(gpu):
    calls = []

    @stf.torch_task
    def scale(x, factor):
        calls.append(factor)
        x.copy_(x * factor)

    x = gpu.wrap(torch.ones(8, device="cuda", dtype=torch.bfloat16))
    for factor in (2, 2, 2, 3, 3):
        gpu.call(scale, x, factor)
        gpu.run(increment, 4, gpu.wrap(torch.zeros(4, device="cuda")))
        gpu.submit()
    assert (calls, gpu.counters.misses) == ([2, 3], 1)
    assert x.read()[0].item() == (0x4290,)  # 72


def test_a_new_tensor_in_each_step_never_waits(gpu):
    total = gpu.empty(1000, "f4")

    def step():
        x = gpu.wrap(torch.ones(1000, device="cuda"))
        gpu.run(increment, x, x)
        total.copy_from(x)
        del x
        gpu.submit()

    for _ in range(20):
        step()
    gpu.wait()
    misses = gpu.counters.misses
    torch.cuda._sleep(10 ** 9)
    for _ in range(10):
        step()
    assert not gpu.event().done()
    assert (total.read().sum(), gpu.counters.misses) == (2000, misses)


def test_parallel_products_and_convolutions_keep_their_workspaces(gpu):
    @stf.torch_task
    def layer(out, x, weight):
        y = torch.nn.functional.conv2d(x, weight, padding=1).relu()
        out.copy_(y @ y.transpose(2, 3))

    inputs = [torch.randn(4, 8, 64, 64, device="cuda") for _ in range(10)]
    weight = torch.randn(8, 8, 3, 3, device="cuda")
    outs = [gpu.empty(x.shape, "f4") for x in inputs]
    xs, w = [gpu.wrap(x) for x in inputs], gpu.wrap(weight, readonly=True)
    for _ in range(3):
        for out, x in zip(outs, xs, strict=True):
            gpu.call(layer, out.out, x.in_, w)
        gpu.submit()
    for out, x in zip(outs, inputs, strict=True):
        expected = torch.empty_like(x)
        layer(expected, x, weight)
        assert torch.allclose(torch.from_numpy(out.read()), expected.cpu(), rtol=1e-2)


@pytest.mark.parametrize("function", [lambda x: x.uniform_(), lambda x: x.fill_(x.sum().item() + 1)])
def test_what_cannot_be_captured_says_what_to_do_and_then_works(gpu, function):
    def task(x):
        function(x)

    x = gpu.wrap(torch.ones(4, device="cuda"))
    gpu.call(stf.torch_task(task), x)
    with pytest.raises(stf.TaskError, match="capture=False"):
        gpu.submit()
    uncaptured, found = stf.torch_task(capture=False)(task), set()
    for _ in range(3):
        gpu.call(uncaptured, x)
        found.add(x.read()[0])
    assert len(found) == 3


def test_misuse_of_functions_is_refused(ctx):
    x = ctx.full(2, 0)
    with pytest.raises(TypeError, match="wrapped"):
        ctx.call(descend, x, torch.zeros(2), 1)
    with pytest.raises(TypeError, match="hashable"):
        ctx.call(descend, x, x, [1])
    ctx.call(stf.torch_task(lambda a: a + 1), x)
    with pytest.raises(stf.TaskError, match="would be lost"):
        ctx.wait()


def test_an_expanded_tensor_is_read_only(ctx):
    x = ctx.wrap(torch.arange(3.0, device=device_of(ctx)).expand(2, 3))
    y = ctx.empty((2, 3), "f4")
    ctx.call(stf.torch_task(lambda out, a: out.__setitem__(..., 2 * a)), y.out, x)
    assert (x.readonly, y.read().tolist()) == (True, [[0, 2, 4]] * 2)


def test_an_epoch_runs_inside_a_torch_graph(gpu):
    @stf.torch_task
    def square(x):
        x.copy_(x * x)

    tensor, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    x = gpu.wrap(tensor)
    with torch.cuda.graph(graph):
        tensor += 1
        gpu.run(increment, x, x)
        gpu.call(square, x)
        exported = gpu.export()
        tensor -= 3
    with exported:
        graph.replay()
        graph.replay()
    assert x.read().tolist() == [6] * 4


def test_a_borrowed_default_stream_orders_both_ways(gpu):
    with stf.Context(stream=torch.cuda.current_stream()) as ctx:
        tensor = torch.zeros(4, device="cuda")
        x = ctx.wrap(tensor)
        for _ in range(3):
            torch.cuda._sleep(10 ** 7)
            tensor *= 2
            ctx.run(increment, x, x)
            ctx.submit()
        assert tensor.tolist() == [7] * 4
