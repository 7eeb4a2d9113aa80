"""NumPy arrays, which the native module copies to GPU 0 and back."""

import numpy as np

from ._library import Array, DType, Library
from ._shapes import Shape

DLPACK_BFLOAT = 4


class NumPy(Library):
    xp = np

    def export(self, a: Array) -> object:
        # NumPy exports neither the `bfloat16` of `ml_dtypes`, nor strides that are not whole elements.
        is_bfloat = a.dtype.name == "bfloat16"
        if a.dtype.kind not in "biuf" and not is_bfloat or a.dtype.itemsize > 8:
            raise TypeError(f"gpusort does not take arrays of {a.dtype}")
        if not (a.flags.c_contiguous and a.flags.aligned):
            a = self.dense_copy(a)
        if is_bfloat:
            return a.view(np.uint16).__dlpack__(max_version=(1, 0)), DLPACK_BFLOAT
        return a.__dlpack__(max_version=(1, 0))

    def stream(self, device: int) -> int:
        raise TypeError(
            "a NumPy array of managed GPU memory has no stream: pass it as a CuPy array"
        )

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        return np.empty(shape, dtype)

    def asarray(self, values: Array, like: Array = None) -> Array:
        if isinstance(values, np.ma.MaskedArray):
            raise TypeError("gpusort does not take masked arrays, whose masks it would ignore")
        a = np.asarray(values)
        return a if a.dtype.isnative else a.astype(a.dtype.newbyteorder("="))


NUMPY = NumPy()
