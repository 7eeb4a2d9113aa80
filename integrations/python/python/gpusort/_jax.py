"""JAX arrays, from JAX's allocator.

JAX has no current stream. The work goes on a stream of ours, which DLPack orders after the producer
of each input, and before the consumers of each result.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jax
import jax.numpy as jnp

from . import _native
from ._library import Array, DType, Library
from ._shapes import Shape

_stream_of = cache(_native.new_stream)

# JAX reuses memory in the order of its own stream, so ours must hold each array until its work has run.
_holder = ThreadPoolExecutor(1, thread_name_prefix="gpusort")


def _hold(device: int, capsules: list[object]) -> None:
    _native.wait_for_stream(device, _stream_of(device))
    capsules.clear()


class _Pending:
    """An output that our stream may still be writing, for `jax.dlpack.from_dlpack`."""

    def __init__(self, output: Array, device: int) -> None:
        self.output, self.device = output, device

    def __dlpack_device__(self) -> object:
        return self.output.__dlpack_device__()

    def __dlpack__(self, *, stream: int, **options: object) -> object:
        _native.order_streams(self.device, _stream_of(self.device), stream)
        return self.output.__dlpack__(stream=stream, **options)


class Jax(Library):
    """The library for one call, whose first argument is `a`."""

    xp = jnp

    def __init__(self, a: Array) -> None:
        self.device = _device_of(a)
        self.gpu: int | None = None
        if self.device.platform != "cpu":
            self.gpu = self.device.local_hardware_id
        self.capsules: list[object] = []

    def export(self, a: Array) -> object:
        if _device_of(a) != self.device:
            raise ValueError(f"the arrays are on different devices: {self.device} and {a.device}")
        self.capsules.append(
            a.__dlpack__(stream=None if self.gpu is None else self.stream(self.gpu))
        )
        return self.capsules[-1]

    def stream(self, device: int) -> int:
        return _stream_of(device)

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        with jax.enable_x64(True), jax.default_device(self.device):
            return jnp.empty(shape, dtype)

    def asarray(self, values: Array, like: Array) -> Array:
        return jax.device_put(values, self.device)

    def astype(self, a: Array, dtype: DType) -> Array:
        return a.astype(jax.dtypes.canonicalize_dtype(dtype))

    def dense_copy(self, a: Array) -> Array:
        return a.ravel().copy().reshape(a.shape)

    def result(self, output: Array) -> Array:
        if self.gpu is not None:
            _holder.submit(_hold, self.gpu, self.capsules)
            self.capsules = []
            if output.size > 0:
                return jax.dlpack.from_dlpack(_Pending(output, self.gpu))
        # Unless JAX's 64-bit types are on, this narrows the indices, as `from_dlpack` does.
        return self.astype(output, output.dtype)


def _device_of(a: Array) -> Array:
    if isinstance(a, jax.core.Tracer):
        raise TypeError(
            "gpusort takes only concrete JAX arrays: call it outside `jit`, `vmap` and `grad`"
        )
    device, *others = a.devices()
    if others:
        raise ValueError("the JAX array is sharded: gpusort takes an array on one device")
    return device
