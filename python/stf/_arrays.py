"""Other libraries' arrays and streams: finding their memory, and showing them ours."""

import dataclasses
import math
import sys
import weakref
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core
from ._dtypes import DType, Foreign, as_dtype, from_dlpack

MAX_RANK = 4
LEGACY_STREAM = 1
_DLPACK_ON_DEVICE = {1: False, 2: True, 3: False, 13: True}  # CPU, CUDA, pinned, managed
_DLPACK_READ_ONLY = 1


class Layout(NamedTuple):
    """An array's elements. The strides count elements, and are 0 where it is broadcast."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, dtype: DType, shape: tuple[int, ...], strides: tuple[int, ...] | None) -> "Layout":
        """Strides that reach no second element become those of C order, so equal layouts are equal."""
        packed = tuple(math.prod(max(n, 1) for n in shape[d + 1:]) for d in range(len(shape)))
        if strides is None or strides == packed or 0 in shape:
            return cls(dtype, shape, packed)
        strides = tuple(s if n > 1 else p for n, s, p in zip(shape, strides, packed, strict=True))
        if min(strides) < 0:
            raise ValueError("negative strides are not supported; wrap a copy of the array")
        return cls(dtype, shape, strides)

    def for_stf(self) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
        """With a rank of 1 to 4. Later axes are merged first."""
        shape, strides = list(self.shape or (1,)), list(self.strides or (1,))
        for d in reversed(range(1, len(shape))):
            if len(shape) > MAX_RANK and (strides[d - 1] == strides[d] * shape[d] or 0 in shape
                                          or 1 in shape[d - 1:d + 1]):
                strides[d - 1:d + 1] = [strides[d if shape[d] != 1 else d - 1]]
                shape[d - 1:d + 1] = [shape[d - 1] * shape[d]]
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array of over {MAX_RANK} axes must have some that are contiguous "
                             "with each other; wrap a copy of it")
        return self.dtype.itemsize, tuple(shape), tuple(stride or -1 for stride in strides)

    @property
    def broadcasts(self) -> bool:
        return 0 in self.strides


@dataclasses.dataclass(frozen=True, eq=False)
class Operand:
    """A datum as a task's function sees it. Equal ones are the same object, so they compare fast."""

    layout: Layout
    extents: tuple[int, ...]  # stf's
    readonly: bool

    @classmethod
    def of(cls, layout: Layout, readonly: bool) -> "Operand":
        return _operands.get((layout, readonly)) or _operands.setdefault(
            (layout, readonly), cls(layout, layout.for_stf()[1], readonly))


_operands: weakref.WeakValueDictionary[tuple[Layout, bool], Operand] = weakref.WeakValueDictionary()


class Memory(NamedTuple):
    """Where an array's elements are, for as long as `owner` lives."""

    address: int
    layout: Layout
    readonly: bool
    owner: object
    stream: int | None = None  # that its producer's work is on, unless that has been waited for


def _from_interface(array: object, interface: dict[str, Any], dtype: object) -> Memory:
    element = as_dtype(dtype)
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if interface.get("mask") is not None:
        raise TypeError("masked arrays are not supported")
    if strides is not None:
        if any(s % element.itemsize and n > 1 for s, n in zip(strides, shape, strict=True)):
            raise ValueError("strides must be whole numbers of elements; wrap a copy of the array")
        strides = tuple(stride // element.itemsize for stride in strides)
    address, readonly = interface["data"]
    return Memory(address, Layout.of(element, shape, strides), readonly, array,
                  interface.get("stream"))


def _from_dlpack(array: Foreign, stream: int) -> Memory:
    on_device = _DLPACK_ON_DEVICE.get(int(array.__dlpack_device__()[0]))
    if on_device is None:
        raise TypeError("the array is neither on the host nor on a CUDA device")
    options = {"stream": stream or None} if on_device else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # from a producer that predates DLPack 1
        capsule = array.__dlpack__(**options)
    address, code, shape, strides, flags = _core.read_dlpack(capsule)
    is_jax = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    return Memory(address, Layout.of(from_dlpack(code), shape, strides),
                  bool(flags & _DLPACK_READ_ONLY) or is_jax, (capsule, array))


def find_memory(array: Foreign, stream: int) -> Memory:
    """Make `stream` wait for the array's producer, or else say which stream it must wait for."""
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("masked arrays are not supported")
    if isinstance(array, np.ndarray):
        return _from_interface(array, array.__array_interface__, array.dtype)
    if getattr(array, "requires_grad", False):
        array = array.detach()
    if hasattr(array, "is_neg") and array.is_neg():
        raise ValueError("the tensor's memory holds its negation; wrap its resolve_neg()")
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array, stream)
    for name in ("__cuda_array_interface__", "__array_interface__"):
        if (interface := getattr(array, name, None)) is not None:
            is_struct = "V" in interface["typestr"]
            return _from_interface(array, interface, interface["descr" if is_struct else "typestr"])
    raise TypeError(f"{type(array).__name__} is no array: it has neither __dlpack__ nor an array "
                    "interface")


def is_array(value: object) -> bool:
    return not isinstance(value, np.generic | type) and any(
        hasattr(type(value), name)
        for name in ("__dlpack__", "__cuda_array_interface__", "__array_interface__"))


class _View:
    def __init__(self, address: int, layout: Layout, readonly: bool, typestr: str) -> None:
        self.interface = {
            "version": 3, "data": (address, readonly), "shape": layout.shape, "typestr": typestr,
            "strides": tuple(stride * layout.dtype.itemsize for stride in layout.strides),
        }


class _HostView(_View):
    owner: object = None

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.interface


class DeviceView(_View):
    """Device memory that torch.as_tensor and cupy.asarray accept. bfloat16 appears as int16."""

    def __init__(self, address: int, layout: Layout) -> None:
        is_bits = layout.dtype.names == ("bfloat16",)
        super().__init__(address, layout, False, "<i2" if is_bits else layout.dtype.str)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.interface


def host_view(address: int, layout: Layout, readonly: bool, owner: object = None) -> npt.NDArray[Any]:
    if 0 in layout.shape:
        return np.empty(layout.shape, layout.dtype)
    view = _HostView(address, layout, readonly, f"|V{layout.dtype.itemsize}")
    view.owner = owner
    return np.asarray(view).view(layout.dtype)


def stream_handle(stream: Foreign) -> int:
    """A cudaStream_t that is never 0. None is PyTorch's current stream, or else CuPy's."""
    if stream is None:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch is not None and torch.cuda.is_initialized():
            stream = torch.cuda.current_stream()
        else:
            stream = 0 if cupy is None else cupy.cuda.get_current_stream()
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"expected a stream or its handle, not {stream!r}")
    return handle or LEGACY_STREAM
