"""PyTorch in its best form, for the comparison. Each request is a line, and each reply a time."""

import statistics
import struct
import sys
import zlib
from collections.abc import Callable
from functools import partial

import torch


def median_ms(repeats: int, work: Callable[[], object]) -> float:
    """The median device time of `work`, after one run to warm up."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    stream = torch.cuda.current_stream()
    times: list[float] = []
    for _ in range(1 + repeats):
        torch.cuda.synchronize()
        start.record(stream)
        work()
        end.record(stream)
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times[1:])


def time_sort(rows: torch.Tensor, repeats: int, dim: int = 1) -> float:
    """The time of the faster of the stable and the unstable sort."""
    out = tuple(torch.sort(rows, dim=dim))
    sort = partial(torch.sort, rows, dim=dim, out=out)
    forms = (partial(sort, stable=stable) for stable in (False, True))
    return min(median_ms(repeats, form) for form in forms)


def time_top_k(rows: torch.Tensor, repeats: int, k: int) -> tuple[float, bytes]:
    """The time of a top-k, and the keys that it found."""
    out = tuple(torch.topk(rows, k))
    ms = median_ms(repeats, partial(torch.topk, rows, k, out=out))
    return ms, out[0].cpu().numpy().tobytes()


def time_after(verb: str, rows: torch.Tensor, repeats: int) -> tuple[float, bytes]:
    """The time of a call of group `after`, and the CRC-32 of each of its results."""
    if verb == "unique":
        unique = partial(torch.unique, rows, return_inverse=True, return_counts=True)
        ms, results = median_ms(repeats, unique), unique()
    elif verb == "cumsum":
        results = (torch.cumsum(rows, 1),)
        ms = median_ms(repeats, partial(torch.cumsum, rows, 1, out=results[0]))
    else:
        ms, results = time_sort(rows, repeats, 0), torch.sort(rows, dim=0, stable=True)
    checksums = (zlib.crc32(result.contiguous().cpu().numpy()) for result in results)
    return ms, b"".join(struct.pack("I", checksum) for checksum in checksums)


def time_median(rows: torch.Tensor, repeats: int) -> tuple[float, bytes]:
    """The time of a median, and the keys that it found. One row needs no index."""
    if len(rows) == 1:
        ms, found = median_ms(repeats, rows.median), rows.median()
    else:
        out = tuple(torch.median(rows, 1))
        ms, found = median_ms(repeats, partial(torch.median, rows, 1, out=out)), out[0]
    return ms, found.cpu().numpy().tobytes()


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    keys = torch.empty(0)
    for line in requests:
        verb, *numbers = line.decode().split()
        n, *options = map(int, numbers)
        ms, result = 0.0, b""
        if verb == "load":
            keys = torch.frombuffer(bytearray(requests.read(4 * n)), dtype=torch.float32).cuda()
        elif verb in ("unique", "cumsum", "sort_columns"):
            (width, repeats), dtype = options, torch.int64 if verb == "unique" else torch.float32
            sent = torch.frombuffer(bytearray(requests.read(dtype.itemsize * n)), dtype=dtype)
            ms, result = time_after(verb, sent.cuda().view(-1, width), repeats)
        elif verb == "sort":
            width, repeats = options
            ms = time_sort(keys[:n].view(-1, width), repeats)
        elif verb == "median":
            width, repeats = options
            ms, result = time_median(keys[:n].view(-1, width), repeats)
        else:
            width, repeats, k = options
            ms, result = time_top_k(keys[:n].view(-1, width), repeats, k)
        replies.write(struct.pack("d", ms) + result)
        replies.flush()


if __name__ == "__main__":
    main()
