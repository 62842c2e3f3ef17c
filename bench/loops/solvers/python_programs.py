"""The group `python`. stf-bench holds this text, and runs it with one argument, DESCRIPTOR.

Standard input is a socket. The process answers each of these lines with one line:

    missing SYSTEM PROGRAM           why the system cannot run, or nothing
    start SYSTEM PROGRAM [SIZE...]   nothing
    run SYSTEM                       the elapsed and the host's microseconds, and the relative error
    misses SYSTEM                    a complaint if a timed epoch has missed since the last such line
    end SYSTEM                       nothing

Times are per task or step, and for jacobi per run. When jacobi starts, DESCRIPTOR is an open file of
doubles: the state before a run, and then the state after it.
"""
import abc
import functools
import importlib
import itertools
import math
import mmap
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Array: TypeAlias = Any  # NumPy's
Tensor: TypeAlias = Any
Library: TypeAlias = Any

missing: dict[str, str] = {}


def optional(name: str) -> Library:
    """Imports by name, so that the type checker says the same with the library and without."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        missing[name] = f"python3 cannot import {name}: {' '.join(str(error).split())}"
        return None


np: Any = optional("numpy")
torch: Any = optional("torch")
cupy: Any = optional("cupy")
triton: Any = optional("triton")
tl: Any = optional("triton.language")
stf: Any = optional("stf")

DEVICE = "cuda"
BACKEND = "graph"
HOST_SAMPLES = 5  # in a run


class System(abc.ABC):
    """One system's way to run one program."""

    batch: int  # epochs
    units = 1  # in an epoch

    @abc.abstractmethod
    def restore(self) -> None: ...

    @abc.abstractmethod
    def submit(self, epoch: int) -> None: ...

    @abc.abstractmethod
    def error(self) -> float: ...

    def wait(self) -> None:
        torch.cuda.synchronize()

    def new_misses(self) -> str:
        return ""

    def close(self) -> None:
        self.wait()

    def time(self, epochs: Sequence[int]) -> tuple[float, float]:
        """Returns the elapsed and the host's microseconds for each unit."""
        began = time.perf_counter()
        for epoch in epochs:
            self.submit(epoch)
        submitted = time.perf_counter()
        self.wait()
        ended = time.perf_counter()
        scale = 1e6 / (len(epochs) * self.units)
        return scale * (ended - began), scale * (submitted - began)

    def measure(self) -> tuple[float, float]:
        wall_us, _ = self.time(range(self.batch))
        return wall_us, statistics.median(
            self.time([self.batch + n])[1] for n in range(HOST_SAMPLES))


class WithStf(System):
    def __init__(self, initial: Sequence[Array]) -> None:
        self.ctx = stf.Context(backend=BACKEND)
        self.initial = [self.ctx.array(array) for array in initial]
        self.state = [self.ctx.empty(array.shape, array.dtype) for array in initial]
        self.complaint = ""

    def restore(self) -> None:
        for data, start in zip(self.state, self.initial, strict=True):
            data.copy_from(start)

    def wait(self) -> None:
        self.ctx.wait()

    def time(self, epochs: Sequence[int]) -> tuple[float, float]:
        misses = self.ctx.counters.misses
        times = super().time(epochs)
        if self.ctx.counters.misses != misses:
            reason = " ".join(self.ctx.miss_reason.split())
            self.complaint = f"not every warm epoch was a hit: {reason}"
        return times

    def new_misses(self) -> str:
        complaint, self.complaint = self.complaint, ""
        return complaint

    def close(self) -> None:
        self.ctx.close()


