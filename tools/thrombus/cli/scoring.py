"""Scoring saved results, for `thrombus evaluate` and for every evaluate.json."""

from collections.abc import Sequence
from pathlib import Path

from thrombus.cli.console import out
from thrombus.datasets.cases import CaseEntry
from thrombus.evaluation.cohort import evaluate_runs
from thrombus.report.folder import REPORT_FILE


def score_and_print(folders: Sequence[Path], entries: Sequence[CaseEntry], output_dir: Path) -> None:
    for name, run in evaluate_runs(folders, entries, output_dir)["runs"].items():
        figures = {
            "Dice": run["scores"]["dice"].mean,
            "surface Dice": run["scores"]["surface_dice"].mean,
            "missed": run["missed_share"],
            "specificity": run["specificity"],
        }
        known = [f"{title} {value:.3f}" for title, value in figures.items() if value is not None]
        out.print(f"{name}: {', '.join(known)}; {len(run['unanswered'])} of {run['cases']} without an answer")
    out.print(f"Report: {output_dir / REPORT_FILE}")
