"""NumPy's odd layouts, threads and signals, and JAX's default of 32 bits."""

import _thread
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gpusort
import numpy as np
import pytest
from frameworks import assert_same_bits, open_framework
from gpusort import _native
from gpusort._numpy import NUMPY


def test_layouts_that_only_numpy_has() -> None:
    open_framework("numpy")
    a = np.array([3, -1, 2, 0], np.int32)
    unaligned = np.frombuffer(b"-" + a.tobytes(), np.int32, offset=1)
    field = np.array([(key, 0) for key in a], "i4,i1")["f0"]
    read_only = np.frombuffer(a.tobytes(), np.int32)
    for view in (a[::-1], a.astype(">i4"), unaligned, field, read_only, np.broadcast_to(a, (2, 4))):
        assert_same_bits(gpusort.sort(view), np.sort(view).astype(np.int32))
        assert gpusort.median(view) == 1
    assert gpusort.sort([3, 1, 2]).tolist() == [1, 2, 3]


@pytest.mark.parametrize("axis", [0, 1])
def test_the_gil_is_released_and_ctrl_c_stops_a_sort(axis: int) -> None:
    open_framework("numpy")
    width = 20_000 if _native.IS_EMULATED else 1 << 26
    a = np.random.default_rng(0).integers(1, 1 << 30, (2, width), np.int32)
    output, has_started = np.zeros_like(a), threading.Event()

    def interrupt() -> None:
        has_started.wait()
        _thread.interrupt_main()

    # A shell starts its background jobs with this signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    # With this interval the other thread runs only when this one releases the GIL.
    interval, other = sys.getswitchinterval(), threading.Thread(target=interrupt)
    sys.setswitchinterval(1000)
    other.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            has_started.set()
            _native.sort(NUMPY, a, output, None, axis, False)
    finally:
        sys.setswitchinterval(interval)
        other.join()
        signal.signal(signal.SIGINT, handler)
    assert not output[-1].all()
    assert gpusort.sort(a[0, :3000]).tolist() == sorted(a[0, :3000])


def test_threads() -> None:
    open_framework("numpy")
    arrays = np.random.default_rng(0).normal(size=(8, 2000))
    with ThreadPoolExecutor(4) as threads:
        assert_same_bits(np.array([*threads.map(gpusort.sort, arrays)]), np.sort(arrays))
        assert_same_bits(np.array([*threads.map(gpusort.median, arrays)]), np.median(arrays, 1))


@pytest.mark.parametrize("name", ["jax_cpu", "jax_gpu"])
def test_jax_without_64_bit_types(name: str) -> None:
    framework = open_framework(name)
    with sys.modules["jax"].enable_x64(False):
        x = framework.put(np.array([5, 2, 5, 1], np.int32))
        assert_same_bits(framework.get(gpusort.argsort(x)), np.array([3, 1, 0, 2], np.int32))
        assert_same_bits(framework.get(gpusort.median(x)), np.float32(3.5))
        assert framework.get(gpusort.unique(x, return_index=True)[1]).tolist() == [3, 1, 0]
        assert framework.get(gpusort.searchsorted(x[1:3], 3, sorter=[0, 1])) == 1
