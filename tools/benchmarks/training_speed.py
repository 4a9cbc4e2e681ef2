"""A training step beside PyTorch's defaults, and short runs on labelled cases."""

from typing import Any

import torch
from processes import bundle_run_s, command_s
from scans import Input
from stroke_speed import eager
from timing import print_ratio, timed, tuning_target

from thrombus.pipeline.bundle import build
from thrombus.training.run import configure, train

STEPS = 20


def time_step() -> None:
    """On one of the paper's boxes: at paper size on a GPU, and at starter size on a CPU."""
    parser = configure("weighted_sum", {}, ["paper"] * torch.cuda.is_available())
    tuned, device = build(parser, "network"), build(parser, "device")
    box = torch.rand(1, 2, 48, 48, 80, device=device)

    def step_s(network: Any) -> float:
        return min(timed(lambda: network(box).mean().backward())[0] for _ in range(3))

    print_ratio(
        "A training step, eager against tuned", step_s(eager(tuned)), step_s(tuned), tuning_target(device)
    )


def time_training(given: Input) -> None:
    """The processes count starting up, preprocessing the case and validating."""
    folder, cases = given.folder, given.repeated(2)
    short = {"epochs": 1, "steps_per_epoch": STEPS, "validation_steps": 1}
    changes = [word for key, value in short.items() for word in ("--set", f"{key}={value}")]
    options = [word for key, value in short.items() for word in (f"--{key}", value)]
    cli_s = command_s("train", given.bundle, "--cases", cases, *changes, "-o", folder / "run1")
    run_s = bundle_run_s(given.bundle, "train", "--cases", cases, *options, "--output_dir", folder / "run2")
    print(f"{given}, training {STEPS} steps: command line {cli_s:.1f} s, monai.bundle run {run_s:.1f} s")
    parser = configure(given.bundle, {"cases": cases, "output_dir": folder / "run3", **short, "epochs": 3})
    train(parser)
    state = build(parser, "train#trainer").state
    step_s, share = state.times["EPOCH_COMPLETED"] / STEPS, state.metrics["data_wait_share"]
    print(f"{given}, a warm step: {step_s:.2f} s, of which {share:.1%} waits for data (target: at most 10%)")