def capture(function: Callable[[], None]) -> Callable[[], None]:
    """Returns the replay of a graph, after the warm-up that PyTorch asks for."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        function()
    replay: Callable[[], None] = graph.replay
    return replay


# The chains. Adding and multiplying do not commute, and odd factors lose no bits, so one task out
# of order or one stale scalar spoils the result.

WIDTH = 128
CUDA_SOURCE = """
extern "C" __global__ void add(unsigned *x, unsigned value) { x[threadIdx.x] += value; }
extern "C" __global__ void multiply(unsigned *x, unsigned value) { x[threadIdx.x] *= value; }
"""


def add(x: "tl.tensor", value: "tl.tensor") -> None:
    at = x + tl.arange(0, 128)
    tl.store(at, tl.load(at) + value)


def multiply(x: "tl.tensor", value: "tl.tensor") -> None:
    at = x + tl.arange(0, 128)
    tl.store(at, tl.load(at) * value)


def odd(n: int) -> int:
    """Triton compiles a kernel again for an integer that is 1, or a multiple of 16."""
    return 2 * n + 3


class Chain:
    """A system's two operations in turn, each with its scalar."""

    def __init__(self, length: int, adder: object, multiplier: object) -> None:
        self.tasks: list[tuple[Any, int]] = [
            (multiplier if n % 2 else adder, odd(n)) for n in range(length)]

    def of(self, epoch: int) -> list[tuple[Any, int]]:
        middle = len(self.tasks) // 2
        self.tasks[middle] = self.tasks[middle][0], odd(epoch)
        return self.tasks


def chain_start() -> Array:
    return np.arange(WIDTH, dtype=np.int32)


@functools.cache
def chain_end(length: int, batch: int, changes: bool) -> Array:
    x, chain = chain_start().view(np.uint32), Chain(length, np.add, np.multiply)
    for epoch in range(batch + HOST_SAMPLES):
        for operation, value in chain.of(epoch if changes else 0):
            operation(x, np.uint32(value), out=x)
    return x.view(np.int32)


def chain_error(system: System, actual: Array, changes: bool = True) -> float:
    return float(np.mean(actual != chain_end(system.units, system.batch, changes)))


class StfChain(WithStf):
    units, batch = 1024, 20

    def __init__(self) -> None:
        super().__init__([chain_start()])
        self.chain = Chain(self.units, *self.kernels())

    def kernels(self) -> tuple[object, object]:
        return cupy.RawKernel(CUDA_SOURCE, "add"), cupy.RawKernel(CUDA_SOURCE, "multiply")

    def submit(self, epoch: int) -> None:
        ctx, (x,) = self.ctx, self.state
        for kernel, value in self.chain.of(epoch):
            ctx.launch(kernel, 1, WIDTH, x, value)
        ctx.submit()

    def error(self) -> float:
        return chain_error(self, self.state[0].read())


class StfTritonChain(StfChain):
    units, batch = 256, 64

    def kernels(self) -> tuple[object, object]:
        return triton.jit(add), triton.jit(multiply)

    def submit(self, epoch: int) -> None:
        ctx, (x,) = self.ctx, self.state
        for kernel, value in self.chain.of(epoch):
            ctx.triton(kernel, 1, x, value)
        ctx.submit()


class TorchChain(System):
    units, batch = StfChain.units, StfChain.batch

    def __init__(self) -> None:
        with torch.inference_mode():
            self.x = torch.from_numpy(chain_start()).to(DEVICE, copy=True)
        self.chain = Chain(self.units, self.x.add_, self.x.mul_)

    def restore(self) -> None:
        with torch.inference_mode():
            self.x.copy_(torch.from_numpy(chain_start()))

    def submit(self, epoch: int) -> None:
        with torch.inference_mode():
            for operation, value in self.chain.of(epoch):
                operation(value)

    def error(self) -> float:
        return chain_error(self, self.x.cpu().numpy())


class TorchGraphChain(TorchChain):
    def __init__(self) -> None:
        super().__init__()
        self.replay = capture(functools.partial(super().submit, 0))

    def submit(self, epoch: int) -> None:
        self.replay()

    def error(self) -> float:
        return chain_error(self, self.x.cpu().numpy(), changes=False)


class TritonChain(TorchChain):
    units, batch = StfTritonChain.units, StfTritonChain.batch

    def __init__(self) -> None:
        super().__init__()
        self.chain = Chain(self.units, triton.jit(add)[(1,)], triton.jit(multiply)[(1,)])

    def submit(self, epoch: int) -> None:
        x = self.x
        for launch, value in self.chain.of(epoch):
            launch(x, value)


