"""Picking the right series from a study, and listing a whole archive."""

import shutil

import numpy as np
import pytest
from helpers import phantom, record_of, run, table_of

from thrombus import InputError
from thrombus.datasets.cases import read_cases
from thrombus.errors import NoCtaError
from thrombus.scan.read import load_scans
from thrombus.scan.resample import block_mean
from thrombus.simulate.dicom import write_series

BOTH = {"NCCT": None, "CTA": None}


def study(folder, *series, **shared):
    for number, (description, step_mm, tags) in enumerate(series, start=1):
        volume = phantom(np.diag([9, 9, step_mm]), (8, 8, round(60 / step_mm)))
        write_series(
            folder / str(number),
            volume,
            SeriesNumber=number,
            SeriesDescription=description,
            **{"StudyDate": "20240101"} | shared | tags,
        )
    return folder


def test_the_thin_soft_ncct_and_the_first_phase_are_picked(tmp_path):
    study(
        tmp_path,
        ("Head", 5, {}),
        ("Head", 1, {"ConvolutionKernel": "H70h"}),
        ("Head", 2, {}),
        ("CTA", 2, {"AcquisitionTime": "101508"}),
        ("CTA", 2, {"AcquisitionTime": "101500"}),
        ("CTA MIP", 1, {}),
        ("VPCT perfusion", 1, {"ContrastBolusAgent": "iodine"}),
    )
    assert [scan.dicom.name for scan in load_scans(tmp_path, BOTH)] == ["3", "5"]
    assert [scan.dicom.name for scan in load_scans(tmp_path, {"NCCT": "1", "CTA": "4"})] == ["1", "4"]


@pytest.mark.parametrize(
    ("series", "error", "message"),
    [
        ([("Head", 2, {})], NoCtaError, "none of its volumes is clearly the CTA"),
        ([("Head", 2, {}), ("CTA", 2, {"StudyDate": "20240301"})], InputError, "different visits"),
        ([("Head", 2, {}), ("CTA", 2, {}), ("CTA", 2, {})], InputError, r"could be the CTA: 2 \(CTA"),
        (
            [(name, 2, {"StudyDate": date}) for date in ("20240101", "20240301") for name in ("Head", "CTA")],
            InputError,
            "2 visits",
        ),
    ],
)
def test_a_study_without_one_clear_pair_is_refused(tmp_path, series, error, message):
    with pytest.raises(error, match=message):
        load_scans(study(tmp_path, *series), BOTH)


def test_without_descriptions_the_pixels_tell_the_cta(stroke_case, tmp_path):
    for number, name in enumerate(("cta", "ncct")):
        write_series(
            tmp_path / name,
            block_mean(stroke_case.truth.volumes[name], np.array([1, 1, 3])),
            SeriesNumber=number + 1,
            StudyDate="20240101",
        )
    assert [scan.dicom.name for scan in load_scans(tmp_path, BOTH)] == ["2", "1"]


def test_series_lists_a_study_and_says_what_would_be_taken(stroke_study):
    listing = run("series", stroke_study).stdout
    assert "perfusion" in listing
    assert "NCCT: series 3 (Head thin" in listing
    assert "CTA: series 4 (CTA head" in listing


def test_an_archive_becomes_neutral_cases_with_a_key(tmp_path):
    pair = [("Head", 5, {}), ("Head", 2, {}), ("CTA", 2, {})]
    study(tmp_path / "archive" / "Doe" / "a", *pair, PatientID="d1", PatientName="Doe")
    study(
        tmp_path / "archive" / "Doe" / "b", *pair[:2], PatientID="d1", PatientName="Doe", StudyDate="20250101"
    )
    shutil.make_archive(tmp_path / "archive" / "Roe", "zip", study(tmp_path / "roe", *pair, PatientID="r1"))
    (study(tmp_path / "archive" / "Poe", *pair, PatientID="p1") / "2" / "0003.dcm").write_bytes(b"")
    assert "will fail" in run("import", tmp_path / "archive", "-o", tmp_path / "cases.csv").stdout
    key = {row["case"]: (row["PatientID"], row["StudyDate"]) for row in table_of(tmp_path / "cases_key.csv")}
    entries = {key[entry.name]: entry for entry in read_cases(tmp_path / "cases.csv")}
    first, second, zipped = (
        entries[visit] for visit in [("d1", "20240101"), ("d1", "20250101"), ("r1", "20240101")]
    )
    assert (first.ncct.name, first.cta.name, second.cta, first.patient) == ("2", "3", None, second.patient)
    assert load_scans(zipped.ncct, {"NCCT": zipped.ncct_series})[0].dicom.name == "2"

    assert run("stroke", "--cases", tmp_path / "cases.csv", "-o", tmp_path / "out").exit_code == 1
    assert "0003.dcm" in record_of(tmp_path / "out" / entries["p1", ""].name)["reason"]
    texts = [
        path.read_text(encoding="utf-8")
        for path in (tmp_path / "out").rglob("*")
        if path.suffix in (".json", ".csv", ".html")
    ]
    assert not [name for name in ("/Doe", "/Poe", "Roe.zip") if name in "".join(texts)]
