"""Running cases with progress, for the command line and for `monai.bundle run` alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rich.markup import escape

from thrombus.cli.console import err, finish, out, progress_bar
from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.pipeline.cohort import Outcome, run_cohort
from thrombus.pipeline.runner import Runner
from thrombus.report.folder import INDEX_FILE, REPORT_FILE
from thrombus.report.pages import finding
from thrombus.report.result import Result


def load_and_run(load: Callable[[], Runner], entries: Sequence[CaseEntry], output_dir: Path) -> None:
    try:
        runner = load()
    except InputError as error:
        for entry in entries:
            if entry.input_id:  # a cohort keeps its earlier results
                Result(status="failed", reason=str(error), case=entry.name, input_id=entry.input_id).save(
                    output_dir
                )
        raise
    finish(run_with_progress(runner, entries, output_dir))


def run_with_progress(
    runner: Runner, entries: Sequence[CaseEntry], output_dir: Path, *, quiet: bool = False
) -> list[str]:
    with progress_bar() as bar:
        task = bar.add_task(escape(output_dir.name) if quiet else "Segmenting", total=len(entries))

        def show(outcome: Outcome) -> None:
            if not quiet:
                _print_outcome(outcome, alone=len(entries) == 1)
            bar.advance(task)

        statuses = run_cohort(runner, entries, output_dir, show)
    if len(entries) > 1 and not quiet:
        out.print(f"Reports: {output_dir / INDEX_FILE}")
    return statuses


def _print_outcome(outcome: Outcome, *, alone: bool) -> None:
    record = outcome.record
    status = record["status"] if alone else f"{record['case']}: {record['status']}"
    if record["status"] in ("failed", "inconclusive"):
        err.print(f"{status}: {record['reason']}")
        return
    searched = (record["reason"] or "").partition(". ")[2]
    kept = "(Kept from an earlier run.)" if outcome.kept else ""
    lines = [" ".join(filter(None, (f"{status}: {finding(record)}.".replace("³", "3"), searched, kept)))]
    lines += record["series_choices"]
    if alone and record["model"]:
        lines.append(f"The weights were trained on {record['model']['trained_on']}. For research use only.")
    out.print("\n  ".join(lines + [f"Report: {outcome.folder / REPORT_FILE}"] * alone))
    for warning in record["warnings"]:
        err.print(f"  warning: {warning}")
