"""The workloads in PyTorch. stf-bench holds this text, and runs it with these arguments:

    DESCRIPTOR jacobi N SWEEPS
    DESCRIPTOR hdiff N LEVELS CALLS
    DESCRIPTOR softmax|layernorm ROWS LENGTH CALLS
    DESCRIPTOR atax|transpose|nbody N CALLS

DESCRIPTOR is an open file of numbers: the state before a run, and then the state after it.

Standard input is a socket. The process sends the line "busy" before each compilation, and then a
line that ranks the formulations and modes. For each line that it receives, it makes one run with
the fastest, and answers with the elapsed and the host's microseconds, and the relative error.
"""
import importlib
import math
import mmap
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

# A pool of compiling processes takes longer to start than these few kernels take to compile.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
# Imported by name, so that the type checker says the same with PyTorch and without.
torch: Any = importlib.import_module("torch")
Tensor: TypeAlias = Any

DEVICE = "cuda"
MODES = ["default", "reduce-overhead"]


def mean_of_neighbours(u: Tensor) -> Tensor:
    return (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1]) / 4


def jacobi_in_slices(a: Tensor, b: Tensor) -> None:
    b[1:-1, 1:-1] = mean_of_neighbours(a)
    a[1:-1, 1:-1] = mean_of_neighbours(b)


def swept(u: Tensor) -> Tensor:
    index = torch.arange(u.shape[0], device=u.device)
    is_inside = (index > 0) & (index < u.shape[0] - 1)
    means = torch.nn.functional.pad(mean_of_neighbours(u), (1, 1, 1, 1))
    return torch.where(is_inside[:, None] & is_inside, means, u)


def jacobi_in_whole_rows(a: Tensor, b: Tensor) -> None:
    """Writes the boundary again, so that the stores are aligned."""
    b.copy_(swept(a))
    a.copy_(swept(b))


def limited(flux: Tensor, slope: Tensor) -> Tensor:
    return torch.where(flux * slope > 0, 0.0, flux)


def hdiff_in_stages(u: Tensor, coefficient: Tensor, result: Tensor) -> None:
    c = u[:, 1:-1, 1:-1]
    lap = 4 * c - (u[:, 1:-1, :-2] + u[:, 1:-1, 2:] + u[:, :-2, 1:-1] + u[:, 2:, 1:-1])
    fx = limited(lap[:, 1:-1, 1:] - lap[:, 1:-1, :-1], c[:, 1:-1, 1:] - c[:, 1:-1, :-1])
    fy = limited(lap[:, 1:, 1:-1] - lap[:, :-1, 1:-1], c[:, 1:, 1:-1] - c[:, :-1, 1:-1])
    divergence = fx[:, :, 1:] - fx[:, :, :-1] + fy[:, 1:] - fy[:, :-1]
    result.copy_(c[:, 1:-1, 1:-1] - coefficient * divergence)


def hdiff_at_each_cell(u: Tensor, coefficient: Tensor, result: Tensor) -> None:
    """Gives every term the result's shape, so that all of them can be one kernel."""
    n = result.shape[-1]

    def at(i: int, j: int) -> Tensor:
        return u[:, 2 + j:2 + j + n, 2 + i:2 + i + n]

    def lap(i: int, j: int) -> Tensor:
        return 4 * at(i, j) - (at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1))

    def fx(i: int) -> Tensor:
        return limited(lap(i, 0) - lap(i - 1, 0), at(i, 0) - at(i - 1, 0))

    def fy(j: int) -> Tensor:
        return limited(lap(0, j) - lap(0, j - 1), at(0, j) - at(0, j - 1))

    result.copy_(at(0, 0) - coefficient * (fx(1) - fx(0) + fy(1) - fy(0)))


def softmax_of(x: Tensor, y: Tensor) -> None:
    y.copy_(torch.softmax(x, dim=1))


def layernorm_of(x: Tensor, scale: Tensor, shift: Tensor, y: Tensor) -> None:
    y.copy_(torch.nn.functional.layer_norm(x, scale.shape, scale, shift))


def atax_by_products(a: Tensor, x: Tensor, y: Tensor) -> None:
    y.copy_(a.T @ (a @ x))


def atax_by_sums(a: Tensor, x: Tensor, y: Tensor) -> None:
    y.copy_((a * (a * x).sum(1, keepdim=True)).sum(0))


def transpose_of(a: Tensor, b: Tensor) -> None:
    b.copy_(a.T)


