"""What gpusort needs from an array framework, and the native operations in those terms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import ModuleType
from typing import Any, TypeAlias

from . import _native
from ._shapes import Shape, selected_shape, with_extent

# The frameworks' arrays and element types have no common class.
Array: TypeAlias = Any
DType: TypeAlias = Any


class Library(ABC):
    """One framework. The native module calls `export`, `dense_copy`, `stream` and `scratch`."""

    xp: ModuleType
    """Its namespace. Only functions that all the frameworks spell alike are taken from it."""

    @abstractmethod
    def export(self, a: Array) -> object:
        """A DLPack capsule of `a`, which work on `stream` may use."""

    @abstractmethod
    def stream(self, device: int) -> int:
        """The `CUstream` on which to queue work."""

    @abstractmethod
    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        """A new, dense array on the device of `like`."""

    @abstractmethod
    def asarray(self, values: Array, like: Array) -> Array:
        """An array of this framework or of NumPy, as one on the device of `like`."""

    def owns(self, values: object) -> bool:
        """Whether `values` is an array of this framework."""
        return isinstance(values, self.xp.ndarray)

    def astype(self, a: Array, dtype: DType) -> Array:
        return a.astype(dtype, copy=False)

    def dense_copy(self, a: Array) -> Array:
        """A copy in row-major order."""
        return a.copy(order="C")

    def scratch(self, like: Array, size: int) -> Array:
        return self.empty(like, (size,), self.xp.uint8)

    def result(self, output: Array) -> Array:
        """An output whose work has been queued, as the caller gets it."""
        return output

    # The operations. Their arguments have been checked, and each `axis` counts from the front.

    def sorted(self, a: Array, axis: int, descending: bool) -> Array:
        values = self.empty(a, a.shape, a.dtype)
        _native.sort(self, a, values, None, axis, descending)
        return self.result(values)

    def argsort(self, a: Array, axis: int, descending: bool) -> Array:
        indices = self.empty(a, a.shape, self.xp.int64)
        _native.sort(self, a, None, indices, axis, descending)
        return self.result(indices)

    def sort(self, a: Array, axis: int, descending: bool) -> tuple[Array, Array]:
        values, indices = self.empty_pair(a, a.shape)
        _native.sort(self, a, values, indices, axis, descending)
        return self.result(values), self.result(indices)

    def top_k(self, a: Array, k: int, axis: int, largest: bool) -> tuple[Array, Array]:
        values, indices = self.empty_pair(a, with_extent(a.shape, axis, k))
        _native.top_k(self, a, values, indices, k, axis, largest)
        return self.result(values), self.result(indices)

    def select(
        self, a: Array, ranks: Sequence[int], axis: int, propagates_nans: bool, keeps_axis: bool
    ) -> tuple[Array, Array]:
        """The elements at `ranks` of the ascending order. Without `keeps_axis` there is one rank."""
        values, indices = self.empty_pair(a, selected_shape(a.shape, len(ranks), axis, keeps_axis))
        _native.select(self, a, values, indices, ranks, axis, propagates_nans)
        return self.result(values), self.result(indices)

    def unique(
        self, a: Array, wants_inverse: bool, wants_counts: bool
    ) -> tuple[Array, Array | None, Array | None]:
        """The distinct elements of a 1-D array, the inverse indices and the counts."""
        values = self.empty(a, a.shape, a.dtype)
        inverse = self.empty(a, a.shape, self.xp.int64) if wants_inverse else None
        counts = self.empty(a, a.shape, self.xp.int64) if wants_counts else None
        count = _native.unique(self, a, values, inverse, counts)

        def head(output: Array) -> Array:
            # A view would keep the whole allocation alive.
            whole = self.result(output)
            return whole if count == len(a) else self.dense_copy(whole[:count])

        return (
            head(values),
            None if inverse is None else self.result(inverse),
            None if counts is None else head(counts),
        )

    def search(self, a: Array, values: Array, right: bool) -> Array:
        bounds = self.empty(a, values.shape, self.xp.int64)
        _native.search(self, a, values, bounds, right)
        return self.result(bounds)

    def lexsort(self, columns: Sequence[Array]) -> Array:
        """The order of a table's rows. Each 1-D column breaks the ties of those before it."""
        indices = self.empty(columns[0], columns[0].shape, self.xp.int64)
        _native.lexsort(self, columns, indices)
        return self.result(indices)

    def empty_pair(self, a: Array, shape: Shape) -> tuple[Array, Array]:
        """New arrays for elements of `a`, and for their indices."""
        return self.empty(a, shape, a.dtype), self.empty(a, shape, self.xp.int64)


def type_name(a: Array) -> str:
    """NumPy's name for the type of the elements."""
    return str(a.dtype).removeprefix("torch.")


def is_float(a: Array) -> bool:
    return "float" in type_name(a)
