"""CuPy arrays, on CuPy's current stream and from its allocator."""

import cupy

from ._library import Array, DType, Library
from ._shapes import Shape


class CuPy(Library):
    xp = cupy

    def export(self, a: Array) -> object:
        # This value asks CuPy not to order any streams. The work goes on its own.
        return a.__dlpack__(stream=-1)

    def stream(self, device: int) -> int:
        return int(cupy.cuda.get_current_stream(device).ptr)

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        with like.device:
            return cupy.empty(shape, dtype)

    def dense_copy(self, a: Array) -> Array:
        with a.device:
            return a.copy(order="C")

    def asarray(self, values: Array, like: Array) -> Array:
        with like.device:
            return cupy.asarray(values)


CUPY = CuPy()
