"""Running PyTorch and CuPy inside a task.

A graph goes on using the memory that its capture allocated and freed. So that memory comes from a pool
that lasts as long as the context. Both libraries reuse a block only on the stream that had it, and
tasks that may run together are captured on different streams, so such tasks never share one.
"""

import contextlib
import functools
import importlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, overload

from ._arrays import DeviceView, Layout, Operand, host_view
from ._dtypes import as_dtype, bfloat16, plain_name
from ._tasks import Function, Library


class Torch(Library):
    def __init__(self) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.pool: Any = None
        self.thread = threading.local()

    def prepare(self) -> None:
        if not hasattr(self.thread, "blas") and not self.torch.cuda.is_current_stream_capturing():
            self.thread.blas = self.torch.cuda.current_blas_handle()

    def close(self) -> None:
        self.pool = None

    def view(self, address: int, operand: Operand, on_device: bool) -> object:
        torch, layout = self.torch, operand.layout
        dtype = getattr(torch, plain_name(layout.dtype))
        if 0 in layout.shape:
            return torch.empty(layout.shape, dtype=dtype, device="cuda" if on_device else "cpu")
        if layout.dtype == bfloat16:
            layout = Layout(as_dtype("int16"), layout.shape, layout.strides)
        tensor = (torch.as_tensor(DeviceView(address, layout), device="cuda") if on_device
                  else torch.from_numpy(host_view(address, layout, False)))
        return tensor if tensor.dtype == dtype else tensor.view(dtype)

    @contextlib.contextmanager
    def scope(self, stream: int) -> Iterator[None]:
        # Autograd's threads would allocate outside the pool.
        with self.torch.autograd.set_multithreading_enabled(False), contextlib.ExitStack() as stack:
            if stream:
                cuda = self.torch.cuda
                if self.pool is None:  # made here, where the context's device is current
                    self.pool = cuda.MemPool()
                stack.enter_context(cuda.stream(cuda.ExternalStream(stream)))
                stack.enter_context(cuda.use_mem_pool(self.pool))
            yield


class _Handle:
    """A stream, in the protocol of cuda.core."""

    def __init__(self, stream: int) -> None:
        self.stream = stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.stream


class _NoRandomNumbers:
    def __getattr__(self, name: str) -> NoReturn:
        raise RuntimeError(f"cupy.random's {name} would give the same numbers in every epoch")


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy: Any = importlib.import_module("cupy")
        self.pool: Any = None

    def prepare(self) -> None:
        if self.pool is not None:
            return
        cuda = self.cupy.cuda
        blocks: list[object] = []  # the pool would free its own when the device is full

        def allocate(size: int) -> object:
            blocks.append(cuda.MemoryPointer(cuda.Memory(size), 0))
            return blocks[-1]

        self.pool = cuda.MemoryPool(allocate)

    def close(self) -> None:
        self.pool = None

    def view(self, address: int, operand: Operand, on_device: bool) -> object:
        if not on_device:
            return host_view(address, operand.layout, operand.readonly)
        return self.cupy.asarray(DeviceView(address, operand.layout))

    @contextlib.contextmanager
    def scope(self, stream: int) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if stream:
                cuda = self.cupy.cuda
                given = stack.enter_context(cuda.Stream.from_external(_Handle(stream)))
                if given.is_capturing():
                    stack.enter_context(self._without_random_numbers())
                stack.enter_context(cuda.using_allocator(self.pool.malloc))
            yield

    @contextlib.contextmanager
    def _without_random_numbers(self) -> Iterator[None]:
        """CuPy's global state lives on the host, so a graph would repeat what it has drawn."""
        states, device = self.cupy.random._generator._random_states, self.cupy.cuda.Device().id
        own = states.get(device)
        states[device] = _NoRandomNumbers()
        try:
            yield
        finally:
            del states[device]
            if own is not None:
                states[device] = own


class _Decorator:
    def __init__(self, library: Callable[[], Library], doc: str) -> None:
        self._library = library
        self.__doc__ = doc

    @overload
    def __call__(self, function: Callable[..., object], /, *, capture: bool = True) -> Function: ...

    @overload
    def __call__(self, /, *, capture: bool) -> Callable[[Callable[..., object]], Function]: ...

    def __call__(self, function: Callable[..., object] | None = None, /, *, capture: bool = True
                 ) -> Function | Callable[[Callable[..., object]], Function]:
        make = functools.partial(Function, library=self._library, capture=capture)
        return make if function is None else make(function)


_DOC = """Decorate a function of {}, for Context.call.

It writes its results into its arguments. It is captured once, and again only when its arguments
change. With capture=False it is called in every epoch, and may synchronise or draw random numbers.
"""
torch_task = _Decorator(Torch, _DOC.format("PyTorch tensors"))
cupy_task = _Decorator(CuPy, _DOC.format("CuPy arrays"))
