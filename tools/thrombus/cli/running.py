"""Running cases with progress, for the command line and for `monai.bundle run` alike."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.markup import escape

from thrombus.cli.console import err, finish, out, progress_bar
from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.pipeline.cohort import Outcome, run_cohort
from thrombus.report.folder import ANSWERS, INDEX_FILE, REPORT_FILE
from thrombus.report.pages import finding
from thrombus.report.result import Result
from thrombus.report.tables import write_results_table
from thrombus.scan.read import require_exists

if TYPE_CHECKING:
    from thrombus.pipeline.runner import Runner


def load_and_run(load: Callable[[], "Runner"], entries: Sequence[CaseEntry], output_dir: Path) -> None:
    """If the runner cannot be loaded, a single scan gets a failed result, and a cohort keeps its own."""
    single = entries[0] if entries and entries[0].input_id else None
    try:
        for path in filter(None, (single.ncct, single.cta) if single else ()):
            require_exists(path)  # a mistyped path need not wait for MONAI
        runner = load()
    except InputError as error:
        if single:
            failed = Result(status="failed", reason=str(error), case=single.name, input_id=single.input_id)
            failed.save(output_dir)
            write_results_table(output_dir)
        raise
    finish(run_with_progress(runner, entries, output_dir))


def run_with_progress(
    runner: "Runner", entries: Sequence[CaseEntry], output_dir: Path, *, quiet: bool = False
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
    if record["status"] not in ANSWERS:
        err.print(f"{status}: {record['reason']}")
        return
    searched = (record["reason"] or "").partition(". ")[2]
    kept = "(Kept from an earlier run.)" if outcome.kept else ""
    lines = [" ".join(filter(None, (f"{status}: {finding(record)}.".replace("³", "3"), searched, kept)))]
    lines += record["series_choices"]
    if alone and record["model"]:
        lines.append(f"The weights were trained on {record['model']['trained_on']}. For research use only.")
    if alone:
        lines.append(f"Report: {outcome.folder / REPORT_FILE}")
    out.print("\n  ".join(lines))
    for warning in record["warnings"]:
        err.print(f"  warning: {warning}")
