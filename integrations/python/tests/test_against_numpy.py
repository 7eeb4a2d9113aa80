"""Each function, on views of each type in each framework, against NumPy."""

import warnings
from typing import get_args

import gpusort
import numpy as np
from frameworks import (
    FLOATS,
    SIGNED,
    Draws,
    Framework,
    assert_same_bits,
    comparable,
    for_examples,
    random_array,
    stable_order,
)
from gpusort._quantiles import Method


@for_examples
def test_sort_and_argsort(draws: Draws) -> None:
    a, x = draws.array(draws.shape())
    axis, descending = draws.of(draws.axis(a), -1, None), draws.of(False, True)
    a, along = (a.ravel(), 0) if axis is None else (a, axis)
    order = stable_order(a, along, descending)
    draws.check(gpusort.argsort(x, axis, descending=descending), order)
    draws.check(gpusort.sort(x, axis, descending=descending), np.take_along_axis(a, order, along))
    draws.check(x if axis is not None else x.reshape(-1), a)


@for_examples
def test_topk(draws: Draws) -> None:
    a, x = draws.array(draws.shape())
    axis, largest = draws.of(draws.axis(a), -1), draws.of(True, False)
    k = draws.integer(0, a.shape[axis])
    order = stable_order(a, axis, largest).take(np.arange(k), axis)
    values, indices = gpusort.topk(x, k, axis, largest)
    draws.check(indices, order)
    draws.check(values, np.take_along_axis(a, order, axis))


@for_examples
def test_kthvalue(draws: Draws) -> None:
    a, x = draws.array(draws.shape(least=1))
    axis, keepdim = draws.of(draws.axis(a), -1), draws.of(False, True)
    k = draws.integer(1, a.shape[axis])
    order = stable_order(a, axis).take([k - 1], axis)
    expected = np.take_along_axis(a, order, axis), order
    for found, wanted in zip(gpusort.kthvalue(x, k, axis, keepdim), expected, strict=True):
        draws.check(found, wanted if keepdim else wanted.squeeze(axis))


@for_examples
def test_median_and_quantile(draws: Draws) -> None:
    a, x = draws.array(draws.shape(least=1), kinds=("few", "wide"))
    axis = draws.of(draws.axis(a), None, (-1, 0)[: a.ndim])
    keepdims, method = draws.of(False, True), draws.of("linear", *get_args(Method))
    q = draws.of(0.3, [0.25, 0.5, 0.75], [[0.0, 1.0], [0.99, 0.125]], 1.0, [])
    exact = a.astype(np.float64)
    for found, expected in (
        (gpusort.median(x, axis, keepdims=keepdims), np.median(exact, axis, keepdims=keepdims)),
        (
            gpusort.quantile(x, q, axis, method=method, keepdims=keepdims),
            np.quantile(exact, q, axis, method=method, keepdims=keepdims),
        ),
    ):
        found = draws.framework.get(found)
        assert found.shape == expected.shape and found.dtype in (a.dtype, np.float64)
        assert found.dtype == a.dtype or a.dtype not in FLOATS
        tolerance = {2: 2**-7, 4: 2**-22}.get(a.dtype.itemsize if a.dtype in FLOATS else 8, 0)
        scale = np.abs(exact).max()
        np.testing.assert_allclose(found.astype(np.float64), expected, tolerance, 1e-11 * scale)


@for_examples
def test_unique(draws: Draws) -> None:
    # PyTorch cannot index its wide unsigned types, and NumPy misorders slices of 16-bit floats.
    axis, equal_nan = draws.of(None, None, 0, -1), draws.of(True, False)
    shape = (
        draws.shape()
        if axis is None
        else (draws.of(5, 40, 0, 1), draws.of(2, 1, 3), draws.of(1, 2))
    )
    shape = shape[::-1] if axis == -1 else shape
    a, x = draws.array(shape, None if axis is None else draws.of(*FLOATS[:2], *SIGNED))
    expected = np.unique(comparable(a), True, True, True, axis, equal_nan=equal_nan)
    firsts = expected[1]
    values = a.ravel()[firsts] if axis is None else a.take(firsts, axis)
    wanted = [draws.of(False, True) for _ in range(3)]
    found = gpusort.unique(x, wanted[0], wanted[1], wanted[2], axis, equal_nan=equal_nan)
    extras = [extra for extra, is_wanted in zip(expected[1:], wanted, strict=True) if is_wanted]
    for got, result in zip(found if any(wanted) else [found], [values, *extras], strict=True):
        draws.check(got, result)


