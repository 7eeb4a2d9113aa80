"""Bad arguments, and a machine with no GPU."""

import os
import subprocess
import sys

import gpusort
import numpy as np
import pytest
from frameworks import Framework, open_framework
from gpusort._native import IS_EMULATED
from numpy.exceptions import AxisError


@pytest.mark.skipif(IS_EMULATED, reason="the emulator needs no GPU")
def test_without_a_gpu_the_import_works_and_a_call_says_what_is_missing() -> None:
    program = "import sys, gpusort; assert 'torch' not in sys.modules; gpusort.sort([2, 1])"
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    run = subprocess.run(
        [sys.executable, "-c", program], env=hidden, capture_output=True, text=True, check=False
    )
    last = run.stderr.splitlines()[-1]
    assert last.startswith("RuntimeError") and "NVIDIA driver" in last


def test_bad_arguments(framework: Framework) -> None:
    x = framework.put(np.arange(6.0).reshape(2, 3))
    for error, text, call in [
        (AxisError, "axis 2", lambda: gpusort.sort(x, 2)),
        (AxisError, "axis -3", lambda: gpusort.median(x, -3)),
        (TypeError, "float", lambda: gpusort.argsort(x, 0.5)),  # type: ignore[arg-type]
        (ValueError, "kind", lambda: gpusort.sort(x, kind="bogosort")),  # type: ignore[arg-type]
        (ValueError, "k is 4", lambda: gpusort.topk(x, 4)),
        (ValueError, "k is -1", lambda: gpusort.topk(x, -1)),
        (ValueError, "k is 0", lambda: gpusort.kthvalue(x, 0)),
        (ValueError, "range", lambda: gpusort.quantile(x, [0.5, np.nan])),
        (ValueError, "methods", lambda: gpusort.quantile(x, 0.5, method="mean")),  # type: ignore[arg-type]
        (ValueError, "repeated", lambda: gpusort.median(x, (1, -1))),
        (ValueError, "dimensions", lambda: gpusort.searchsorted(x, 1)),
        (ValueError, "side", lambda: gpusort.searchsorted(x[0], 1, "up")),  # type: ignore[arg-type]
        (ValueError, "sorter", lambda: gpusort.searchsorted(x[0], 1, sorter=[0])),
        (ValueError, "same shape", lambda: gpusort.lexsort([x, x[0]])),
        (TypeError, "at least one", lambda: gpusort.lexsort([])),
        (TypeError, "complex|real floats", lambda: gpusort.sort(framework.put(np.array([1j])))),
    ]:
        with pytest.raises(error, match=text):
            call()  # type: ignore[no-untyped-call]


def test_numpy_arrays_that_cannot_be_sorted() -> None:
    open_framework("numpy")
    for a in (["b", "a"], np.array([1], "M8[s]"), np.array([None]), np.ma.array([1], mask=[True])):
        with pytest.raises(TypeError, match="does not take"):
            gpusort.sort(a)


def test_a_traced_jax_array() -> None:
    x = open_framework("jax_cpu").put(np.arange(3))
    with pytest.raises(TypeError, match="outside `jit`"):
        sys.modules["jax"].jit(gpusort.sort)(x)
