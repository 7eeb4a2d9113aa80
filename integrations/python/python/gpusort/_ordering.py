"""Sorts, searches, and selections by rank."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ._frameworks import beside, with_library
from ._library import Array, Library, type_name
from ._numpy import NUMPY
from ._shapes import check_k, checked_axis

Kind = Literal["quicksort", "mergesort", "heapsort", "stable"]


class ValuesAndIndices(NamedTuple):
    """Elements of an array, and their indices along an axis."""

    values: Array
    indices: Array


def _along(a: Array, axis: int | None, kind: Kind | None) -> tuple[Library, Array, int]:
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"{kind!r} is not a kind of sort")
    library, a = with_library(a)
    return (library, a.reshape(-1), 0) if axis is None else (library, a, checked_axis(axis, a.ndim))


def sort(
    a: Array,
    axis: int | None = -1,
    kind: Kind | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> Array:
    """A sorted copy of `a`, as `numpy.sort` gives. With `axis=None` the array is flattened.

    Every `kind` is the same stable sort. NaNs are greatest, so a descending sort starts with them.
    """
    library, a, axis = _along(a, axis, kind)
    return library.sorted(a, axis, bool(descending))


def argsort(
    a: Array,
    axis: int | None = -1,
    kind: Kind | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> Array:
    """The `int64` indices that would `sort` the array, as `numpy.argsort` gives."""
    library, a, axis = _along(a, axis, kind)
    return library.argsort(a, axis, bool(descending))


def topk(
    input: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The `k` greatest or least elements along `dim`, as `torch.topk` gives.

    They are always in order, and ties go to the lowest index.
    """
    library, a = with_library(input)
    axis = checked_axis(dim, a.ndim)
    check_k(k, 0, a.shape, axis)
    return ValuesAndIndices(*library.top_k(a, k, axis, bool(largest)))


def kthvalue(input: Array, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """The `k`th least element along `dim`, counted from 1, as `torch.kthvalue` gives."""
    library, a = with_library(input)
    axis = checked_axis(dim, a.ndim)
    check_k(k, 1, a.shape, axis)
    return ValuesAndIndices(*library.select(a, (k - 1,), axis, False, keepdim))


def _narrowed(values: Array, name: str) -> Array:
    """A NumPy array in the type of this name, if that holds all its values, and else as it is."""
    if name == "bfloat16" or values.dtype.kind not in "biuf":
        return values
    with np.errstate(all="ignore"):
        narrow = values.astype(name, copy=False)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def searchsorted(
    a: Array, v: Array, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where to insert `v` in the ascending 1-D array `a`, as `numpy.searchsorted` gives."""
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}, and must be 'left' or 'right'")
    library, a = with_library(a)
    if a.ndim != 1:
        raise ValueError(f"the sorted array has {a.ndim} dimensions, and must have one")
    if sorter is not None:
        sorter = beside(library, sorter, a)
        if sorter.shape != a.shape or "int" not in type_name(sorter):
            raise ValueError("sorter must have an integer index for each element of the array")
        a = a[library.astype(sorter, library.xp.int64)]
    if not library.owns(v):
        # Python's numbers become 64-bit, and promoting `a` to those would copy all of it.
        v = _narrowed(NUMPY.asarray(v), type_name(a))
    v = beside(library, v, a)
    if v.dtype != a.dtype:
        common = library.xp.promote_types(a.dtype, v.dtype)
        a, v = library.astype(a, common), library.astype(v, common)
    bounds = library.search(a, v, side == "right")
    return bounds if bounds.ndim else bounds[()]


def lexsort(keys: Array | Sequence[Array], axis: int = -1) -> Array:
    """The `int64` indices that sort by several keys, as `numpy.lexsort` gives.

    The last key decides, and each earlier one breaks the ties of those after it. The keys have one
    shape, and may have different types.
    """
    if len(keys) == 0:
        raise TypeError("lexsort needs at least one key")
    library, first = with_library(keys[0])
    columns = [beside(library, key, first) for key in list(keys)[::-1]]
    if any(column.shape != first.shape for column in columns):
        raise ValueError("all keys must have the same shape")
    axis = checked_axis(axis, first.ndim)
    if first.ndim == 1:
        return library.lexsort(columns)
    if first.ndim == 0 or 0 in first.shape:
        return library.argsort(first, axis, False)

    # Each line along the axis is sorted on its own, because its number is the first column.
    xp = library.xp
    columns = [xp.moveaxis(column, axis, -1) for column in columns]
    shape = columns[0].shape
    lines = library.asarray(np.arange(np.prod(shape[:-1])).reshape(*shape[:-1], 1), first)
    order = library.lexsort([c.reshape(-1) for c in (xp.broadcast_to(lines, shape), *columns)])
    return xp.moveaxis(order.reshape(shape) % shape[-1], -1, axis)