@for_examples
def test_searchsorted(draws: Draws) -> None:
    a, x = draws.array(draws.shape(most_axes=1))
    v, y = draws.array(draws.shape(most_axes=2), a.dtype)
    side, order = draws.of("left", "right"), stable_order(a, 0)
    expected = np.searchsorted(comparable(a)[order], comparable(v), side)
    draws.check(gpusort.searchsorted(draws.framework.put(a[order]), y, side), expected)
    if a.dtype in FLOATS + SIGNED:
        draws.check(gpusort.searchsorted(x, y, side, sorter=order), expected)


@for_examples
def test_lexsort(draws: Draws) -> None:
    shape = draws.shape(most_axes=draws.of(1, 3))
    arrays, views = zip(*[draws.array(shape) for _ in range(draws.integer(1, 4))], strict=True)
    axis = draws.axis(arrays[0])
    draws.check(gpusort.lexsort(views, axis), np.lexsort([comparable(a) for a in arrays], axis))


def test_every_type(framework: Framework) -> None:
    for dtype in framework.types:
        a = random_array(np.random.default_rng(1), (1500,), dtype, "special")
        x, order = framework.put(a), stable_order(a, 0)
        assert_same_bits(framework.get(gpusort.sort(x)), a[order])
        assert_same_bits(framework.get(gpusort.argsort(x)), order)
        assert_same_bits(framework.get(gpusort.topk(x, 9, largest=False).indices), order[:9])


def test_faults_of_other_sorts(framework: Framework) -> None:
    def run(function: str, a: object, *options: object) -> object:
        result = getattr(gpusort, function)(framework.put(np.asarray(a)), *options)
        return framework.get(result.indices if function == "topk" else result).tolist()

    assert run("argsort", [True, False, True, False]) == [1, 3, 0, 2]
    assert run("argsort", [2.5, -np.nan, -1.0]) == [2, 0, 1]
    assert run("argsort", [0.0, -0.0, 0.0]) == [0, 1, 2]
    assert run("sort", np.zeros((2, 0))) == [[], []]
    columns = [[[1, 9, 4]], [[7, 2, 4]], [[3, 8, 0]], [[7, 1, 5]], [[0, 0, 4]]]
    assert run("topk", columns, 2, 0) == [[[1, 0, 3]], [[3, 2, 0]]]
    stepped = framework.put(np.arange(10)[::-1].copy())[::3]
    assert framework.get(gpusort.sort(stepped)).tolist() == [0, 3, 6, 9]


def test_an_array_with_no_axes(framework: Framework) -> None:
    a = np.array(2.5, np.float32)
    x, zero = framework.put(a), np.array(0, np.int64)
    for found, expected in [
        (gpusort.sort(x), a),
        (gpusort.argsort(x), zero),
        *zip(gpusort.topk(x, 1), (a, zero), strict=True),
        *zip(gpusort.kthvalue(x, 1), (a, zero), strict=True),
        (gpusort.median(x), a),
        (gpusort.quantile(x, [0.2]), a[None]),
        *zip(gpusort.unique(x, return_inverse=True), (a[None], zero), strict=True),
        (gpusort.searchsorted(x[None], x), zero),
        (gpusort.lexsort([x, x]), zero),
    ]:
        assert_same_bits(framework.get(found), expected)


def test_quantiles_of_nans_infinities_and_nothing(framework: Framework) -> None:
    inf, nan = np.inf, np.nan
    x = framework.put(np.array([[1, -nan, 3, 2], [inf, inf, 1, inf], [-inf, 4, 2, 0]]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = framework.get(gpusort.quantile(x, [0, 0.25, 0.5, 1], axis=1))
    expected = [[nan, 1, -inf], [nan, inf, -inf], [nan, inf, 1], [nan, inf, 4]]
    np.testing.assert_array_equal(found, expected)
    empty = framework.put(np.zeros((0, 2), np.int32))
    np.testing.assert_array_equal(framework.get(gpusort.median(empty, 0)), [nan, nan])
    assert gpusort.median(empty, 1).shape == (0,)


def test_searchsorted_promotes_and_takes_python_numbers(framework: Framework) -> None:
    x = framework.put(np.array([1, 2, 2, 255], np.uint8))
    for v in (2, 1.5, [-1, 255, 256], [[2.0]]):
        assert_same_bits(
            framework.get(gpusort.searchsorted(x, v)), np.searchsorted([1, 2, 2, 255], v)
        )


def test_lexsort_of_the_rows_of_one_array(framework: Framework) -> None:
    a = random_array(np.random.default_rng(2), (3, 50), np.dtype("i2"), "few")
    assert_same_bits(framework.get(gpusort.lexsort(framework.put(a))), np.lexsort(a))
