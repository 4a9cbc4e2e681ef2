import csv
import json

import numpy as np
import pytest
from helpers import phantom

from thrombus import InputError, Result
from thrombus.datasets.cases import read_cases
from thrombus.report.tables import write_results_table
from thrombus.scan.grid import Scan


def found(**fields):
    volume = phantom()
    scan = Scan(volume.array, volume.affine, source="phantom", resampled=True)
    return Result(
        status="thrombus", scan=scan, thrombus=scan.with_array((scan.array > 0).astype(np.uint8)), **fields
    )


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_failure_takes_the_earlier_mask_away_but_not_the_users_notes(tmp_path):
    folder = found().save(tmp_path)
    assert names(folder) == ["report.html", "result.json", "scan.nii.gz", "thrombus.nii.gz"]
    (folder / "notes.txt").touch()
    assert names(Result(status="failed", reason="broken").save(tmp_path)) == [
        "notes.txt",
        "report.html",
        "result.json",
    ]


def test_a_file_that_no_run_wrote_is_never_replaced(tmp_path):
    (tmp_path / "case").mkdir()
    (own := tmp_path / "case" / "thrombus.nii.gz").write_text("drawn by the user")
    with pytest.raises(InputError, match="it is kept"):
        found().save(tmp_path)
    assert own.read_text() == "drawn by the user"


def test_a_mask_that_was_corrected_in_place_survives_the_next_run(tmp_path):
    (found().save(tmp_path) / "thrombus.nii.gz").write_text("corrected")
    folder = Result(status="failed").save(tmp_path)
    assert (folder / "edited-1-thrombus.nii.gz").read_text() == "corrected"


def test_a_save_that_breaks_off_reads_as_failed(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    folder = found().save(tmp_path)
    monkeypatch.setattr("thrombus.report.saving.write_nifti", full_disk)
    with pytest.raises(OSError, match="No space"):
        found().save(tmp_path)
    assert names(folder) == ["result.json"]
    assert json.loads((folder / "result.json").read_text())["status"] == "failed"


def test_two_inputs_with_one_file_name_keep_their_own_results(tmp_path):
    folders = [found(case="ncct", input_id=source).save(tmp_path).name for source in "abab"]
    assert folders == ["ncct", "ncct-2", "ncct", "ncct-2"]


def test_case_names_stay_text(tmp_path):
    cases = ["../x", "=SUM(A1)", "<b>", "..", "CON", "a/b", "a%2Fb", "007"]
    folders = {Result(status="failed", case=case).save(tmp_path / "out").resolve() for case in cases}
    assert {folder.parent for folder in folders} == {(tmp_path / "out").resolve()}
    write_results_table(tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines())
    assert {row["case"] for row in rows} == {*cases, "'=SUM(A1)"} - {"=SUM(A1)"}
    for page in ("index.html", "%3Cb%3E/report.html"):
        text = (tmp_path / "out" / page).read_text(encoding="utf-8")
        assert ("&lt;b&gt;" in text, "><b><" in text) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "case,ncct,point_x,point_y,point_z\n007,scans/ü.nii,1.5,-2,3\n",
        "\ufeffCohort\r\n\r\nCase;NCCT;Point X;Point_Y;point_z\r\n;;\r\n007;scans\\ü.nii;1,5;-2;3\r\n",
        'case\tncct\tpoint_x\tpoint_y\tpoint_z\n"007"\t scans/ü.nii \t1.5\t-2\t3',
    ],
)
def test_a_case_list_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    [entry] = read_cases(tmp_path / "cases.csv")
    assert (entry.name, entry.ncct, entry.point_mm) == ("007", tmp_path / "scans" / "ü.nii", (1.5, -2, 3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,cta\na,x\nA,y", "line 3: the case A is listed twice"),
        ("case,cta,point_x,point_y,point_z\na,x,1,2,", "line 2: the point .* is not three numbers"),
        ("case,cta,point_x,point_y,point_z\na,x,1,5,2,3", "more cells than the header"),
        ("case,cta\na,x\nTotal,", "line 3: Total has no scan"),
        ("a,x\nb,y", "no row names the columns"),
        ("case,cta\n", "lists no cases"),
    ],
)
def test_an_ambiguous_case_list_is_refused(tmp_path, text, message):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_cases(tmp_path / "cases.csv")
