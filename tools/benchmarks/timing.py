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

from thrombus.datasets.cases import CaseEntry
from thrombus.nets.precision import has_native_bfloat16, pick_device
from thrombus.pipeline.bundle import load_runner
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
    print(f"{title}: {slow_s:.2f} s against {fast_s:.2f} s = {slow_s / fast_s:.4g}x (target: {target})")


def tuning_target(device: torch.device) -> str:
    """For the stroke network against eager float32."""
    if device.type == "cuda":
        return "2x"
    return "3x" if has_native_bfloat16("cpu") else "none without bfloat16"


def print_shares(title: str, total_s: float, save_s: float, stages_s: dict[str, float]) -> None:
    extras = {"Measuring and saving": (stages_s["measure"], save_s, "30%")}
    extras |= {"The locator": (stages_s["locate"], 0, "25%")} if "locate" in stages_s else {}
    for name, (within_s, after_s, target) in extras.items():
        share = (within_s + after_s) / (total_s - within_s)
        print(
            f"{title}. {name}: {within_s + after_s:.2f} s, which adds {share:.0%} (target: at most {target})"
        )


def compare_precisions(bundle: str, entry: CaseEntry) -> None:
    if not has_native_bfloat16(pick_device().type):
        print("The two precisions are not compared here: emulated bfloat16 takes many minutes.")
        return
    runners = [load_runner(bundle, settings={"precision": name}) for name in ("float32", "bfloat16")]
    seconds = [min(runner.segment(entry).seconds["segment"] for _ in range(2)) for runner in runners]
    print_ratio("Starter in float32 against bfloat16", seconds[0], seconds[1], "at most 3x")
    single, half = (runner.segment(entry).thrombus for runner in runners)
    assert single
    assert half
    print(f"Mask Dice between float32 and bfloat16: {dice(single.array, half.array):.3f} (target: 0.99)")
