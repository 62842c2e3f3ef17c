"""Data: the arrays that tasks read and write."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import DeviceView, Layout, Memory, Operand, host_view
from ._dtypes import DType, as_elements, bfloat16, stf_code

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

    __slots__ = ("__weakref__", "_extents", "_layout", "_memory", "_operands")
    _layout: Layout
    _extents: tuple[int, ...]
    _memory: Memory | None
    _operands: list[Operand | None]  # by whether the task only reads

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
        self._operands = [None, None]
        self._note(memory)
        return self

    def _note(self, memory: Memory) -> None:
        self._memory = memory
        self._pointer_class = 2 * stf_code(self._layout.dtype) + (memory.address % 16 == 0)

    def _operand(self, readonly: bool) -> Operand:
        operand = self._operands[readonly] = Operand.of(self._layout, readonly)
        return operand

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

    def __bool__(self) -> NoReturn:
        raise TypeError("a datum has no truth value; use item(), or a context's if_ or while_")

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a datum is no NumPy array; use read() or acquire()")

    def fill(self, value: object) -> None:
        """Record a task that sets every element to the value."""
        element = as_elements(value, self.dtype)
        if element.size != 1:
            raise ValueError(f"fill takes one value, and not {element.size}; see upload")
        self._write(element.tobytes(), True)

    def upload(self, values: npt.ArrayLike) -> None:
        """Record a task that sets the elements to a copy of small host values, taken now."""
        elements = as_elements(values, self.dtype)
        if elements.shape != self.shape:
            elements = np.broadcast_to(elements, self.shape)
        self._write(elements.reshape(self._extents).tobytes("F"), False)

    def read(self) -> npt.NDArray[Any]:
        """Return the contents as a new NumPy array. It submits if need be, and waits."""
        with self._acquired(IN) as address:
            return host_view(address, self._layout, True).copy()

    def item(self) -> Any:  # noqa: ANN401
        """Read the only element, as a Python number."""
        array = self.read()
        if self.dtype == bfloat16:
            array = (array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
        return array.item()

    @contextlib.contextmanager
    def acquire(self, mode: Mode = "inout") -> Iterator[npt.NDArray[Any]]:
        """Borrow the contents as a NumPy array, whose changes count until the `with` ends.

        It submits if need be, and waits. A wrapped host array is itself up to date meanwhile.
        """
        kind = _mode_number(mode)
        with self._acquired(kind) as address:
            memory = self._memory
            if memory is not None and memory.address == address:
                yield host_view(address, self._layout, kind == IN, memory.owner)
                return
            # The caller may keep the array for longer than stf keeps its memory.
            lent = host_view(address, self._layout, kind == IN)
            array = lent.copy()
            array.flags.writeable = kind != IN
            try:
                yield array
            finally:
                if kind != IN and self._is_open():
                    lent[...] = array

    def _is_open(self) -> bool:
        return self._memory is not None and not self.context.closed

    @contextlib.contextmanager
    def _acquired(self, kind: int) -> Iterator[int]:
        context = self.context
        with context._turn():
            context._await(context._event(self))
            address = self._borrow(kind, None)
            try:
                context._retire()
                yield address
            finally:
                if self._is_open():
                    self._give_back(None)

    @contextlib.contextmanager
    def freeze(self, mode: Mode = "inout", stream: object = None) -> Iterator[DeviceView | Any]:
        """Borrow the device memory for work on a stream, until the `with` ends, without waiting.

        Pass what it gives to torch.as_tensor or cupy.asarray. Neither that nor the tensor may be used
        afterwards. The stream defaults to the current one.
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
        self._note(memory)

    def close(self) -> None:
        """Destroy the datum now. For a wrapped one this submits, waits and writes the array back."""
        try:
            self._destroy()
        finally:
            if not self._has_handle:
                self._memory = None