# The training step.

LAYERS = (784, 512, 512, 10)
EXAMPLES = 256
STEPS = 200


@functools.cache
def training_inputs() -> list[Array]:
    """The examples, their targets, and then each layer's weights and biases."""
    random = np.random.default_rng(1)
    arrays = [random.normal(size=(EXAMPLES, width)) for width in (LAYERS[0], LAYERS[-1])]
    for inputs, outputs in itertools.pairwise(LAYERS):
        arrays += [random.normal(size=(inputs, outputs)) / math.sqrt(inputs), np.zeros(outputs)]
    return [array.astype(np.float32) for array in arrays]


def rate_of(step: int) -> float:
    return 0.05 / (1 + step / 10)


def gradients_of(x: Tensor, target: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    for n in range(0, len(parameters), 2):
        x = torch.addmm(parameters[n + 1], x.tanh() if n else x, parameters[n])
    return list(torch.autograd.grad(torch.nn.functional.mse_loss(x, target), parameters))


def descend(parameters: Sequence[Tensor], gradients: Sequence[Tensor], rate: Tensor) -> None:
    """What torch.optim.SGD(fused=True) calls. The rate is a float or a tensor."""
    with torch.no_grad():
        torch._fused_sgd_(parameters, gradients, [], weight_decay=0.0, momentum=0.0, lr=rate,
                          dampening=0.0, nesterov=False, maximize=False, is_first_step=False)


def change_in(parameters: Sequence[Array]) -> Array:
    return np.concatenate([(after - before).ravel() for after, before
                           in zip(parameters, training_inputs()[2:], strict=True)])


@functools.cache
def expected_change() -> Array:
    eager = TorchTraining()
    for step in range(STEPS + HOST_SAMPLES):
        eager.submit(step)
    return change_in(eager.read())


def training_error(parameters: Sequence[Array]) -> float:
    # Not numpy.linalg.norm, whose BLAS threads would go on spinning into the next run.
    expected = expected_change()
    return math.sqrt(np.square(change_in(parameters) - expected).sum() / np.square(expected).sum())


class TorchTraining(System):
    batch = STEPS

    def __init__(self) -> None:
        self.x, self.target, *self.initial = [
            torch.from_numpy(array).to(DEVICE) for array in training_inputs()]
        self.parameters = [start.clone().requires_grad_() for start in self.initial]

    def restore(self) -> None:
        with torch.no_grad():
            torch._foreach_copy_(self.parameters, self.initial)

    def step(self, rate: Tensor) -> None:
        descend(self.parameters, gradients_of(self.x, self.target, self.parameters), rate)

    def submit(self, epoch: int) -> None:
        self.step(rate_of(epoch))

    def read(self) -> list[Array]:
        return [parameter.detach().cpu().numpy() for parameter in self.parameters]

    def error(self) -> float:
        return training_error(self.read())


class TorchGraphTraining(TorchTraining):
    def __init__(self) -> None:
        super().__init__()
        self.rate = torch.zeros((), device=DEVICE)
        self.replay = capture(lambda: self.step(self.rate))

    def submit(self, epoch: int) -> None:
        self.rate.fill_(rate_of(epoch))
        self.replay()


def differentiate(x: Tensor, target: Tensor, *tensors: Tensor) -> None:
    """Takes the parameters, and then their gradients."""
    count = len(tensors) // 2
    parameters = [tensor.detach().requires_grad_() for tensor in tensors[:count]]
    torch._foreach_copy_(tensors[count:], gradients_of(x, target, parameters))


def update(rate: Tensor, *tensors: Tensor) -> None:
    count = len(tensors) // 2
    descend(tensors[:count], tensors[count:], rate)


class StfTraining(WithStf):
    batch = STEPS

    def __init__(self) -> None:
        x, target, *parameters = training_inputs()
        super().__init__(parameters)
        expected_change()  # PyTorch loads its libraries here, and not in a capture
        self.x, self.target = self.ctx.array(x), self.ctx.array(target)
        self.gradients = [self.ctx.empty(array.shape, np.float32) for array in parameters]
        self.rate = self.ctx.empty((), np.float32)
        self.differentiate, self.update = stf.torch_task(differentiate), stf.torch_task(update)

    def submit(self, epoch: int) -> None:
        ctx, parameters, gradients = self.ctx, self.state, self.gradients
        self.rate.upload(rate_of(epoch))
        ctx.call(self.differentiate, self.x.in_, self.target.in_, *[p.in_ for p in parameters],
                 *[g.out for g in gradients])
        ctx.call(self.update, self.rate.in_, *parameters, *[g.in_ for g in gradients])
        ctx.submit()

    def error(self) -> float:
        return training_error([data.read() for data in self.state])


class StfJacobi(WithStf):
    def __init__(self, n: int, sweeps: int) -> None:
        with mmap.mmap(int(sys.argv[1]), 0) as memory:
            initial, expected = np.frombuffer(memory).reshape(2, 2, n, n).copy()
        super().__init__(initial)
        self.sweeps = sweeps
        self.relax = stf.Loop(
            "relax", "i, j", """*next = (STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) +
                                         STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1)) / 4;""",
            u=stf.near(float, 1, 1), next=stf.each_out(float))

        # A check on the host would start each run with cold caches, which the C system is spared.
        self.expected = [self.ctx.array(array) for array in expected]
        self.norm = math.sqrt(np.square(expected).sum())
        self.squares = self.ctx.empty(())
        self.compare = stf.Loop(
            "compare", "i, j", "*squares += (x - y) * (x - y);", x=stf.each_in(float),
            y=stf.each_in(float), squares=stf.reduction("sum", float, accumulate=True))

    def submit(self, epoch: int) -> None:
        ctx, (a, b) = self.ctx, self.state
        interior = stf.interior(a)
        with ctx.repeat(self.sweeps // 2):
            ctx.run(self.relax, interior, a, b)
            ctx.run(self.relax, interior, b, a)
        ctx.submit()

    def measure(self) -> tuple[float, float]:
        return self.time([0])

    def error(self) -> float:
        self.squares.fill(0)
        for actual, expected in zip(self.state, self.expected, strict=True):
            self.ctx.run(self.compare, actual, actual, expected, self.squares)
        return math.sqrt(self.squares.item()) / self.norm


# For each program and system, its class and the libraries that it needs besides NumPy.
SYSTEMS: dict[tuple[str, str], tuple[Callable[..., System], list[str]]] = {
    ("chain", "stf-python"): (StfChain, ["stf", "cupy"]),
    ("chain", "torch"): (TorchChain, ["torch"]),
    ("chain", "torch-graph"): (TorchGraphChain, ["torch"]),
    ("triton", "stf-python"): (StfTritonChain, ["stf", "torch", "triton"]),
    ("triton", "triton"): (TritonChain, ["torch", "triton"]),
    ("torch", "stf-python"): (StfTraining, ["stf", "torch"]),
    ("torch", "torch"): (TorchTraining, ["torch"]),
    ("torch", "torch-graph"): (TorchGraphTraining, ["torch"]),
    ("jacobi", "stf-python"): (StfJacobi, ["stf"]),
}


def run(system: System) -> str:
    system.restore()
    system.wait()
    wall_us, host_us = system.measure()
    error = system.error()
    return f"{wall_us} {host_us} {error if math.isfinite(error) else sys.float_info.max}"


def answer(started: dict[str, System], request: str, name: str, program: str = "",
           *sizes: str) -> str:
    if request == "missing":
        libraries = ["numpy", *SYSTEMS[program, name][1]]
        return next((missing[library] for library in libraries if library in missing), "")
    if request == "run":
        return run(started[name])
    if request == "misses":
        return started[name].new_misses()
    if request == "start":
        started[name] = SYSTEMS[program, name][0](*map(int, sizes))
    else:
        started.pop(name).close()
    return ""


def main() -> None:
    started: dict[str, System] = {}
    for line in sys.stdin:
        os.write(sys.stdin.fileno(), f"{answer(started, *line.split())}\n".encode())


if __name__ == "__main__":
    main()
