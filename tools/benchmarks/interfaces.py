"""Inference through Python, the command line and `monai.bundle run`: one case, and a cohort."""

from functools import partial
from pathlib import Path

from processes import bundle_run_s, command_s, import_monai_s
from scans import Input
from timing import dice, print_ratio, timed

import thrombus
from thrombus.report.folder import MASK_FILE
from thrombus.scan.labels import load_label

COHORT = 20


def segment(given: Input, *, dicom: bool = False) -> thrombus.Result:
    ncct, cta = (given.study, given.study) if dicom else (given.entry.ncct, given.entry.cta)
    assert cta
    return (
        thrombus.segment_stroke(ncct, cta) if ncct and given.task == "stroke" else thrombus.segment_aaa(cta)
    )


def print_agreement(title: str, mask: Path, result: thrombus.Result) -> None:
    assert result.thrombus
    print(f"{title}, mask Dice against Python: {dice(load_label(mask).array, result.thrombus.array):.4f}")


def time_inference(given: Input) -> None:
    entry, folder, result = given.entry, given.folder, segment(given)
    warm_s = timed(lambda: segment(given).save(folder / "python"), 3)[0]
    print(f"{given}, Python, warm, with the report: {warm_s:.2f} s")
    scans = ["--ncct", entry.ncct, "--cta", entry.cta] if entry.ncct else ["--cta", entry.cta]
    processes = {
        "command line": partial(command_s, given.task, *(scans if entry.ncct else [entry.cta]), "-o"),
        "monai.bundle run": partial(bundle_run_s, given.bundle, "inference", *scans, "--output_dir"),
    }
    seconds = {name: min(run(folder / name) for _ in range(2)) for name, run in processes.items()}
    for name, process_s in seconds.items():
        title = f"{given}, {name}"
        print_ratio(
            f"{title} against import plus warm", process_s, import_monai_s() + warm_s, "at most 1.15x"
        )
        print_agreement(title, next((folder / name).glob(f"*/{MASK_FILE}")), result)
    cases = given.repeated(COHORT)
    cohort_s = command_s(given.task, "--cases", cases, "-o", folder / "cohort")
    further_s = (cohort_s - seconds["command line"]) / (COHORT - 1)
    print_ratio(f"{given}, each further case of {COHORT} against one warm", further_s, warm_s, "at most 1x")
    scoring_s = command_s("evaluate", folder / "cohort", "--cases", cases, "-o", folder / "scores") / COHORT
    print(f"{given}, evaluate, each of that cohort: {scoring_s:.2f} s")


def time_refusals(folder: Path) -> None:
    commands: dict[str, tuple[list[str | Path], int]] = {
        "--help": (["--help"], 0),
        "a misspelt option": (["stroke", "--nct", "x"], 2),
        "a mistyped path": (["aaa", folder / "absent.nii", "-o", folder / "refused"], 1),
        "a misspelt bundle": (["train", "weighted_sun", "-o", folder / "refused"], 1),
    }
    for name, (arguments, exit_code) in commands.items():
        seconds = min(command_s(*arguments, exit_code=exit_code) for _ in range(3))
        print_ratio(f"{name} against import monai", seconds, import_monai_s(), "at most 0.1x")
