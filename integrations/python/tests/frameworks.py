"""The frameworks under test, and random arrays of each."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import gpusort
import ml_dtypes
import numpy as np
import pytest
from gpusort._native import IS_EMULATED
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

Array: TypeAlias = Any

# By default JAX takes most of the GPU's memory, in each of the tests' processes.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("f4"), np.dtype("f8"), np.dtype("f2"), BFLOAT16]
SIGNED = [np.dtype(name) for name in ("i8", "i4", "i2", "i1", "u1", "?")]
WIDE_UNSIGNED = [np.dtype(name) for name in ("u2", "u4", "u8")]
TYPES = FLOATS + SIGNED + WIDE_UNSIGNED


@cache
def _has_device() -> bool:
    try:
        gpusort.sort([0])
    except RuntimeError as error:
        if "no usable NVIDIA driver" in str(error) or "found no GPU" in str(error):
            return False
        raise
    return True


def need_device() -> None:
    if not _has_device():
        pytest.skip("needs a GPU, or a build with the `emulator` feature")


def need_gpu() -> None:
    if IS_EMULATED or not _has_device():
        pytest.skip("needs a GPU")


@dataclass
class Framework:
    name: str
    put: Callable[[Array], Array]
    """Copies a NumPy array to the framework's device."""
    get: Callable[[Array], Array]
    """Copies a result back, after checking that it is of this framework and device."""
    types: list[np.dtype[Any]]
    examples: int


def _numpy() -> Framework:
    def get(a: Array) -> Array:
        assert isinstance(a, np.ndarray | np.generic)
        return np.asarray(a)

    return Framework("numpy", np.array, get, TYPES, 100)


def _torch(device: str) -> Framework:
    torch = pytest.importorskip("torch")

    def put(a: Array) -> Array:
        if a.dtype == BFLOAT16:
            return put(a.view(np.int16)).view(torch.bfloat16)
        return torch.tensor(a, device=device)

    def get(a: Array) -> Array:
        assert a.device.type == device
        if a.dtype == torch.bfloat16:
            return get(a.view(torch.int16)).view(BFLOAT16)
        return a.cpu().numpy()

    return Framework(f"torch_{device}", put, get, TYPES, 60 if device == "cuda" else 25)


def _cupy() -> Framework:
    cupy = pytest.importorskip("cupy")
    # CuPy compiles a kernel for each type and number of dimensions, so it gets fewer examples.
    return Framework("cupy", cupy.array, lambda a: a.get(), [t for t in TYPES if t != BFLOAT16], 12)


def _jax(platform: str) -> Framework:
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    device = jax.devices(platform)[0]

    def get(a: Array) -> Array:
        assert a.devices() == {device}
        return np.asarray(a)

    # JAX compiles for each shape.
    return Framework(f"jax_{platform}", lambda a: jax.device_put(a, device), get, TYPES, 6)


ON_HOST: dict[str, Callable[[], Framework]] = {
    "numpy": _numpy,
    "torch_cpu": lambda: _torch("cpu"),
    "jax_cpu": lambda: _jax("cpu"),
}
ON_GPU: dict[str, Callable[[], Framework]] = {
    "torch_cuda": lambda: _torch("cuda"),
    "cupy": _cupy,
    "jax_gpu": lambda: _jax("gpu"),
}


def open_framework(name: str) -> Framework:
    (need_gpu if name in ON_GPU else need_device)()
    return (ON_HOST | ON_GPU)[name]()


def random_array(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any], kind: str
) -> Array:
    """`few` has many ties, `special` adds extremes, zeros and NaNs of both signs, and `wide` is random."""
    if dtype in FLOATS:
        a = np.asarray(rng.normal(size=shape) * (100 if kind == "wide" else 1.5))
        a = a if kind == "wide" else np.asarray(a.round())
        specials = np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf])
    elif dtype == np.bool_:
        return np.asarray(rng.random(shape) < 0.5)
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        low, high = (least, most) if kind == "wide" else (max(least, -3), 3)
        a = np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
        specials = np.array([least, most], dtype)
    if kind == "special":
        a = np.where(rng.random(shape) < 0.3, rng.choice(specials, shape), a)
    return a.astype(dtype)


@dataclass
class Draws:
    """Draws the arguments of one example."""

    framework: Framework
    data: st.DataObject

    def of(self, *choices: Array) -> Array:
        return self.data.draw(st.sampled_from(choices))

    def integer(self, least: int, most: int) -> int:
        return self.data.draw(st.integers(least, most))

    def axis(self, a: Array) -> int:
        return self.integer(-a.ndim, a.ndim - 1)

    def shape(self, least: int = 0, most_axes: int = 3) -> tuple[int, ...]:
        shape = [self.of(3, 1, 2, 7, 4, least) for _ in range(self.integer(1, most_axes))]
        long = self.of(None, 33, 300) if IS_EMULATED else self.of(None, 33, 1025, 20_001)
        if long is not None:
            shape[self.integer(0, len(shape) - 1)] = long
        return tuple(shape)

    def array(
        self,
        shape: tuple[int, ...],
        dtype: np.dtype[Any] | None = None,
        kinds: tuple[str, ...] = ("special", "few", "wide"),
    ) -> tuple[Array, Array]:
        """A NumPy array, and the same as a view in the framework."""
        dtype = self.of(*self.framework.types) if dtype is None else dtype
        rng = np.random.default_rng(self.integer(0, 1 << 30))
        *outer, width = shape
        base_shape, view = self.of(
            (shape, lambda a: a),
            ((*outer, 3 * width), lambda a: a[..., ::3]),
            ((*outer, width + 3), lambda a: a[..., 1 : width + 1]),
            ((2, *shape), lambda a: a[1]),
            ((*outer, 2, width), lambda a: a[..., 1, :]),
            (shape[::-1], lambda a: a.swapaxes(0, -1)),
        )
        base = random_array(rng, base_shape, dtype, self.of(*kinds))
        return view(base), view(self.framework.put(base))

    def check(self, found: Array, expected: Array) -> None:
        assert_same_bits(self.framework.get(found), expected)


def for_examples(test: Callable[[Draws], None]) -> Callable[[Framework], None]:
    """Makes a seeded property test that takes the `framework` fixture."""

    def run(framework: Framework) -> None:
        @seed(zlib.crc32(f"{test.__name__} {framework.name}".encode()))
        @settings(
            max_examples=framework.examples,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.data())
        def example(data: st.DataObject) -> None:
            test(Draws(framework, data))

        example()

    return run


def assert_same_bits(found: Array, expected: Array) -> None:
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    bits = f"u{found.dtype.itemsize}"
    np.testing.assert_array_equal(found.view(bits), expected.view(bits))


def comparable(a: Array) -> Array:
    """The same numbers in a type that NumPy orders correctly, which `bfloat16` is not."""
    return a.astype(np.float32) if a.dtype == BFLOAT16 else a


def stable_order(a: Array, axis: int, descending: bool = False) -> Array:
    if not descending:
        return np.argsort(comparable(a), axis, stable=True)
    return a.shape[axis] - 1 - np.flip(stable_order(np.flip(a, axis), axis), axis)
