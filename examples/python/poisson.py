"""Solves Poisson's equation on the unit square by Jacobi sweeps, until the residual is small.

The whole solve is one epoch. On a GPU, the device decides when to stop.
"""

import sys

import numpy as np

import stf

N = 65  # points along a side, with the boundary
TOLERANCE = 1e-6  # of the residual, relative to the right-hand side

# f is the right-hand side times the square of the spacing.
relax = stf.Loop(
    "relax", "i, j",
    """*next = (STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) +
                STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1) + f) / 4;""",
    u=stf.near(float, 1, 1), f=stf.each_in(float), next=stf.each_out(float))

# A sweep moves each point by a quarter of its residual.
measure = stf.Loop(
    "measure", "i, j", "double residual = 4 * (next - u); *squares += residual * residual;",
    u=stf.each_in(float), next=stf.each_in(float), squares=stf.reduction("sum", float))

decide = stf.Loop(
    "decide", "i", "*more = squares > limit;",
    squares=stf.scalar(float), limit=stf.value(float), more=stf.each_out(np.int32))


def main() -> int:
    wave = np.sin(np.linspace(0, np.pi, N))
    exact = np.outer(wave, wave)
    source = 2 * np.pi**2 * exact / (N - 1) ** 2

    with stf.Context() as ctx:
        f = ctx.wrap(source, readonly=True)
        u, v = ctx.full((N, N), 0), ctx.full((N, N), 0)
        squares, more = ctx.empty(()), ctx.full((), 1, np.int32)
        rounds = ctx.empty((), np.int64)
        inside = stf.interior(u)

        with ctx.while_(more, 1000, index=rounds):
            with ctx.repeat(50):
                ctx.run(relax, inside, u, f, v)
                ctx.run(relax, inside, v, f, u)
            ctx.run(measure, inside, v, u, squares)
            ctx.run(decide, 1, squares, TOLERANCE**2 * np.square(source).sum(), more)

        error = np.abs(u.read() - exact).max()
        print(f"{100 * rounds.item()} sweeps on {ctx.description}; the error is {error:.1e}")
        return 0 if not more.item() and error < 1 / (N - 1) ** 2 else 1


if __name__ == "__main__":
    sys.exit(main())
