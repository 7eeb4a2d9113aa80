"""Fast, stable sorting on NVIDIA GPUs, for PyTorch, CuPy, JAX and NumPy arrays.

Each function returns the kind of array that it is given, on the same device. Floats are in their
numeric order: NaNs are equal and greatest, and -0.0 equals 0.0. Equal elements keep their order.
"""

from ._ordering import ValuesAndIndices, argsort, kthvalue, lexsort, searchsorted, sort, topk
from ._quantiles import median, quantile
from ._unique import unique

__all__ = [
    "ValuesAndIndices",
    "argsort",
    "kthvalue",
    "lexsort",
    "median",
    "quantile",
    "searchsorted",
    "sort",
    "topk",
    "unique",
]
