"""Running cases with progress, for the command line and for `monai.bundle run` alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from monai.data import Dataset

from thrombus.cli.console import err, errors_as_one_line, finish, out, progress_bar
from thrombus.cli.scoring import score_and_print
from thrombus.datasets.cases import CaseEntry, read_cases
from thrombus.errors import InputError
from thrombus.evaluation.cases import require_labels
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.runner import CaseRunner
from thrombus.report.result import Result


def run_with_progress(runner: CaseRunner, entries: Sequence[CaseEntry], output_dir: Path) -> list[str]:
    with progress_bar() as bar:
        task = bar.add_task("Segmenting", total=len(entries))

        def show(result: Result, folder: Path) -> None:
            _print_result(result, folder, named=len(entries) > 1)
            bar.advance(task)

        return runner.run(entries, output_dir, show)


def _print_result(result: Result, folder: Path, *, named: bool) -> None:
    status = f"{result.case}: {result.status}" if named else result.status
    if result.thrombus is None:
        err.print(f"{status}: {result.reason}")
        return
    side = f", {result.details['side']} side" if result.details.get("side") else ""
    finding = result.reason or f"{result.measurements['volume_mm3']:,.0f} mm3{side}."
    out.print(f"{status}: {finding} Saved in {folder}")
    for warning in result.warnings:
        err.print(f"  warning: {warning}")
    if result.model and not named:
        out.print(f"  The weights were trained on {result.model['trained_on']}. For research use only.")


def run_inference(runner: CaseRunner, dataset: Dataset, output_dir: str | Path) -> None:
    """The `run` of every inference.json."""
    with errors_as_one_line():
        finish(run_with_progress(runner, dataset.data, Path(str(output_dir))))


def run_evaluation(
    bundle: str, cases: str | None, output_dir: str, weights: str | None, settings: Mapping[str, Any]
) -> None:
    """The `run` of every evaluate.json: segment a labelled case list, then score it."""
    with errors_as_one_line():
        if cases is None:
            raise InputError("No case list was given. Add --cases cases.csv.")
        entries, folder = read_cases(cases), Path(str(output_dir))
        require_labels(entries)
        statuses = run_with_progress(load_runner(Path(bundle).resolve(), weights, settings), entries, folder)
        score_and_print([folder], entries, folder)
        finish(statuses)
