"""The cohort's bookkeeping, with a quick runner that thresholds in place of a network."""

import multiprocessing
import os
import random
import time
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import AAA, phantom, record_of, table_of

from thrombus import InputError
from thrombus.datasets.cases import read_cases, requested_cases
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.case import Case
from thrombus.pipeline.cohort import run_cohort
from thrombus.pipeline.runner import Runner
from thrombus.report.tables import write_csv
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan


class Thresholding(Runner):
    def process(self, attempt):
        scan = load_scan(attempt.data["entry"].cta)
        mask = (scan.array > 0).astype("uint8")
        return Case(scan=scan).result(mask, {"volume_mm3": mask.sum()}, searched="everything")


def cohort(folder, count):
    volume = phantom()
    for number in range(count):
        write_nifti(path := folder / f"{number}.nii.gz", volume.with_array(volume.array + number))
        if number % 20 == 7:
            path.write_bytes(path.read_bytes()[:300])
    write_csv(folder / "cases.csv", [{"case": f"c{n}", "cta": f"{n}.nii.gz"} for n in range(count)])
    return read_cases(folder / "cases.csv")


def work(entries, folder, go):
    go.wait()
    run_cohort(Thresholding(), entries, folder)


def contents(folder):
    records = {path.parent.name: record_of(path.parent) for path in folder.glob("*/result.json")}
    files = sorted(path.relative_to(folder) for path in folder.glob("c*/**/*"))
    return records, files, table_of(folder / "results.csv")


def test_killed_three_times_and_finished_by_two_runs_at_once_equals_an_unbroken_run(tmp_path):
    entries, spawn, rng = cohort(tmp_path, 200), multiprocessing.get_context("spawn"), random.Random(0)
    signals = [spawn.Event() for _ in range(4)]
    runs = [
        spawn.Process(target=work, args=(entries, tmp_path / "broken", go), daemon=True) for go in signals
    ]
    for process in runs:
        process.start()
    assert run_cohort(Thresholding(), entries, tmp_path / "unbroken").count("failed") == 10
    for process, go in zip(runs[:3], signals, strict=False):
        wanted = len(list(tmp_path.glob("broken/c*"))) + rng.randint(5, 20)
        go.set()
        while len(list(tmp_path.glob("broken/c*"))) < wanted and process.is_alive():
            time.sleep(0.003)
        process.kill()
        process.join()
    assert not (tmp_path / "broken" / "results.csv").exists()
    signals[3].set()
    run_cohort(Thresholding(), entries, tmp_path / "broken")
    runs[3].join()
    assert runs[3].exitcode == 0
    assert contents(tmp_path / "broken") == contents(tmp_path / "unbroken")


def test_only_what_changed_or_failed_is_redone(tmp_path):
    def redone(entries):
        outcomes = []
        run_cohort(Thresholding(), entries, tmp_path / "out", outcomes.append)
        return {outcome.folder.name for outcome in outcomes if not outcome.kept}

    entries = cohort(tmp_path, 8)
    assert len(redone(entries)) == 8
    os.utime(entries[1].cta, (0, 0))
    entries[2] = replace(entries[2], point_mm=(1, 2, 3))
    (tmp_path / "out" / "c3" / "thrombus.nii.gz").unlink()
    assert redone(entries) == {"c1", "c2", "c3", "c7"}


def test_a_runners_fingerprint_follows_its_settings():
    def fingerprint(bundle, **settings):
        return load_runner(bundle, settings=settings).prepare()

    assert fingerprint(AAA) == fingerprint(AAA) != fingerprint(AAA, min_length_mm=11)
    assert fingerprint("add") == fingerprint("add") != fingerprint("add", max_growths=3)


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_the_cases_out_and_merge_their_table(tmp_path, first):
    cohort(tmp_path, 7)
    shards = [requested_cases(tmp_path / "cases.csv", f"{first + i}/3") for i in range(3)]
    for shard in shards:
        run_cohort(Thresholding(), shard, tmp_path / "out")
    assert sum(map(len, shards)) == len(table_of(tmp_path / "out" / "results.csv")) == 7
    with pytest.raises(InputError, match="not I/N"):
        requested_cases(tmp_path / "cases.csv", "4/3")


def test_a_table_that_excel_holds_open_costs_no_case(tmp_path, monkeypatch):
    def refusing(draft, path):
        if path.name == "results.csv":
            raise PermissionError
        return draft.rename(path)

    entries = cohort(tmp_path, 2)
    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(InputError, match="Close it and run the command again"):
        run_cohort(Thresholding(), entries, tmp_path / "out")
    assert record_of(tmp_path / "out" / "c1")["status"] == "thrombus"
