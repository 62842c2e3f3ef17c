"""Element types, as NumPy, DLPack, C and stf name them."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

DType: TypeAlias = np.dtype[Any]
Foreign: TypeAlias = Any  # an object of a library that stf does not depend on

bfloat16: DType = np.dtype([("bfloat16", np.uint16)], align=True)
"""Stands for the type that NumPy lacks. Its one field holds the bits."""

# In the order of stf_type, from 1.
_C_NAMES: dict[DType, str] = {
    np.dtype(np.bool_): "bool",
    **{np.dtype(f"{sign}int{bits}"): f"{sign}int{bits}_t"
       for bits in (8, 16, 32, 64) for sign in ("", "u")},
    np.dtype(np.float16): "stf_half",
    bfloat16: "stf_bfloat16",
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
    np.dtype(np.complex128): "stf_complex",
}
_CODES = {dtype: code for code, dtype in enumerate(_C_NAMES, 1)}
_DLPACK: dict[tuple[int, int, int], DType] = {
    **{(code, 8 * size, 1): np.dtype(f"{kind}{size}")
       for code, kind, sizes in [(0, "i", (1, 2, 4, 8)), (1, "u", (1, 2, 4, 8)), (2, "f", (2, 4, 8)),
                                 (5, "c", (8, 16)), (6, "b", (1,))] for size in sizes},
    (4, 16, 1): bfloat16,
}


def c_type(name: str, dtype: npt.DTypeLike) -> DType:
    """Give a dtype the name of a type that a loop's definitions declare, such as a struct."""
    return np.dtype(np.dtype(dtype), metadata={"c_name": name})


def as_dtype(given: object) -> DType:
    """Take what NumPy takes for a dtype, or one of PyTorch's."""
    if type(given).__module__ == "torch":
        given = str(given).removeprefix("torch.")
    dtype: DType = bfloat16 if isinstance(given, str) and given == "bfloat16" else np.dtype(given)  # type: ignore[call-overload]
    if dtype.name == "bfloat16":  # JAX's
        return bfloat16
    if dtype.hasobject or not dtype.isnative or dtype.itemsize == 0 or dtype.subdtype:
        raise TypeError(f"elements must be plain data in this machine's byte order, unlike {dtype}")
    return dtype


def from_dlpack(code: tuple[int, int, int]) -> DType:
    if code not in _DLPACK:
        raise TypeError(f"DLPack's type {code} is not supported; view the array as integers")
    return _DLPACK[code]


def stf_code(dtype: DType) -> int:
    return _CODES.get(dtype, 0)


def c_name(dtype: DType) -> str:
    name: str | None = dtype.metadata.get("c_name") if dtype.metadata else _C_NAMES.get(dtype)
    if name is None:
        raise TypeError(f"{dtype} has no name in C; give it one with stf.c_type")
    return name


def plain_name(dtype: DType) -> str:
    """As PyTorch and Triton spell it."""
    return "bfloat16" if dtype == bfloat16 else dtype.name


def as_elements(values: object, dtype: DType) -> npt.NDArray[Any]:
    """Convert numbers, but never drop a fraction, an imaginary part or an integer's high bits."""
    given = np.asarray(values, dtype) if dtype.names and dtype != bfloat16 else np.asarray(values)
    if given.dtype == dtype:
        return given
    if dtype == bfloat16:
        reals = as_elements(given, np.dtype(np.float32))
        bits = reals.view(np.uint32).astype(np.uint64)
        nearest = np.where(np.isnan(reals), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
        return np.asarray(nearest, np.uint16).view(bfloat16)
    if given.dtype.kind in "iu" and dtype.kind in "iub":
        converted = given.astype(dtype)
        if not np.array_equal(converted, given):
            raise OverflowError(f"{values!r} does not fit in {dtype}")
        return converted
    if not np.can_cast(given.dtype, dtype, "same_kind"):
        raise TypeError(f"cannot convert {values!r} to {dtype}")
    return given.astype(dtype)
