"""Trains a small network, with PyTorch for the gradients and a Triton kernel for the update.

Each step has a new batch tensor and a new learning rate, and is one launch of a cached graph.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import stf

SKIPPED = 77

try:  # by name, so that the type checker says the same with these libraries and without
    torch: Any = importlib.import_module("torch")
    triton: Any = importlib.import_module("triton")
    tl: Any = importlib.import_module("triton.language")
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(SKIPPED)

Tensor: TypeAlias = Any
jit: Callable[[Callable[..., None]], Any] = triton.jit

STEPS, BATCH, INPUTS, HIDDEN = 100, 256, 32, 128
MOMENTUM, BLOCK = 0.9, 1024


def loss_of(batch: Tensor, w1: Tensor, w2: Tensor) -> Tensor:
    """The network learns to give its input back."""
    return (torch.tanh(batch @ w1) @ w2 - batch).square().mean()


@stf.torch_task
def differentiate(batch: Tensor, w1: Tensor, w2: Tensor, g1: Tensor, g2: Tensor) -> None:
    weights = [w.detach().requires_grad_() for w in (w1, w2)]
    g1[...], g2[...] = torch.autograd.grad(loss_of(batch, *weights), weights)


@jit
def update(weight: tl.tensor, velocity: tl.tensor, gradient: tl.tensor, rate: tl.float32,
           n: tl.int32, MOMENTUM: tl.constexpr, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = MOMENTUM * tl.load(velocity + i, i < n) + tl.load(gradient + i, i < n)
    tl.store(velocity + i, v, i < n)
    tl.store(weight + i, tl.load(weight + i, i < n) - rate * v, i < n)


def train(initial: list[Tensor], batches: list[Tensor], rates: list[float]) -> list[Tensor]:
    trained = [w.clone() for w in initial]
    n = INPUTS * HIDDEN
    with stf.Context() as ctx:
        w1, w2 = (ctx.wrap(w) for w in trained)
        v1, v2 = (ctx.full(w.shape, 0, w.dtype) for w in (w1, w2))
        g1, g2 = (ctx.empty(w.shape, w.dtype) for w in (w1, w2))
        # A task is captured again when its addresses change, so each batch is copied to one place.
        x = ctx.empty((BATCH, INPUTS), torch.float32)
        ctx.submit()

        for batch, rate in zip(batches, rates, strict=True):
            x.copy_from(ctx.wrap(batch, readonly=True))
            ctx.call(differentiate, x.in_, w1.in_, w2.in_, g1.out, g2.out)
            for w, v, g in (w1, v1, g1), (w2, v2, g2):  # these two run side by side
                ctx.triton(update, triton.cdiv(n, BLOCK), w, v, g.in_, rate, n, MOMENTUM, BLOCK)
            ctx.submit()
        print(f"{ctx.counters.hits} of {STEPS} steps reused a graph")
    return trained


def train_eagerly(initial: list[Tensor], batches: list[Tensor], rates: list[float]) -> list[Tensor]:
    weights = [w.clone().requires_grad_() for w in initial]
    optimiser = torch.optim.SGD(weights, momentum=MOMENTUM)
    for batch, rate in zip(batches, rates, strict=True):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss_of(batch, *weights).backward()
        optimiser.step()
    return weights


def main() -> int:
    if not torch.cuda.is_available():
        print("skipped: there is no GPU")
        return SKIPPED
    torch.manual_seed(1)
    initial = [torch.randn(rows, columns, device="cuda") / rows**0.5
               for rows, columns in [(INPUTS, HIDDEN), (HIDDEN, INPUTS)]]
    batches = [torch.randn(BATCH, INPUTS, device="cuda") for _ in range(STEPS)]
    rates = [0.5 * (1 - step / STEPS) for step in range(STEPS)]

    expected = train_eagerly(initial, batches, rates)
    trained = train(initial, batches, rates)
    before, after = (loss_of(batches[0], *weights).item() for weights in (initial, trained))
    agrees = all(torch.allclose(a, b, atol=1e-4) for a, b in zip(trained, expected, strict=True))
    print(f"the loss fell from {before:.3f} to {after:.3f};",
          f"eager PyTorch {'agrees' if agrees else 'differs'}")
    return 0 if agrees and after < before / 10 else 1


if __name__ == "__main__":
    sys.exit(main())
