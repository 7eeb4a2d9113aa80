"""PyTorch in its best form, for the comparison. Each request is a line, and each reply a time."""

import statistics
import struct
import sys

import torch

requests, replies = sys.stdin.buffer, sys.stdout.buffer


def median_ms(repeats, work):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    stream, times = torch.cuda.current_stream(), []
    for _ in range(1 + repeats):
        torch.cuda.synchronize()
        start.record(stream)
        work()
        end.record(stream)
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times[1:])


for line in requests:
    verb, *numbers = line.decode().split()
    n, *options = map(int, numbers)
    ms, result = 0.0, b""
    if verb == "load":
        keys = torch.frombuffer(bytearray(requests.read(4 * n)), dtype=torch.float32).cuda()
    elif verb == "sort":
        width, repeats = options
        rows = keys[:n].view(-1, width)
        out = tuple(torch.sort(rows))
        forms = (lambda stable=stable: torch.sort(rows, stable=stable, out=out) for stable in (False, True))
        ms = min(median_ms(repeats, form) for form in forms)
    else:
        width, repeats, k = options
        rows = keys[:n].view(-1, width)
        out = tuple(torch.topk(rows, k))
        ms = median_ms(repeats, lambda: torch.topk(rows, k, out=out))
        result = out[0].cpu().numpy().tobytes()
    replies.write(struct.pack("d", ms) + result)
    replies.flush()
