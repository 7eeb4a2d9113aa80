"""Streams, graphs and allocators of the frameworks on a GPU, at sizes that need scratch."""

from concurrent.futures import ThreadPoolExecutor

import gpusort
import numpy as np
import pytest
from frameworks import BFLOAT16, Array, assert_same_bits, need_gpu, open_framework

# About half a second, for `torch.cuda._sleep`.
LONG_SLEEP_CYCLES = 10**9


def gpu_module(name: str) -> Array:
    need_gpu()
    return pytest.importorskip(name)


def everything(x: Array) -> list[Array]:
    """The results of all the functions that do not wait, for a 2-D array."""
    return [
        gpusort.sort(x, None),
        gpusort.argsort(x, 0),
        gpusort.sort(x[:, ::2]),
        *gpusort.topk(x[:, 5:], 50),
        *gpusort.kthvalue(x, 77),
        gpusort.median(x, 1),
        gpusort.searchsorted(gpusort.sort(x[0]), x[1]),
        gpusort.lexsort([x[0], x[1] > 0]),
    ]


def expected_of(a: Array) -> list[Array]:
    best = np.argsort(-a[:, 5:], stable=True)[:, :50]
    order = np.argsort(a, stable=True)
    return [
        np.sort(a, None),
        np.argsort(a, 0, stable=True),
        np.sort(a[:, ::2]),
        np.take_along_axis(a[:, 5:], best, 1),
        best,
        np.sort(a)[:, 76],
        order[:, 76],
        np.sort(a)[:, a.shape[1] // 2],
        np.searchsorted(np.sort(a[0]), a[1]),
        np.lexsort([a[0], a[1] > 0]),
    ]


def keys(seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal((4, 150_001), np.float32)


def check(name: str, results: list[Array], a: Array) -> None:
    framework = open_framework(name)
    for found, expected in zip(results, expected_of(a), strict=True):
        assert_same_bits(framework.get(found), expected)


@pytest.mark.parametrize("name", ["torch_cuda", "cupy"])
def test_work_goes_on_the_current_stream_without_waiting(name: str) -> None:
    torch, a = gpu_module("torch"), keys(0)
    source, x = (open_framework(name).put(each) for each in (a, np.zeros_like(a)))
    if name == "cupy":
        stream = gpu_module("cupy").cuda.Stream(non_blocking=True)
        same = torch.cuda.ExternalStream(stream.ptr)
    else:
        stream = same = torch.cuda.Stream()
    torch.cuda.synchronize()
    with stream, torch.cuda.stream(same):
        # Loading kernels and growing the allocator's pool may wait, so both happen first.
        x[...] = x.copy() if name == "cupy" else x.clone()
        everything(x)
        torch.cuda._sleep(LONG_SLEEP_CYCLES)
        has_slept = same.record_event()
        x[...] = source
        results = everything(x)
        assert not has_slept.query()
    stream.synchronize()
    check(name, results, a)


def test_a_pytorch_graph_replays_on_new_keys() -> None:
    torch = gpu_module("torch")
    x, graph = torch.zeros(keys(0).shape, device="cuda"), torch.cuda.CUDAGraph()
    drop_in = gpu_module("gpusort.torch")
    with torch.cuda.graph(graph):
        results, pair = everything(x), drop_in.sort(x)
    for seed in (1, 2):
        # A larger sort in between must not take the graph's scratch.
        gpusort.sort(torch.randn(1 << 22, device="cuda"))
        x.copy_(torch.from_numpy(keys(seed)))
        graph.replay()
        check("torch_cuda", results, keys(seed))
        torch.testing.assert_close(pair, torch.sort(x, stable=True), rtol=0, atol=0)


def test_a_cupy_graph_replays_on_new_keys() -> None:
    cupy = gpu_module("cupy")
    # CuPy has no pool for a graph, so nothing else may allocate from this one.
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream, cupy.cuda.using_allocator(pool.malloc):
        x = cupy.zeros(keys(0).shape, np.float32)
        everything(x)
        stream.begin_capture()
        results = everything(x)
        graph = stream.end_capture()
        x.set(keys(1))
        graph.launch()
        stream.synchronize()
    check("cupy", results, keys(1))


def test_unique_refuses_a_capture_and_leaves_it_valid() -> None:
    torch = gpu_module("torch")
    x, graph = torch.tensor([2, 1], device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="captur"):
            gpusort.unique(x)
        result = gpusort.sort(x)
    graph.replay()
    assert result.tolist() == [1, 2]


def test_jax_arrays_may_be_dropped_while_the_work_is_queued() -> None:
    jax = gpu_module("jax")
    source = open_framework("jax_gpu").put(keys(3))
    check("jax_gpu", everything(source), keys(3))
    large = jax.random.normal(jax.random.key(0), (1 << 24,), np.float32)
    expected = jax.numpy.argsort(-large, stable=True)
    for _ in range(5):
        gpusort.sort(large * 2)
        order = gpusort.argsort(-large)
        overwrites = [large * 0 for _ in range(4)]
        assert (order == expected).all() and not any(each.any() for each in overwrites)


def test_results_and_scratch_come_from_the_framework() -> None:
    torch, cupy = gpu_module("torch"), gpu_module("cupy")
    x, size = torch.randn(1 << 24, device="cuda"), 4 << 24
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    result = gpusort.sort(x)
    assert torch.cuda.memory_allocated() - before == size
    assert torch.cuda.max_memory_allocated() - before >= 2 * size

    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        same = gpusort.sort(cupy.from_dlpack(x))
    assert pool.used_bytes() == size and pool.total_bytes() >= 2 * size
    assert torch.equal(torch.from_dlpack(same), result)


def test_a_failed_allocation_leaves_the_input_whole() -> None:
    cupy = gpu_module("cupy")
    x, pool = cupy.asarray(keys(4)), cupy.cuda.MemoryPool()
    pool.set_limit(x.nbytes * 3 // 2)
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(MemoryError):
        gpusort.sort(x, None)
    assert_same_bits(x.get(), keys(4))
    assert_same_bits(gpusort.sort(x).get(), np.sort(keys(4)))


def test_threads_on_their_own_streams() -> None:
    torch = gpu_module("torch")

    def work(seed: int) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            check("torch_cuda", everything(torch.from_numpy(keys(seed)).cuda()), keys(seed))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_the_frameworks_own_sorts_agree() -> None:
    torch, cupy, jax = gpu_module("torch"), gpu_module("cupy"), gpu_module("jax")
    for a in (keys(5).round(2) + 0.0, (keys(6) * 1e6).astype(np.int32)):
        x, y, z = torch.from_numpy(a).cuda(), cupy.asarray(a), jax.numpy.asarray(a)
        for axis in (0, 1):
            assert torch.equal(gpusort.argsort(x, axis), x.argsort(dim=axis, stable=True))
            assert (gpusort.argsort(z, axis) == jax.numpy.argsort(z, axis, stable=True)).all()
        assert_same_bits(gpusort.sort(y).get(), cupy.sort(y).get())
    short = cupy.asarray(np.array([3, 1, 2], BFLOAT16))
    assert_same_bits(gpusort.sort(short).get(), np.array([1, 2, 3], BFLOAT16))
