"""Python functions as tasks."""

import abc
import contextlib
import itertools
import math
import signal
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from ._arrays import Layout, Operand, host_view, is_array
from ._core import Access, defer_interrupt
from ._data import IN, Data

HOST, BACKGROUND, PURE, UNCAPTURED = range(4)

_serials = itertools.count(1)


class Library(abc.ABC):
    """An array library, as one context's tasks use it."""

    def prepare(self) -> None:  # noqa: B027
        """Do on the device what may not be done during a capture."""

    def close(self) -> None:  # noqa: B027
        """Free the memory now. The collector might otherwise do so during a capture."""

    @abc.abstractmethod
    def view(self, address: int, operand: Operand, on_device: bool) -> object:
        """The array that a function receives."""

    def scope(self, stream: int) -> contextlib.AbstractContextManager[object]:
        """Sends the library's work to the stream, which is 0 on the host."""
        return contextlib.nullcontext()


class NumPy(Library):
    def view(self, address: int, operand: Operand, on_device: bool) -> object:
        return host_view(address, operand.layout, operand.readonly)


class Snapshots(Library):
    """A background task's copies, in which stf's first index is the fastest."""

    def view(self, address: int, operand: Operand, on_device: bool) -> object:
        extents = operand.extents
        strides = tuple(math.prod(extents[:d]) for d in range(len(extents)))
        copy = host_view(address, Layout(operand.layout.dtype, extents, strides), True)
        return copy.reshape(operand.layout.shape)


class Function:
    """A function of PyTorch's or CuPy's arrays, which Context.call records as a task."""

    def __init__(self, function: Callable[..., object], library: Callable[[], Library],
                 capture: bool) -> None:
        self.__wrapped__ = function
        self.__doc__ = function.__doc__
        self._library = library
        self._kind = PURE if capture else UNCAPTURED

    def __call__(self, *args: object, **kwargs: object) -> object:
        """Run it at once, on ordinary arrays."""
        return self.__wrapped__(*args, **kwargs)


def _on_interrupt(number: int, frame: object) -> None:
    if defer_interrupt():
        raise KeyboardInterrupt


@contextlib.contextmanager
def _sheltered() -> Iterator[None]:
    """A first Ctrl-C lets a task on the main thread finish, and a second does not."""
    if (threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler):
        yield
        return
    signal.signal(signal.SIGINT, _on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _forget_locals(error: BaseException | None, seen: set[int]) -> None:
    """A traceback would keep the task's arrays for longer than their memory lasts."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    traceback.clear_frames(error.__traceback__)
    for other in (error.__cause__, error.__context__, *getattr(error, "exceptions", ())):
        _forget_locals(other, seen)


class Task:
    """A function with its arguments. The extension calls it with its data's addresses."""

    def __init__(self, function: Callable[..., object], library: Library, args: Sequence[object],
                 kind: int, failures: list[BaseException]) -> None:
        self.function, self.library, self.args, self.kind = function, library, args, kind
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self.serial = next(_serials)
        self.failures = failures

    def __call__(self, addresses: Iterable[int], stream: int) -> bool:
        try:
            left = iter(addresses)
            with _sheltered(), self.library.scope(stream):
                result = self.function(*[
                    self.library.view(next(left), arg, stream != 0) if type(arg) is Operand else arg
                    for arg in self.args])
                if self.kind >= PURE and result is not None:
                    raise TypeError(f"{self.name} returned a {type(result).__name__}, which would be "
                                    "lost; write results into its arguments, as with out[...] = x")
        except BaseException as error:
            _forget_locals(error, set())
            if not self.failures:
                self.failures.append(error)
            return False
        return True


def split_arguments(args: Iterable[object]) -> tuple[list[Access | Data], tuple[object, ...]]:
    """The data, and the function's arguments with an Operand for each datum but a token."""
    data: list[Access | Data] = []
    passed: list[object] = []
    for arg in args:
        if type(arg) is Access:
            datum, readonly = arg.data, arg._kind == IN
        elif isinstance(arg, Data):
            datum, readonly = arg, arg.readonly
        else:
            passed.append(arg)
            continue
        data.append(arg)
        if not datum._is_token:
            passed.append(datum._operands[readonly] or datum._operand(readonly))
    return data, tuple(passed)


def identity_of(value: object) -> object:
    """Equal only for arguments that a captured function cannot tell apart, unlike 0, 0.0 and -0.0."""
    if isinstance(value, tuple):
        return type(value), *map(identity_of, value)
    if isinstance(value, float | complex | np.generic):
        return type(value), np.asarray(value).tobytes()
    if is_array(value) or isinstance(value, Data | Access):
        raise TypeError("each array must be wrapped by the context, and be an argument by itself")
    if not isinstance(value, Hashable):
        raise TypeError(f"stf compares a captured function's arguments, so a {type(value).__name__} "
                        "will not do; pass something hashable, such as a tuple")
    return type(value), value
