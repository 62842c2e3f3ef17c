"""Data: the arrays that tasks read and write."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import DeviceView, Layout, Memory, host_view
from ._dtypes import DType, as_elements, stf_code

if TYPE_CHECKING:
    from ._context import Context

Mode: TypeAlias = Literal["in", "out", "inout"]
IN = 1
_MODES = {"in": IN, "out": 2, "inout": 3}
_OWNED, _WRAPPED, _TOKEN = range(3)


def _mode_number(mode: Mode) -> int:
    if mode not in _MODES:
        raise ValueError(f"the mode must be 'in', 'out' or 'inout', not {mode!r}")
    return _MODES[mode]


class Data(_core.Data):
    """An array whose contents stf keeps on the host, on the device or on both.

    A context makes one. Give a task `x.in_`, `x.out` or `x.inout`. Plain `x` means `x.inout`, or
    `x.in_` if it is read-only. Dropping the last reference destroys the datum without waiting.
    """

    __slots__ = ("__weakref__", "_extents", "_layout")
    _layout: Layout
    _extents: tuple[int, ...]

    @classmethod
    def _make(cls, context: "Context", source: Memory | Layout | None, label: str | None) -> Self:
        """Wrapped, owned, or a token."""
        if isinstance(source, Memory):
            kind, memory = _WRAPPED, source
        else:
            kind = _TOKEN if source is None else _OWNED
            memory = Memory(0, source or Layout(np.dtype("V1"), (0,), (1,)), False, None)
        layout = memory.layout.for_stf()
        self = cls(context, kind, layout, stf_code(memory.layout.dtype), memory.address,
                   memory.owner, memory.readonly, label)
        self._layout, self._extents = memory.layout, layout[1]
        self._classify(memory.address)
        return self

    def _classify(self, address: int) -> None:
        self._pointer_class = 2 * self._layout.dtype.num + (address % 16 == 0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents. Axis d is a loop's index d."""
        return self._layout.shape

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._layout.dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements. Every copy of the datum has them, so a kernel must too."""
        return self._layout.strides

    def __repr__(self) -> str:
        return "<stf token>" if self._is_token else f"<stf.Data {self.dtype}{list(self.shape)}>"

    def __reduce__(self) -> str:
        raise TypeError("a datum cannot be pickled or copied; use read() or copy_from()")

    def fill(self, value: object) -> None:
        """Record a task that sets every element to the value."""
        self._write(as_elements(value, self.dtype).tobytes(), True)

    def upload(self, values: npt.ArrayLike) -> None:
        """Record a task that sets the elements to a copy of small host values, taken now."""
        elements = as_elements(values, self.dtype)
        if elements.shape != self.shape:
            elements = np.broadcast_to(elements, self.shape)
        self._write(elements.reshape(self._extents).tobytes("F"), False)

    def read(self) -> npt.NDArray[Any]:
        """Return the contents as a new NumPy array. It submits if need be, and waits."""
        with self.acquire("in") as array:
            return array.copy()

    def item(self) -> Any:
        """Read the only element, as a Python number."""
        return self.read().item()

    @contextlib.contextmanager
    def acquire(self, mode: Mode = "inout") -> Iterator[npt.NDArray[Any]]:
        """Borrow the contents as a NumPy array, until the `with` ends.

        It submits if need be, and waits. A wrapped host array is itself up to date meanwhile.
        """
        kind, context = _mode_number(mode), self.context
        with context._turn():
            context._await(context._event(self))
            address = self._borrow(kind, None)
            try:
                context._retire()
                yield host_view(address, self._layout, kind == IN)
            finally:
                if not context.closed:
                    self._give_back(None)

    @contextlib.contextmanager
    def freeze(self, mode: Mode = "inout", stream: object = None) -> Iterator[DeviceView | Any]:
        """Borrow the device memory for work on a stream, until the `with` ends, without waiting.

        Pass what it gives to torch.as_tensor or cupy.asarray. The stream defaults to the current one.
        """
        kind, context = _mode_number(mode), self.context
        handle = context._stream_for(stream)
        address = self._borrow(kind, handle)
        try:
            yield (DeviceView(address, self._layout) if handle
                   else host_view(address, self._layout, kind == IN))
        finally:
            if not context.closed:
                self._give_back(handle)

    def rebind(self, array: object) -> None:
        """Make a wrapped datum stand for another array of the same dtype, shape and strides."""
        memory = self.context._find_memory(array)
        if memory.layout != self._layout:
            raise ValueError(f"the array has {memory.layout}, and the datum {self._layout}")
        if memory.readonly and not self.readonly:
            raise ValueError("the array is read-only, and the datum is not")
        self._rebind(memory.address, memory.owner)
        self._classify(memory.address)

    def close(self) -> None:
        """Destroy the datum now. For a wrapped one this submits, waits and writes the array back."""
        self._destroy()
