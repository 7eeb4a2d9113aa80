"""PyTorch tensors, on PyTorch's current stream and from its allocator, and the `gpusort::` operators.

A call through PyTorch's dispatcher costs more than a short sort. So `library_for` chooses the
operators only when autograd, a compiler or a tensor subclass needs to see them.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import index
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from ._library import Array, DType, Library
from ._shapes import Shape, selected_shape, with_extent


class Eager(Library):
    """Runs the kernels at once, on tensors that hold data."""

    xp = torch

    export = staticmethod(to_dlpack)  # type: ignore[assignment]

    def stream(self, device: int) -> int:
        return torch._C._cuda_getCurrentRawStream(device)

    def empty(self, like: Tensor, shape: Shape, dtype: DType) -> Tensor:
        return like.new_empty(shape, dtype=dtype)

    def asarray(self, values: Array, like: Tensor) -> Tensor:
        tensor = values if isinstance(values, Tensor) else torch.tensor(values.copy(), device="cpu")
        return tensor.to(like.device, non_blocking=like.is_cuda)

    def owns(self, values: object) -> bool:
        return isinstance(values, Tensor)

    def astype(self, a: Tensor, dtype: DType) -> Tensor:
        return a.to(dtype)

    def dense_copy(self, a: Tensor) -> Tensor:
        return a.clone(memory_format=torch.contiguous_format)


@lru_cache(256)
def _layout(shape: Shape) -> tuple[Shape, Shape]:
    """The shape and the strides of a dense tensor, as plain tuples of plain integers."""
    shape = tuple(map(index, shape))
    strides = [math.prod(length or 1 for length in shape[axis + 1 :]) for axis in range(len(shape))]
    return shape, tuple(strides)


class OnCurrentDevice(Eager):
    """Allocates as the code that `torch.compile` generates does, in under half the time of `new_empty`."""

    allocate = staticmethod(torch._C._dynamo.guards._empty_strided_cuda)  # type: ignore[attr-defined]

    def empty(self, like: Tensor, shape: Shape, dtype: DType) -> Array:
        return self.allocate(*_layout(shape), dtype)

    def empty_pair(self, a: Tensor, shape: Shape) -> tuple[Array, Array]:
        shape, strides = _layout(shape)
        return self.allocate(shape, strides, a.dtype), self.allocate(shape, strides, torch.int64)

    def scratch(self, like: Tensor, size: int) -> Array:
        return self.allocate((size,), (1,), torch.uint8)


EAGER = Eager()
ON_CURRENT_DEVICE = OnCurrentDevice()


@torch.library.custom_op("gpusort::sort", mutates_args=())
def _sort(a: Tensor, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    return EAGER.sort(a, axis, descending)


@torch.library.custom_op("gpusort::argsort", mutates_args=())
def _argsort(a: Tensor, axis: int, descending: bool) -> Tensor:
    indices: Tensor = EAGER.argsort(a, axis, descending)
    return indices


@torch.library.custom_op("gpusort::topk", mutates_args=())
def _top_k(a: Tensor, axis: int, k: int, largest: bool) -> tuple[Tensor, Tensor]:
    return EAGER.top_k(a, k, axis, largest)


@torch.library.custom_op("gpusort::select", mutates_args=())
def _select(
    a: Tensor, axis: int, ranks: Sequence[int], propagates_nans: bool
) -> tuple[Tensor, Tensor]:
    return EAGER.select(a, ranks, axis, propagates_nans, True)


@torch.library.custom_op("gpusort::searchsorted", mutates_args=())
def _search(a: Tensor, values: Tensor, right: bool) -> Tensor:
    bounds: Tensor = EAGER.search(a, values, right)
    return bounds


@torch.library.custom_op("gpusort::lexsort", mutates_args=())
def _lexsort(columns: Sequence[Tensor]) -> Tensor:
    indices: Tensor = EAGER.lexsort(columns)
    return indices


def _empty_indices(like: Tensor) -> Tensor:
    return like.new_empty(like.shape, dtype=torch.int64)


_sort.register_fake(lambda a, axis, descending: EAGER.empty_pair(a, a.shape))
_argsort.register_fake(lambda a, axis, descending: _empty_indices(a))
_top_k.register_fake(lambda a, axis, k, largest: EAGER.empty_pair(a, with_extent(a.shape, axis, k)))
_select.register_fake(
    lambda a, axis, ranks, nans: EAGER.empty_pair(a, with_extent(a.shape, axis, len(ranks)))
)
_search.register_fake(lambda a, values, right: _empty_indices(values))
_lexsort.register_fake(lambda columns: _empty_indices(columns[0]))


def _save_indices(ctx: Array, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, ctx.axis, *options = inputs
    ctx.shape, ctx.option_count = a.shape, len(options)
    ctx.save_for_backward(output[1])


def _scatter_gradient(ctx: Array, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    """The backward pass of an operator whose values are `a.gather(axis, indices)`."""
    (indices,) = ctx.saved_tensors
    scattered = gradient.new_zeros(ctx.shape).scatter_add(ctx.axis, indices, gradient)
    return scattered, None, *[None] * ctx.option_count


def _batched(operator: Callable[..., Any]) -> Callable[..., tuple[Any, int]]:
    """The `vmap` rule of an operator whose first arguments are a tensor and an axis."""

    def rule(
        _: object, dims: Sequence[int], a: Tensor, axis: int, *options: object
    ) -> tuple[Any, int]:
        a = a.movedim(dims[0], 0)
        if a.ndim > 1:
            return operator(a, axis + 1, *options), 0
        results = operator(a[:, None], 1, *options)
        return (
            results[:, 0] if isinstance(results, Tensor) else tuple(r[:, 0] for r in results)
        ), 0

    return rule


for _operator in (_sort, _top_k, _select):
    _operator.register_autograd(_scatter_gradient, setup_context=_save_indices)
for _operator in (_sort, _argsort, _top_k, _select):
    _operator.register_vmap(_batched(_operator))


def _has_transform() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work."""
    return _are_functorch_transforms_active() or forward_ad._current_level >= 0


