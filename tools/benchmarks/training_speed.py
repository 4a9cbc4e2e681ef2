"""A training step beside PyTorch's defaults, and how long a run on labelled cases waits for its data."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from stroke_speed import eager
from timing import print_ratio, timed

from thrombus.datasets.cases import CaseEntry
from thrombus.nets.precision import has_native_bfloat16
from thrombus.pipeline.bundle import build
from thrombus.report.tables import write_csv
from thrombus.training.run import configure, train


def time_step() -> None:
    """On one of the paper's boxes: at paper size on a GPU, and at starter size on a CPU."""
    parser = configure("weighted_sum", {}, ["paper"] * torch.cuda.is_available())
    tuned, device = build(parser, "network"), build(parser, "device")
    box = torch.rand(1, 2, 48, 48, 80, device=device)

    def step_s(network: Any) -> float:
        return min(timed(lambda: network(box).mean().backward())[0] for _ in range(3))

    target = (
        "2x" if device.type == "cuda" else "3x" if has_native_bfloat16("cpu") else "none without bfloat16"
    )
    print_ratio("A training step, eager against tuned", step_s(eager(tuned)), step_s(tuned), target)


def time_waiting(bundle: str, entry: CaseEntry, folder: Path) -> None:
    row = {key: asdict(entry)[key] for key in ("ncct", "cta", "label")}
    write_csv(cases := folder / f"two_{entry.name}.csv", [{"case": name} | row for name in "ab"])
    short = {"epochs": 2, "steps_per_epoch": 20, "validation_steps": 1}
    parser = configure(bundle, {"cases": cases, "output_dir": folder / f"run_{entry.name}", **short})
    train(parser)
    share = build(parser, "train#trainer").state.metrics["data_wait_share"]
    print(f"{bundle}, second epoch, waiting for data: {share:.1%} (target: 10%)")
