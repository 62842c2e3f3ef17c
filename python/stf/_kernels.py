"""Telling the extension how to launch CuPy's, cuda.core's and Triton's kernels."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._arrays import is_array
from ._data import Data
from ._dtypes import DType, Foreign, as_dtype, as_elements, plain_name

if TYPE_CHECKING:
    from ._context import Context

CUKERNEL, CUFUNCTION, LOOP, GRID_LOOP = range(4)
IS_TYPED, IS_WRITTEN = 1, 2
_WARP = 32
_TRITON_TYPES = {
    "u1": "bool", "i1": "bool", "bf16": "bfloat16",
    **{f"{short}{bits}": f"{long}{bits}" for bits in (8, 16, 32, 64)
       for short, long in [("i", "int"), ("u", "uint"), ("fp", "float")]},
}


@dataclasses.dataclass
class Slot:
    """One parameter. It takes values of a dtype, or else of a size, or else only data."""

    name: str
    dtype: DType | None = None
    size: int = 0
    source: int = -1
    default: object = None
    rules: int = 0

    def describe(self) -> tuple[str, int, int, int, object]:
        if self.dtype is None:
            return "?" if self.size else "x", self.size, self.source, self.rules, self.default
        form = self.dtype.kind if self.dtype.kind in "iuf" else "x"
        return form, self.dtype.itemsize, self.source, self.rules, self.default

    def convert(self, value: object) -> bytes:
        if is_array(value):
            raise TypeError("an array must be wrapped by the context first")
        if self.dtype is not None:
            return as_elements(value, self.dtype).reshape(()).tobytes()
        if not self.size:
            raise TypeError(f"expected a datum, not {value!r}")
        if isinstance(value, np.generic | bytes):
            found = value if isinstance(value, bytes) else value.tobytes()
            if len(found) != self.size:
                raise TypeError(f"{value!r} has {len(found)} bytes, and the parameter {self.size}")
            return found
        if isinstance(value, int):
            return value.to_bytes(self.size, "little", signed=value < 0)
        if isinstance(value, float) and self.size in (2, 4, 8):
            return as_elements(value, np.dtype(f"f{self.size}")).tobytes()
        raise TypeError(f"cannot pass {value!r} as {self.size} bytes; use a NumPy scalar")


@dataclasses.dataclass
class Helper:
    """What a launcher leaves to Python."""

    name: str
    slots: Sequence[Slot]
    kept: object = None  # whatever keeps the kernel loaded
    keywords: Sequence[str] = ()  # of Triton's arguments, in the call's order
    defaults: dict[str, object] = dataclasses.field(default_factory=dict)

    def launcher(self, kind: int, handle: int, threads: int = 1, shared_bytes: int = 0,
                 cluster: int = 1, cooperative: bool = False) -> _core.Launcher:
        parameters = tuple(slot.describe() for slot in self.slots)
        return _core.Launcher(kind, handle, self.name, parameters, self, threads, shared_bytes,
                              cluster, cooperative)

    def convert(self, position: int, value: object) -> bytes:
        slot = self.slots[position]
        try:
            return slot.convert(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(f"{self.name}: argument {slot.name}: {error}") from None

    def grid(self, function: Callable[[dict[str, object]], object], args: Sequence[object]) -> object:
        return function(self.defaults | dict(zip(self.keywords, args, strict=True)))


def _library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def cuda_launcher(context: "Context", kernel: Foreign) -> _core.Launcher:
    library, kind = _library_of(kernel), type(kernel).__name__
    if library == "cupy" and kind in ("RawKernel", "Function"):
        function = kernel.kernel if kind == "RawKernel" else kernel
        which, handle, kept = CUFUNCTION, function.ptr, (kernel, function)
    elif library == "cuda" and kind == "Kernel":
        which, handle, kept = CUKERNEL, int(kernel.handle), (kernel, None)
    else:
        raise TypeError(f"launch takes a kernel of CuPy's or cuda.core's, not {kernel!r}; "
                        "see also Context.triton, run and call")
    sizes = memoryview(context._parameter_sizes(which, handle)).cast("Q")
    slots = [Slot(str(number), size=size) for number, size in enumerate(sizes, 1)]
    return Helper(getattr(kernel, "name", "kernel"), slots, kept).launcher(which, handle)


def triton_entry(kernel: Foreign) -> "_core._TritonEntry":
    if _library_of(kernel) != "triton" or not hasattr(kernel, "params"):
        raise TypeError(f"triton takes a triton.jit function, not {kernel!r}. For an autotuned one, "
                        "pass its .fn and the configuration that you want")
    return ({}, bytes(parameter.is_constexpr for parameter in kernel.params),
            frozenset(p.name for p in kernel.params if not p.is_constexpr), kernel)


class _Pointer:
    """All that Triton's compiler asks of a tensor."""

    def __init__(self, data: Data) -> None:
        self.dtype = plain_name(data.dtype)
        self._address = 0 if data._pointer_class % 2 else 1

    def data_ptr(self) -> int:
        return self._address


def _for_triton(argument: object) -> object:
    data = argument.data if isinstance(argument, _core.Access) else argument
    if is_array(data):
        raise TypeError("a tensor must be wrapped by the context before a task takes it")
    return _Pointer(data) if isinstance(data, Data) else data


def triton_launcher(context: "Context", kernel: Foreign, args: Sequence[object],
                    keywords: Sequence[str]) -> _core.Launcher:
    """Compile for these arguments, whose last ones have the keywords."""
    name, count = kernel.__name__, len(args) - len(keywords)
    given = [_for_triton(argument) for argument in args]
    compiled = kernel.warmup(*given[:count], grid=(1,),
                             **dict(zip(keywords, given[count:], strict=True)))
    compiled[1, 1, 1]  # loads it
    metadata = compiled.metadata
    if getattr(metadata, "global_scratch_size", 0) or getattr(metadata, "profile_scratch_size", 0):
        raise TypeError(f"{name} needs scratch memory of Triton's; launch it in an stf.torch_task")

    names = [*kernel.arg_names[:count], *keywords]
    defaults = {p.name: p.default for p in kernel.params if p.has_default}
    slots = []
    for key, kind in compiled.src.signature.items():
        if kind == "constexpr":
            continue
        if not isinstance(kind, str) or (kind[0] != "*" and kind not in _TRITON_TYPES):
            raise TypeError(f"{name}: argument {key} is a {kind}; launch it in an stf.torch_task")
        slots.append(Slot(key, None if kind[0] == "*" else as_dtype(_TRITON_TYPES[kind]), 0,
                          names.index(key) if key in names else -1, defaults.get(key)))
    # Triton appends pointers to that scratch memory.
    sizes = memoryview(context._parameter_sizes(CUFUNCTION, compiled.function)).cast("Q")
    slots += [Slot("scratch", size=size) for size in sizes[len(slots):]]
    return Helper(name, slots, compiled, names, defaults).launcher(
        CUFUNCTION, compiled.function, _WARP * metadata.num_warps, metadata.shared,
        metadata.num_ctas, metadata.launch_cooperative_grid)
