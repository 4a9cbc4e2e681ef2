"""Running cases with progress, for the command line and for `monai.bundle run` alike."""

from collections.abc import Sequence
from pathlib import Path

from thrombus.cli.console import err, out, progress_bar
from thrombus.datasets.cases import CaseEntry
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
