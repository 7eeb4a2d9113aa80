"""Times gpusort beside PyTorch and CuPy, from Python by the wall clock, with allocation included.

Each time is that of one call and a wait for its stream. It is the median of at least 15, taken in turns
with the peer. Every result is checked. The output is CSV, and the exit status is 1 if a target is missed.
"""

import argparse
import csv
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import gpusort
import gpusort.torch
import torch
from torch.utils.dlpack import from_dlpack

TYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "i64": torch.int64}

Call = Callable[[], Any]


@dataclass
class Cell:
    workload: str
    """Such as `py_sort_f32` or `py_top50_rows151936_bf16`."""
    n: int
    target: float = 1.0


def targets() -> Iterator[Cell]:
    with Path(__file__).with_name("targets.csv").open() as file:
        for row in csv.DictReader(file):
            yield Cell(row["workload"], int(row["n"]), float(row["ratio"]))


def shapes(operations: list[str], types: list[str]) -> Iterator[Cell]:
    whole = [("", n) for n in (10, 100, 1000, 4096, 10_000, 100_000, 1 << 20, 1 << 24)]
    sizes = (
        (8, 10),
        (1000, 10),
        (1 << 18, 10),
        (64, 128),
        (32, 1000),
        (4096, 1000),
        (16, 5000),
        (8, 32_000),
    )
    rows = [(f"_rows{width}", count * width) for count, width in sizes]
    columns = [("_columns10", 100), ("_columns1000", 1_000_000), ("_columns8", 800_000)]
    for operation in operations:
        is_flat = operation in ("unique", "search")
        for name in types:
            for layout, n in whole if is_flat else whole + rows + columns:
                yield Cell(f"py_{operation}{layout}_{name}", n)


def calls(operation: str, x: torch.Tensor, dim: int) -> tuple[str, Call, list[Call]]:
    """The peer's name, our call, and each form of the peer's. The first form has our result."""
    ours = gpusort.torch
    if operation in ("sort", "argsort"):
        mine, theirs = getattr(ours, operation), getattr(torch, operation)
        forms = [lambda: theirs(x, dim=dim, stable=True), lambda: theirs(x, dim)]
        return f"torch_{operation}", lambda: mine(x, dim), forms
    if operation.startswith("top"):
        k = int(operation.removeprefix("top"))
        return "torch_topk", lambda: ours.topk(x, k, dim), [lambda: torch.topk(x, k, dim)]
    if operation == "median":
        return "torch_median", lambda: ours.median(x, dim), [lambda: torch.median(x, dim)]
    if operation == "unique":
        return "torch_unique", lambda: ours.unique(x), [lambda: torch.unique(x)]
    if operation == "search":
        a = x.sort().values
        return (
            "torch_searchsorted",
            lambda: gpusort.searchsorted(a, x),
            [lambda: torch.searchsorted(a, x)],
        )
    import cupy

    y = cupy.from_dlpack(x)
    return "cupy_sort", lambda: gpusort.sort(y), [lambda: cupy.sort(y)]


def verify(found: object, expected: object, x: torch.Tensor, dim: int) -> None:
    if not isinstance(found, tuple) or not isinstance(expected, tuple):
        assert torch.equal(from_dlpack(found), from_dlpack(expected))
        return
    values, indices = found
    assert torch.equal(values, expected[0])
    if values.shape == x.shape:
        assert torch.equal(indices, expected[1])
    # PyTorch's top-k and median break ties in any way.
    gathered = x.gather(dim, indices if indices.ndim == x.ndim else indices.unsqueeze(dim))
    assert torch.equal(gathered.view_as(values), values)


def milliseconds(contenders: list[Call]) -> list[float]:
    # CuPy and PyTorch both use the legacy default stream.
    wait, times = torch.cuda.current_stream().synchronize, [list[float]() for _ in contenders]
    deadline = perf_counter() + 0.015
    while len(times[0]) < 18 or perf_counter() < deadline:
        for call, taken in zip(contenders, times, strict=True):
            wait()
            start = perf_counter()
            call()
            wait()
            taken.append(perf_counter() - start)
    return [1e3 * statistics.median(taken[3:]) for taken in times]


def run(cell: Cell) -> bool:
    """Prints the cell's row, and returns whether it meets its target."""
    parts = re.fullmatch(r"py_([a-z0-9]+)(?:_(rows|columns)(\d+))?_(\w+)", cell.workload)
    assert parts is not None
    operation, layout, width, name = parts.groups()
    if name == "i64":
        x = torch.randint(-(1 << 63), (1 << 63) - 1, (cell.n,), device="cuda")
    else:
        x = torch.randn(cell.n, device="cuda").to(TYPES[name])
    x, dim = x.view(-1, int(width)) if layout else x, 0 if layout == "columns" else -1
    peer, ours, forms = calls(operation, x, dim)
    verify(ours(), forms[0](), x, dim)
    ms, *peer_times = milliseconds([ours, *forms])
    ratio, distribution = min(peer_times) / ms, "uniform" if name == "i64" else "normal"
    print(
        f"{cell.workload},{cell.n},{distribution},{peer},{ms:.4f},{min(peer_times):.4f},{ratio:.2f}",
        flush=True,
    )
    return ratio >= cell.target


def first_call() -> bool:
    """Times a process's first sort, with the driver's cache off. PyTorch has opened the GPU by then."""
    if "CUDA_CACHE_DISABLE" not in os.environ:
        cold = os.environ | {"CUDA_CACHE_DISABLE": "1"}
        return subprocess.run([sys.executable, *sys.argv], env=cold, check=False).returncode == 0
    x = torch.randn(5_000_000, device="cuda")
    torch.cuda.synchronize()
    start = perf_counter()
    result = gpusort.torch.sort(x)
    torch.cuda.synchronize()
    ms = 1e3 * (perf_counter() - start)
    verify(result, torch.sort(x, stable=True), x, 0)
    print(f"the first sort of {len(x)} keys took {ms:.1f} ms")
    return ms < 100


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["targets", "shapes", "others", "first"])
    sets = parser.parse_args().sets
    if "first" in sets:
        return first_call()
    cells = {
        "targets": targets(),
        "shapes": shapes(["sort", "top5"], list(TYPES)),
        "others": shapes(["argsort", "median", "unique", "search"], ["f32"]),
    }
    torch.manual_seed(0)
    print("workload,n,distribution,peer,ms,peer_ms,ratio")
    missed = [cell for name in sets for cell in cells[name] if not run(cell)]
    for cell in missed:
        print(f"missed {cell.target}: {cell.workload},{cell.n}", file=sys.stderr)
    return not missed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
