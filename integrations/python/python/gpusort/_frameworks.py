"""Finds the library for an array. A framework is imported only once one of its arrays is seen."""

import sys
from collections.abc import Callable

from ._library import Array, Library
from ._numpy import NUMPY

_finders: dict[type, Callable[[Array], Library]] = {}


def _finder(a: Array) -> Callable[[Array], Library]:
    def is_instance(module: str, name: str) -> bool:
        return isinstance(a, getattr(sys.modules.get(module), name, ()))

    if is_instance("torch", "Tensor"):
        from ._torch import library_for

        return library_for
    if is_instance("cupy", "ndarray"):
        from ._cupy import CUPY

        return lambda _: CUPY
    if is_instance("jax", "Array"):
        from ._jax import Jax

        return Jax
    return lambda _: NUMPY


def with_library(a: Array) -> tuple[Library, Array]:
    """The library for `a`, and `a` as its array. Anything unknown becomes a NumPy array."""
    finder = _finders.get(type(a)) or _finders.setdefault(type(a), _finder(a))
    library = finder(a)
    return library, NUMPY.asarray(a) if library is NUMPY else a


def beside(library: Library, values: Array, like: Array) -> Array:
    """A further argument of a call, as an array of its library on the device of `like`."""
    return library.asarray(values if library.owns(values) else NUMPY.asarray(values), like)