def _gathering(
    operator: Callable[..., Any], a: Tensor, axis: int, *options: object
) -> tuple[Tensor, Tensor]:
    """Calls an operator that returns elements of `a` and their indices."""
    if _has_transform():
        # These transforms cannot differentiate a custom operator, but they can a gather.
        _, indices = operator(a.detach(), axis, *options)
        return a.gather(axis, indices), indices
    values, indices = operator(a, axis, *options)
    return values, indices


class Torch(Eager):
    """Takes any tensor, through the operators."""

    def sorted(self, a: Tensor, axis: int, descending: bool) -> Tensor:
        return self.sort(a, axis, descending)[0]

    def argsort(self, a: Tensor, axis: int, descending: bool) -> Array:
        return _argsort(a.detach(), axis, descending)

    def sort(self, a: Tensor, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
        return _gathering(_sort, a, axis, descending)

    def top_k(self, a: Tensor, k: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
        return _gathering(_top_k, a, axis, k, largest)

    def select(
        self, a: Tensor, ranks: Sequence[int], axis: int, propagates_nans: bool, keeps_axis: bool
    ) -> tuple[Tensor, Tensor]:
        values, indices = _gathering(_select, a, axis, ranks, propagates_nans)
        shape = selected_shape(a.shape, len(ranks), axis, keeps_axis)
        return values.reshape(shape), indices.reshape(shape)

    def unique(
        self, a: Tensor, wants_inverse: bool, wants_counts: bool
    ) -> tuple[Array, Array | None, Array | None]:
        return EAGER.unique(a.detach().resolve_neg(), wants_inverse, wants_counts)

    def search(self, a: Tensor, values: Tensor, right: bool) -> Array:
        return _search(a.detach(), values.detach(), right)

    def lexsort(self, columns: Sequence[Tensor]) -> Array:
        return _lexsort([column.detach() for column in columns])


TORCH = Torch()


def library_for(a: Tensor) -> Eager:
    """`TORCH`, unless `a` is an ordinary CUDA tensor and nothing records or transforms operators."""
    if (
        is_dynamo_compiling()
        or type(a) is not Tensor
        or not a.is_cuda
        or (a.requires_grad and torch.is_grad_enabled())
        or a.is_neg()
        or _len_torch_dispatch_stack()
        or _is_tracing()
        or _has_transform()
    ):
        return TORCH
    return ON_CURRENT_DEVICE if a.get_device() == torch._C._cuda_getDevice() else EAGER
