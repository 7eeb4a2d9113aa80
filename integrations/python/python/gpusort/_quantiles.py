"""Medians and quantiles, by selection of the ranks around each."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from ._frameworks import with_library
from ._library import Array, Library, is_float
from ._shapes import checked_axis

Method = Literal[
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]

# For each method, where quantile `q` lies among `n` sorted elements, counted from zero. The first table
# has the methods that return an element. The formulas are those of Hyndman and Fan, as NumPy documents them.
_DISCRETE: dict[str, Callable[[int, float], float]] = {
    "inverted_cdf": lambda n, q: math.ceil(n * q - 1),
    "closest_observation": lambda n, q: round(n * q) - 1,
    "lower": lambda n, q: math.floor((n - 1) * q),
    "higher": lambda n, q: math.ceil((n - 1) * q),
    "nearest": lambda n, q: round((n - 1) * q),
}
_INTERPOLATING: dict[str, Callable[[int, float], float]] = {
    "averaged_inverted_cdf": lambda n, q: (math.ceil(n * q - 1) + math.floor(n * q)) / 2,
    "interpolated_inverted_cdf": lambda n, q: n * q - 1,
    "hazen": lambda n, q: n * q - 1 / 2,
    "weibull": lambda n, q: (n + 1) * q - 1,
    "linear": lambda n, q: (n - 1) * q,
    "median_unbiased": lambda n, q: (n + 1 / 3) * q - 2 / 3,
    "normal_unbiased": lambda n, q: (n + 1 / 4) * q - 5 / 8,
    "midpoint": lambda n, q: (math.floor((n - 1) * q) + math.ceil((n - 1) * q)) / 2,
}


def median(a: Array, axis: int | Sequence[int] | None = None, *, keepdims: bool = False) -> Array:
    """The median, as `numpy.median` gives: of an even count, the mean of the middle two.

    See `quantile` for NaNs and the type of the result.
    """
    return quantile(a, 0.5, axis, keepdims=keepdims)


def quantile(
    a: Array,
    q: float | Sequence[float] | Array,
    axis: int | Sequence[int] | None = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
) -> Array:
    """The quantiles `q` along one axis, several or all, as `numpy.quantile` gives.

    The axes of `q` come first in the result. It is read on the host, so a `q` on the GPU costs a wait.
    The quantile of no elements, or of any that include a NaN, is NaN.

    Floats keep their type. Integers and booleans give `float64` if the method interpolates.
    """
    position_of = _DISCRETE.get(method) or _INTERPOLATING.get(method)
    if position_of is None:
        raise ValueError(f"{method!r} is not one of the methods {[*_DISCRETE, *_INTERPOLATING]}")
    fractions, q_shape = _flattened(q)
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError("quantiles must be in the range [0, 1]")

    library, a = with_library(a)
    a, axis, reduced = _with_one_axis(library, a, axis, keepdims)
    shape, n = (*q_shape, *reduced), a.shape[axis]
    dtype = a.dtype if is_float(a) or (method in _DISCRETE and n > 0) else library.xp.float64
    if n == 0 or not fractions:
        result = library.asarray(np.full(shape, np.nan if n == 0 else 0.0), a)
    else:
        positions = [min(max(position_of(n, fraction), 0), n - 1) for fraction in fractions]
        result = _at_positions(library, a, axis, positions)
    result = library.astype(result, dtype).reshape(shape)
    return result if shape else result[()]


def _flattened(q: Array) -> tuple[list[float], tuple[int, ...]]:
    """The numbers in `q`, and its shape."""
    if isinstance(q, (int, float)):
        return [q], ()
    q = np.asarray(q.tolist() if hasattr(q, "tolist") else q, np.float64)
    return q.ravel().tolist(), q.shape


def _with_one_axis(
    library: Library, a: Array, axis: int | Sequence[int] | None, keepdims: bool
) -> tuple[Array, int, list[int]]:
    """`a` with the given axes merged into one, that axis, and the shape of one quantile."""
    given = range(a.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    axes = [checked_axis(each, a.ndim) for each in given]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    kept = [length for each, length in enumerate(a.shape) if each not in axes]
    reduced = (
        [1 if each in axes else length for each, length in enumerate(a.shape)] if keepdims else kept
    )
    if a.ndim == 0:
        return a.reshape(1), 0, reduced
    if len(axes) == 1:
        return a, axes[0], reduced
    merged = math.prod([a.shape[each] for each in axes])
    if kept:
        a = library.xp.moveaxis(a, sorted(axes), list(range(len(kept), a.ndim)))
    return a.reshape((*kept, merged)), len(kept), reduced


def _at_positions(library: Library, a: Array, axis: int, positions: list[float]) -> Array:
    """The values at these positions of the sorted order, along the first axis of the result."""
    xp, count = library.xp, len(positions)
    ranks = [math.floor(position) for position in positions]
    interpolates = ranks != positions
    if interpolates:
        ranks += [math.ceil(position) for position in positions]
    values, _ = library.select(a, ranks, axis, True, True)
    if axis > 0:
        values = xp.moveaxis(values, axis, 0)
    if not interpolates:
        return values

    # A whole position has equal neighbours. Its weight is not zero, which would make NaN of an infinity.
    weights = [position % 1 or 0.5 for position in positions]
    weight: Array = weights[0]
    if count > 1:
        weight = library.asarray(np.reshape(weights, [count] + [1] * (a.ndim - 1)), a)
    values = library.astype(values, xp.float64)
    low, high = values[:count], values[count:]
    mixed = low * (1 - weight) + high * weight
    # Halves are exact. Other weights could round the mix of two equal elements to something else.
    return mixed if set(weights) == {0.5} else xp.where(low == high, low, mixed)
