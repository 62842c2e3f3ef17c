"""Loops whose body is C text. stf/loop.h gives the rules for each kind of parameter."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import TypeAlias

from . import _core
from ._arrays import MAX_RANK
from ._data import Data
from ._dtypes import DType, as_dtype, c_name, stf_code
from ._kernels import GRID_LOOP, IS_TYPED, IS_WRITTEN, LOOP, Helper, Slot

Reach: TypeAlias = int | tuple[int, int]

# The numbers of stf_param_kind.
_VALUE, _SCALAR, _IN, _OUT, _INOUT, _EACH_IN, _EACH_OUT, _EACH_INOUT = range(1, 9)
_OPERATIONS = {name: kind for kind, name in enumerate(
    ["sum", "product", "min", "max", "all", "any", "bit_and", "bit_or"], 9)}
_REDUCE, _NEAR, _POINT_OUT, _POINT_INOUT, _EACH_IN_BY, _BINS = range(17, 23)
_INCLUSIVE_SCAN, _EXCLUSIVE_SCAN, _UPPER_BOUND = range(23, 26)
_INPUTS = (_SCALAR, _IN, _EACH_IN, _NEAR, _EACH_IN_BY, _UPPER_BOUND)
_MAX_OFFSET = 127


@dataclasses.dataclass(frozen=True)
class Parameter:
    """A loop's parameter, as stf.value, stf.each_in and the like describe it."""

    _kind: int
    dtype: DType
    _indices: str = ""
    _reaches: tuple[tuple[int, int], ...] = ()
    _operation: int = 0
    _accumulate: bool = False
    _combine: str | None = None
    _identity: str | None = None


def value(dtype: object) -> Parameter:
    """A plain value, which may change from run to run."""
    return Parameter(_VALUE, as_dtype(dtype))


def scalar(dtype: object) -> Parameter:
    """The only element of a datum, by value."""
    return Parameter(_SCALAR, as_dtype(dtype))


def in_(dtype: object) -> Parameter:
    """A whole datum that the body reads, with STF_AT or as a pointer."""
    return Parameter(_IN, as_dtype(dtype))


def out(dtype: object) -> Parameter:
    """A whole datum that the body writes."""
    return Parameter(_OUT, as_dtype(dtype))


def inout(dtype: object) -> Parameter:
    """A whole datum that the body reads and writes."""
    return Parameter(_INOUT, as_dtype(dtype))


def each_in(dtype: object, by: str = "") -> Parameter:
    """The element at the loop's indices, by value. `by`, such as "j, i", names other indices."""
    return Parameter(_EACH_IN_BY if by else _EACH_IN, as_dtype(dtype), by)


def each_out(dtype: object) -> Parameter:
    """A pointer to the element at the loop's indices, which the body must write."""
    return Parameter(_EACH_OUT, as_dtype(dtype))


def each_inout(dtype: object) -> Parameter:
    """A pointer to the element at the loop's indices."""
    return Parameter(_EACH_INOUT, as_dtype(dtype))


def near(dtype: object, *reaches: Reach) -> Parameter:
    """An input that STF_AT reads near the point: within a radius or two offsets for each index."""
    pairs = tuple(reach if isinstance(reach, tuple) else (-reach, reach) for reach in reaches)
    if any(not -_MAX_OFFSET <= low <= high <= _MAX_OFFSET for low, high in pairs):
        raise ValueError(f"a reach's offsets must rise, and lie within +-{_MAX_OFFSET}")
    return Parameter(_NEAR, as_dtype(dtype), _reaches=pairs)


def point_out(dtype: object) -> Parameter:
    """All the elements at the point of a datum with further axes, which STF_AT must write."""
    return Parameter(_POINT_OUT, as_dtype(dtype))


def point_inout(dtype: object) -> Parameter:
    """The elements at the point of a datum with further axes, through STF_AT."""
    return Parameter(_POINT_INOUT, as_dtype(dtype))


def reduction(operation: str, dtype: object, *, by: str = "", accumulate: bool = False,
              identity: str | None = None) -> Parameter:
    """A pointer to an accumulator, as in `*total += x`.

    The operation is sum, product, min, max, all, any, bit_and or bit_or. With an `identity`, which is
    C text, it names a function of the loop's definitions. `by` lists the indices that have a result
    each. With `accumulate`, the datum's old value is a term too.
    """
    if identity is None and operation not in _OPERATIONS:
        raise ValueError(f"{operation!r} is none of {', '.join(_OPERATIONS)}, so needs an identity")
    return Parameter(_OPERATIONS[operation] if identity is None else _REDUCE, as_dtype(dtype), by,
                     _accumulate=accumulate, _combine=None if identity is None else operation,
                     _identity=identity)


