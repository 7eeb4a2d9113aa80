"""The distinct elements, or slices, of an array."""

import math
from typing import NamedTuple

import numpy as np

from ._frameworks import with_library
from ._library import Array, Library, is_float
from ._shapes import checked_axis


class Distinct(NamedTuple):
    """The results of `unique`. Those that were not asked for may be `None`."""

    values: Array
    firsts: Array | None
    inverse: Array | None
    counts: Array | None


def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array:
    """The distinct elements in ascending order, as `numpy.unique` gives. It waits for their number.

    With an `axis` of an array that has several, it gives the distinct slices along that axis. A slice
    that has a NaN equals no other.

    If any `return_` option is set, the result is a tuple: the values, and then in this order the index of
    the first occurrence of each, the indices that rebuild the input, and the counts.
    """
    library, a = with_library(ar)
    wanted = (return_index, return_inverse, return_counts)
    values, *others = distinct(library, a, axis, equal_nan, *wanted)
    extras = [other for other, is_wanted in zip(others, wanted, strict=True) if is_wanted]
    return (values, *extras) if extras else values


def distinct(
    library: Library,
    a: Array,
    axis: int | None,
    equal_nan: bool,
    wants_firsts: bool,
    wants_inverse: bool,
    wants_counts: bool,
) -> Distinct:
    if axis is not None:
        axis = checked_axis(axis, a.ndim)
        if a.ndim > 1:
            return _slices(library, a, axis)
    flat = a if a.ndim == 1 else a.reshape(-1)
    found = _elements(library, flat, wants_firsts, wants_inverse, wants_counts)
    if not equal_nan and is_float(a) and len(flat) > 0 and math.isnan(found.values[-1]):
        found = _slices(library, flat, 0)
    if found.inverse is None or a.ndim == 1:
        return found
    return found._replace(inverse=found.inverse.reshape(a.shape))


def _elements(
    library: Library, a: Array, wants_firsts: bool, wants_inverse: bool, wants_counts: bool
) -> Distinct:
    values, inverse, counts = library.unique(a, wants_inverse, wants_counts or wants_firsts)
    if not wants_firsts or counts is None:
        return Distinct(values, None, inverse, counts)
    # A stable sort starts each run of equal elements with the first of them.
    firsts = library.argsort(a, 0, False)[counts.cumsum(0) - counts]
    return Distinct(values, firsts, inverse, counts)


def _slices(library: Library, a: Array, axis: int) -> Distinct:
    """Gives equal slices one label, which ascends with their order, and finds the distinct labels."""
    xp = library.xp
    slices = xp.moveaxis(a, axis, 0)
    rows = slices.reshape((len(slices), math.prod(slices.shape[1:])))
    if 0 in rows.shape:
        labels = library.asarray(np.zeros(len(rows), np.int32), a)
    else:
        order = library.lexsort(list(library.dense_copy(rows.T)))
        ordered = rows[order]
        starts_run = (ordered != xp.roll(ordered, 1, 0)).any(1)
        labels = starts_run.cumsum(0)[library.argsort(order, 0, False)]
    found = _elements(library, labels, True, True, True)
    return found._replace(values=xp.moveaxis(slices[found.firsts], 0, axis))