def attract(bodies: Tensor, pull: Tensor) -> None:
    apart = [bodies[None, :, d] - bodies[:, None, d] for d in range(3)]
    inverse = torch.rsqrt(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2 + 0.01)
    factor = bodies[None, :, 3] * inverse ** 3
    pull.copy_(torch.stack([(factor * along).sum(1) for along in apart]))


@dataclass
class Program:
    shapes: list[tuple[int, ...]]  # of the arrays in the state, with the last index fastest
    formulations: list[Callable[..., None]]  # each takes those arrays
    calls: int  # in a run
    dtype: Any = torch.float64
    inputs: int = 0  # the first arrays, which the check leaves out


def jacobi(n: int, sweeps: int) -> Program:
    return Program([(n, n), (n, n)], [jacobi_in_slices, jacobi_in_whole_rows], sweeps // 2)


def hdiff(n: int, levels: int, calls: int) -> Program:
    return Program([(levels, n + 4, n + 4), (levels, n, n), (levels, n, n)],
                   [hdiff_in_stages, hdiff_at_each_cell], calls)


def softmax(rows: int, length: int, calls: int) -> Program:
    return Program([(rows, length)] * 2, [softmax_of], calls, torch.float32, 1)


def layernorm(rows: int, length: int, calls: int) -> Program:
    return Program([(rows, length), (length,), (length,), (rows, length)], [layernorm_of], calls,
                   torch.float32, 3)


def atax(n: int, calls: int) -> Program:
    return Program([(n, n), (n,), (n,)], [atax_by_products, atax_by_sums], calls, inputs=2)


def transpose(n: int, calls: int) -> Program:
    return Program([(n, n)] * 2, [transpose_of], calls, torch.float32, 1)


def nbody(n: int, calls: int) -> Program:
    return Program([(n, 4), (3, n)], [attract], calls, torch.float32, 1)


class Problem:
    def __init__(self, program: Program, descriptor: int) -> None:
        with mmap.mmap(descriptor, 0) as memory:
            both = torch.frombuffer(memory, dtype=program.dtype).to(DEVICE, copy=True)
        os.close(descriptor)
        self.initial, self.expected = both.chunk(2)
        self.sizes = [math.prod(shape) for shape in program.shapes]
        self.calls = program.calls
        self.inputs = program.inputs
        self.arrays = [both.new_empty(shape) for shape in program.shapes]
        # Otherwise reduce-overhead copies the inputs, or makes no graph where they are written.
        for array in self.arrays:
            torch._dynamo.mark_static_address(array)

    def run(self, function: Callable[..., None]) -> tuple[float, float]:
        """Returns the elapsed and the host's microseconds."""
        for array, start in zip(self.arrays, self.initial.split(self.sizes), strict=True):
            array.copy_(start.view_as(array))
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(self.calls):
            function(*self.arrays)
        submitted = time.perf_counter()
        torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - began), 1e6 * (submitted - began)

    def error(self) -> float:
        actual = torch.cat([array.flatten() for array in self.arrays[self.inputs:]])
        expected = self.expected[-len(actual):]
        error = float((actual - expected).norm() / expected.norm())
        return error if math.isfinite(error) else sys.float_info.max


def say(line: str) -> None:
    os.write(sys.stdin.fileno(), f"{line}\n".encode())


def fastest(program: Program, problem: Problem) -> tuple[str, Callable[..., None]]:
    compiled: dict[str, Callable[..., None]] = {}
    times: dict[str, float] = {}
    for formulation in program.formulations:
        for mode in MODES:
            say("busy")
            name = f"{formulation.__name__} {mode}"
            compiled[name] = torch.compile(formulation, mode=mode, fullgraph=True, dynamic=False)
            problem.run(compiled[name])
            times[name] = statistics.median(problem.run(compiled[name])[0] for _ in range(3))
    best, *others = sorted(times, key=times.__getitem__)
    ratios = [f"{name}: {times[name] / times[best]:.2f}x" for name in others]
    return "; ".join([best, *ratios]), compiled[best]


def main() -> None:
    descriptor, name, *sizes = sys.argv[1:]
    makers: list[Callable[..., Program]] = [jacobi, hdiff, softmax, layernorm, atax, transpose,
                                            nbody]
    program = {maker.__name__: maker for maker in makers}[name](*map(int, sizes))
    torch.set_grad_enabled(False)
    problem = Problem(program, int(descriptor))
    choice, function = fastest(program, problem)
    say(choice)
    for _ in sys.stdin:
        wall_us, host_us = problem.run(function)
        say(f"{wall_us} {host_us} {problem.error()}")


if __name__ == "__main__":
    main()
