"""Checks of axes and lengths. A 0-d array counts as having one axis, of one element."""

import operator
from collections.abc import Sequence

from numpy.exceptions import AxisError


def checked_axis(axis: int, ndim: int) -> int:
    """The axis counted from the front."""
    axis, count = operator.index(axis), ndim or 1
    if not -count <= axis < count:
        raise AxisError(axis, ndim)
    return axis + count if axis < 0 else axis


def extent(shape: Sequence[int], axis: int) -> int:
    return shape[axis] if shape else 1


def check_k(k: int, least: int, shape: Sequence[int], axis: int) -> None:
    if not least <= k <= extent(shape, axis):
        raise ValueError(
            f"k is {k}, and must be from {least} to the {extent(shape, axis)} elements of axis {axis}"
        )


def with_extent(shape: Sequence[int], axis: int, length: int) -> list[int]:
    """The shape of a result that has `length` elements along `axis`."""
    if not shape:
        return [] if length == 1 else [length]
    result = list(shape)
    result[axis] = length
    return result


def selected_shape(shape: Sequence[int], count: int, axis: int, keeps_axis: bool) -> list[int]:
    """The shape of `count` selected elements along `axis`. If the axis goes, the count is one."""
    return with_extent(shape, axis, count) if keeps_axis else [*shape[:axis], *shape[axis + 1 :]]
