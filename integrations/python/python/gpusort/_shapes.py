"""Checks of axes and lengths. A 0-d array counts as having one axis, of one element."""

import operator
from typing import TypeAlias

from numpy.exceptions import AxisError

Shape: TypeAlias = tuple[int, ...]


def checked_axis(axis: int, ndim: int) -> int:
    """The axis counted from the front."""
    axis, count = operator.index(axis), ndim or 1
    if not -count <= axis < count:
        raise AxisError(axis, ndim)
    return axis + count if axis < 0 else axis


def extent(shape: Shape, axis: int) -> int:
    return shape[axis] if shape else 1


def check_k(k: int, least: int, shape: Shape, axis: int) -> None:
    if not least <= k <= extent(shape, axis):
        raise ValueError(
            f"k is {k}, and must be from {least} to the {extent(shape, axis)} elements of axis {axis}"
        )


def with_extent(shape: Shape, axis: int, length: int) -> Shape:
    """The shape of a result that has `length` elements along `axis`."""
    if not shape:
        return () if length == 1 else (length,)
    lengths = list(shape)
    lengths[axis] = length
    return tuple(lengths)


def selected_shape(shape: Shape, count: int, axis: int, keeps_axis: bool) -> Shape:
    """The shape of `count` selected elements along `axis`. If the axis goes, the count is one."""
    if keeps_axis or not shape:
        return with_extent(shape, axis, count)
    lengths = list(shape)
    del lengths[axis]
    return tuple(lengths)
