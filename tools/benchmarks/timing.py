"""What the benchmarks share."""

import os
import platform
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import torch

from thrombus.nets.precision import has_native_bfloat16, pick_device
from thrombus.scan.grid import Array


def timed[T](work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The median seconds of `repeats` runs, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    """The result, and the peak resident memory of a process that did nothing else."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result(), pool.submit(_peak_memory).result()


def _peak_memory() -> str:
    # getrusage would report the parent's peak, which a spawned process inherits.
    status = Path("/proc/self/status")
    if not status.exists():
        return "measured on Linux only"
    kibibytes = int(status.read_text().split("VmHWM:")[1].split()[0])
    return f"{kibibytes * 1024 / 1e9:.2f} GB"


def dice(a: Array, b: Array) -> float:
    return float(2 * ((a > 0) & (b > 0)).sum() / ((a > 0).sum() + (b > 0).sum()))


def print_machine() -> None:
    name = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
    bfloat16 = "with" if has_native_bfloat16("cpu") else "without"
    print(
        f"{name}, {os.cpu_count()} cores, {bfloat16} bfloat16; torch {torch.__version__} on {pick_device()}"
    )


def print_ratio(title: str, slow_s: float, fast_s: float, target: str) -> None:
    print(f"{title}: {slow_s:.2f} s against {fast_s:.2f} s = {slow_s / fast_s:.1f}x (target: {target})")
