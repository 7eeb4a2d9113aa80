"""`gpusort.torch` against PyTorch's own functions, and its operators under autograd and compilers."""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import gpusort
import pytest
from frameworks import Array, need_device, need_gpu

if TYPE_CHECKING:
    import gpusort.torch
    import torch
else:
    torch = pytest.importorskip("torch")
    import gpusort.torch

CALLS: dict[str, Callable[[ModuleType, Array], Any]] = {
    "sort": lambda library, x: library.sort(x, stable=True),
    "sort_first_axis": lambda library, x: library.sort(x, dim=0, descending=True, stable=True),
    "argsort": lambda library, x: library.argsort(x, dim=1, descending=True, stable=True),
    "topk": lambda library, x: library.topk(x, 3),
    "least": lambda library, x: library.topk(x, 2, dim=0, largest=False),
    "median": lambda library, x: library.median(x),
    "median_of_rows": lambda library, x: library.median(x, -1),
    "median_of_columns": lambda library, x: library.median(x, 0, keepdim=True),
}
DIFFERENTIABLE = [name for name in CALLS if name != "argsort"]


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    (need_gpu if request.param == "cuda" else need_device)()
    torch.manual_seed(0)
    return str(request.param)


def assert_equal(found: object, expected: object) -> None:
    assert type(found) is type(expected)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def values_of(result: Array) -> Array:
    return result if isinstance(result, torch.Tensor) else result.values


@pytest.mark.parametrize("name", CALLS)
def test_results(device: str, name: str) -> None:
    # PyTorch's top-k and median break ties in any way, so these keys are distinct.
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.uint8):
        x = torch.randperm(240, device=device).to(dtype).view(4, 6, 10)
        for view in (x, x.transpose(0, 2), x[:, 1], x[..., ::2]):
            assert_equal(CALLS[name](gpusort.torch, view), CALLS[name](torch, view))


def test_nans_and_edges(device: str) -> None:
    x = torch.tensor([[1, torch.nan, 3, torch.nan], [4, 2, 8, 6]], device=device)
    for library_call in (CALLS["sort"], CALLS["argsort"], CALLS["median"]):
        assert_equal(library_call(gpusort.torch, x), library_call(torch, x))
    values, indices = gpusort.torch.median(x, 1)
    assert values[0].isnan() and values[1] == 4 and indices.tolist() == [1, 0]
    for edge in (x[0, 0], x[:, :0], torch.complex(x, x).conj().imag[1:, :1]):
        for name in ("sort", "median"):
            assert_equal(CALLS[name](gpusort.torch, edge), CALLS[name](torch, edge))


@pytest.mark.parametrize("dim", [None, 0, -1])
def test_unique(device: str, dim: int | None) -> None:
    x = torch.randint(2, (9, 2, 5), device=device)[:, :, [0, 1, 0, 3, 3]]
    for inverse in (False, True):
        for counts in (False, True):
            expected = torch.unique(x, True, inverse, counts, dim)
            assert_equal(gpusort.torch.unique(x, True, inverse, counts, dim), expected)


def test_unique_keeps_each_nan(device: str) -> None:
    x = torch.tensor([torch.nan, 2, 1, torch.nan, 2], device=device)
    values, counts = gpusort.torch.unique(x, return_counts=True)
    assert_equal(values, x[[2, 1, 0, 3]])
    assert counts.tolist() == [1, 2, 1, 1]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(device: str, name: str) -> None:
    x = torch.randn(4, 5, device=device, dtype=torch.float64, requires_grad=True)

    def derivatives(library: ModuleType) -> object:
        def loss(x: Array) -> Array:
            return (values_of(CALLS[name](library, x)).flatten().cumsum(0) ** 3).sum()

        (first,) = torch.autograd.grad(loss(x), x, create_graph=True)
        second = torch.autograd.grad(first.square().sum(), x)
        batch = torch.stack([x, -x]).detach()
        return (
            first,
            second,
            torch.func.jvp(loss, (x,), (x,)),
            torch.vmap(torch.func.grad(loss))(batch),
        )

    torch.testing.assert_close(derivatives(gpusort.torch), derivatives(torch))


def test_the_gradient_of_a_median_is_shared_by_its_ties(device: str) -> None:
    x = torch.tensor([2.0, 1.0, 2.0, 9.0], device=device, requires_grad=True)
    assert_equal(*[torch.autograd.grad(library.median(x), x) for library in (gpusort.torch, torch)])


def test_the_main_functions_keep_gradients(device: str) -> None:
    x = torch.randn(3, 6, device=device, dtype=torch.float64, requires_grad=True)
    q = torch.tensor([0.1, 0.12, 0.5], device=device, dtype=torch.float64)
    for ours, theirs in [
        (gpusort.sort(x), x.sort().values),
        (gpusort.kthvalue(x, 2).values, x.kthvalue(2).values),
        (gpusort.quantile(x, q, 1), x.quantile(q, 1)),
    ]:
        torch.testing.assert_close(
            *[torch.autograd.grad(y.square().sum(), x) for y in (ours, theirs)]
        )


@pytest.mark.parametrize(
    "name", ["sort", "argsort", "topk", "select", "unique", "searchsorted", "lexsort"]
)
def test_opcheck(device: str, name: str) -> None:
    x = torch.randn(4, 7, device=device)
    leaf = x.T.clone().requires_grad_()
    arguments: dict[str, list[tuple[object, ...]]] = {
        "sort": [(leaf, 0, True), (x[0, 0], 0, False)],
        "argsort": [(x, 1, False)],
        "topk": [(leaf, 1, 3, True)],
        "select": [(leaf, 0, [3, 3, 1], True)],
        "unique": [(x.round(), None, True, True), (x.round(), 1, True, False)],
        "searchsorted": [(x[0].sort().values, x, True)],
        "lexsort": [([x[0].int(), x[1]],)],
    }
    for each in arguments[name]:
        torch.library.opcheck(getattr(torch.ops.gpusort, name).default, each)


def test_compile(device: str) -> None:
    # Inductor takes seconds for each kernel, and needs a C++ compiler for the CPU.
    backend, names = ("inductor", ["sort", "topk"]) if device == "cuda" else ("aot_eager", CALLS)

    def model(library: ModuleType, x: Array) -> list[Array]:
        return [values_of(CALLS[name](library, x * 2)) for name in names]

    compiled = torch.compile(
        lambda x: model(gpusort.torch, x), fullgraph=True, dynamic=True, backend=backend
    )
    for shape in ((4, 9), (6, 11)):
        x = torch.randn(shape, device=device, requires_grad=True)
        ours, theirs = compiled(x), model(torch, x)
        assert_equal(ours, theirs)
        losses = [sum(y.flatten().cumsum(0).sum() for y in ys) for ys in (ours, theirs)]
        torch.testing.assert_close(*[torch.autograd.grad(loss, x) for loss in losses])


def test_compile_unique(device: str) -> None:
    x = torch.randint(9, (50,), device=device)
    compiled = torch.compile(
        lambda x: gpusort.torch.unique(x + 1) * 2, fullgraph=True, backend="aot_eager"
    )
    assert_equal(compiled(x), torch.unique(x + 1) * 2)


def test_meta_tensors() -> None:
    values, indices = gpusort.torch.topk(torch.empty(3, 9, device="meta"), 2)
    assert values.is_meta and indices.shape == (3, 2) and indices.dtype == torch.int64
