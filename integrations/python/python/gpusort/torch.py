"""Drop-in replacements for `torch.sort`, `argsort`, `topk`, `median` and `unique`.

They work with autograd, `torch.compile`, `torch.func` and CUDA graphs, wherever PyTorch's own do. They
take no `out` argument. Sorts are always stable, and ties go to the lowest index.
"""

import math
from typing import overload

import torch
from torch import Tensor

from ._library import Array, Library
from ._shapes import check_k, checked_axis, extent
from ._torch import EAGER, TORCH, library_for
from ._unique import distinct

__all__ = ["argsort", "median", "sort", "topk", "unique"]


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> torch.return_types.sort:
    """The sorted values and their indices, as `torch.sort(..., stable=True)` gives."""
    axis = checked_axis(dim, input.ndim)
    return torch.return_types.sort(library_for(input).sort(input, axis, descending))


def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    """The indices of `sort`."""
    indices: Tensor = library_for(input).argsort(input, checked_axis(dim, input.ndim), descending)
    return indices


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> torch.return_types.topk:
    """The first `k` values and indices of a stable sort, as `torch.topk` gives."""
    axis = checked_axis(dim, input.ndim)
    check_k(k, 0, input.shape, axis)
    return torch.return_types.topk(library_for(input).top_k(input, k, axis, largest))


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(input: Tensor, dim: int, keepdim: bool = False) -> torch.return_types.median: ...
def median(
    input: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | torch.return_types.median:
    """The lower median, as `torch.median` gives. Elements that include a NaN give the first NaN."""
    if dim is None:
        return _median_of_all(input)
    axis = checked_axis(dim, input.ndim)
    n = extent(input.shape, axis)
    if n == 0:
        raise IndexError(f"there is no median along dimension {dim}, which is empty")
    found = library_for(input).select(input, ((n - 1) // 2,), axis, True, keepdim)
    return torch.return_types.median(found)


def _median_of_all(a: Tensor) -> Tensor:
    if a.numel() == 0:
        return a.new_full((), math.nan, dtype=torch.float32).to(a.dtype)
    library, flat = library_for(a), a.reshape(-1)
    value: Tensor = library.select(flat, ((a.numel() - 1) // 2,), 0, True, False)[0]
    if not value.requires_grad:
        return value
    # PyTorch shares the gradient evenly among the elements that equal the median, as `amax` does.
    is_median = (flat == value) | flat.isnan()
    return torch.where(value.isnan(), value, flat.masked_fill(~is_median, -math.inf).amax())


@torch.library.custom_op(
    "gpusort::unique",
    mutates_args=(),
    tags=(torch.Tag.dynamic_output_shape, torch.Tag.cudagraph_unsafe),
)
def _unique(a: Tensor, axis: int | None, wants_inverse: bool, wants_counts: bool) -> list[Tensor]:
    return _unique_by(EAGER, a, axis, wants_inverse, wants_counts)


def _unique_by(
    library: Library, a: Tensor, axis: int | None, wants_inverse: bool, wants_counts: bool
) -> list[Tensor]:
    values, _, inverse, counts = distinct(
        library, a, axis, False, False, wants_inverse, wants_counts
    )
    return _wanted(values.contiguous(), inverse, counts, wants_inverse, wants_counts)


@_unique.register_fake
def _(a: Tensor, axis: int | None, wants_inverse: bool, wants_counts: bool) -> list[Tensor]:
    count = torch.library.get_ctx().new_dynamic_size()
    if axis is None or a.ndim == 0:
        values, inverse = a.new_empty([count]), a.new_empty(a.shape, dtype=torch.int64)
    else:
        values = a.new_empty([*a.shape[:axis], count, *a.shape[axis + 1 :]])
        inverse = a.new_empty([a.shape[axis]], dtype=torch.int64)
    return _wanted(values, inverse, inverse.new_empty([count]), wants_inverse, wants_counts)


def _wanted(
    values: Tensor, inverse: Array, counts: Array, wants_inverse: bool, wants_counts: bool
) -> list[Tensor]:
    return [values] + [inverse] * wants_inverse + [counts] * wants_counts


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Array:
    """The distinct values in order, as `torch.unique` gives: each NaN is distinct.

    Like PyTorch's, it waits for their number, so it cannot be captured, and it has no gradient.
    """
    axis = None if dim is None else checked_axis(dim, input.ndim)
    wanted = bool(return_inverse), bool(return_counts)
    library = library_for(input)
    if library is TORCH:
        results = _unique(input.detach(), axis, *wanted)
    else:
        results = _unique_by(library, input, axis, *wanted)
    return tuple(results) if len(results) > 1 else results[0]