def _over(kind: int, inner: Parameter) -> Parameter:
    if inner._kind not in (*_OPERATIONS.values(), _REDUCE) or inner._indices:
        raise ValueError("bins and scans take an stf.reduction that keeps no indices")
    return dataclasses.replace(inner, _kind=kind, _operation=inner._kind)


def bins(inner: Parameter) -> Parameter:
    """A reduction into the elements that the body chooses, as in `counts[shade] += 1`."""
    return _over(_BINS, inner)


def inclusive_scan(inner: Parameter) -> Parameter:
    """A reduction over the points up to each one."""
    return _over(_INCLUSIVE_SCAN, inner)


def exclusive_scan(inner: Parameter) -> Parameter:
    """A reduction over the points before each one."""
    return _over(_EXCLUSIVE_SCAN, inner)


def upper_bound(index: str, dtype: object) -> Parameter:
    """A scalar that also ends an index: only the points below it run."""
    return Parameter(_UPPER_BOUND, as_dtype(dtype), index)


def interior(shape: Data | Sequence[int], width: int = 1) -> tuple[range, ...]:
    """The box of a shape, or of a datum with no origin, without `width` points at each end."""
    return tuple(range(width, n - width) for n in (shape.shape if isinstance(shape, Data) else shape))


def _split(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def _describe(name: str, parameter: Parameter, indices: list[str]) -> tuple[object, ...]:
    """As the extension takes it."""
    if not isinstance(parameter, Parameter):
        raise TypeError(f"{name} must be a parameter such as stf.each_in(float), not {parameter!r}")
    listed = _split(parameter._indices)
    if len(listed) > len(indices) or not set(listed) <= set(indices):
        raise ValueError(f"{name} lists {parameter._indices!r}, and the indices are {indices}")
    if parameter._kind == _NEAR and len(parameter._reaches) != len(indices):
        raise ValueError(f"{name} needs one reach for each of the indices {indices}")
    numbers = [indices.index(index) for index in listed] + [0] * (MAX_RANK - len(listed))
    offsets = [offset for pair in parameter._reaches for offset in pair] + [0] * 2 * MAX_RANK
    dtype = parameter.dtype
    return (parameter._kind, c_name(dtype), name, dtype.itemsize,
            0 if dtype.kind == "V" and not dtype.isalignedstruct else dtype.alignment,
            parameter._accumulate, parameter._combine, parameter._identity, parameter._operation,
            numbers[0], len(listed), tuple(numbers), tuple(offsets[:2 * MAX_RANK]))


def _slot(name: str, parameter: Parameter) -> Slot:
    if parameter._kind == _VALUE:
        return Slot(name, parameter.dtype)
    return Slot(name, rules=(IS_TYPED if stf_code(parameter.dtype) else 0)
                | (0 if parameter._kind in _INPUTS else IS_WRITTEN))


class Loop:
    """A parallel loop, which Context.run records.

        axpy = stf.Loop("axpy", "i", "*y += a * x;",
                        a=stf.value(float), x=stf.each_in(float), y=stf.each_inout(float))

    The keywords are its parameters, in order. `definitions` is C text with the types and the static
    inline functions that the body uses. `strict` turns off fused multiply-add, and `fast` turns on
    fast math. With None for the indices, the body runs once in each thread of a grid.
    """

    def __init__(self, name: str, indices: str | None, body: str, /, *,
                 definitions: str | None = None, strict: bool = False, fast: bool = False,
                 **parameters: Parameter) -> None:
        names = _split(indices)
        if len(names) > MAX_RANK:
            raise ValueError(f"a loop has up to {MAX_RANK} indices")
        caller = sys._getframe(1)
        self.name = name
        self._kind = GRID_LOOP if indices is None else LOOP
        self._source = ((name, caller.f_code.co_filename, caller.f_lineno), indices,
                        f"{{{body}\n}}", definitions, strict, fast,
                        tuple(_describe(*item, names) for item in parameters.items()))
        self._slots = [_slot(*item) for item in parameters.items()]

    def __repr__(self) -> str:
        return f"<stf.Loop {self.name}>"

    def _launcher(self, handle: int) -> _core.Launcher:
        return Helper(self.name, self._slots).launcher(self._kind, handle)
