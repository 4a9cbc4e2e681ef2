"""Running many cases into one folder: overlapped, resumable, and safe beside another run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.files import digest, stamp
from thrombus.overlap import overlapped
from thrombus.report.folder import case_folder, lock, read_record
from thrombus.report.tables import write_results_table

if TYPE_CHECKING:
    from thrombus.pipeline.runner import Runner


@dataclass(frozen=True, slots=True)
class Outcome:
    record: dict[str, Any]
    folder: Path
    kept: bool = False  # from an earlier run


def run_cohort(
    runner: "Runner",
    entries: Sequence[CaseEntry],
    directory: Path,
    watch: Callable[[Outcome], None] = lambda _: None,
) -> list[str]:
    """Save every case, then the table and the index, and return each case's status.

    A listed case is passed over if its result is of the same input, weights and settings, and did not fail.
    """
    listed = not any(entry.input_id for entry in entries)
    # Bad weights stop a cohort here, before they replace its results with failures.
    pipeline = runner.prepare() if listed else None

    def run(entry: CaseEntry) -> str:
        with lock(directory, entry.name):
            outcome = _outcome(runner, entry, directory, pipeline and digest(pipeline, _input_stamp(entry)))
        watch(outcome)
        return outcome.record["status"]

    statuses = list(overlapped(run, entries))
    write_results_table(directory)
    return statuses


def _outcome(runner: "Runner", entry: CaseEntry, directory: Path, run_id: str | None) -> Outcome:
    folder = case_folder(directory, entry.name, entry.input_id)
    record = read_record(folder)
    same = run_id and record.get("run_id") == run_id and record["status"] != "failed"
    if same and all((folder / name).exists() for name in record["files"]):
        return Outcome(record, folder, kept=True)
    result = replace(runner.segment(entry), run_id=run_id)
    try:
        return Outcome(read_record(result.save(directory)), folder)
    except InputError as error:
        return Outcome(result.record | {"status": "failed", "reason": str(error)}, folder)


def _input_stamp(entry: CaseEntry) -> list[Any]:
    files = [path and stamp(path) for path in (entry.ncct, entry.cta, entry.drawn, entry.lumen)]
    return [files, entry.point_mm, entry.ncct_series, entry.cta_series, entry.label_value]
