import shutil
import subprocess
import sys
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from helpers import dice, phantom, record_of, run

from thrombus import Result
from thrombus.report import saving
from thrombus.scan.grid import LPS_TO_RAS, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.read import load_scan
from thrombus.scan.resample import paste_mask, points_of
from thrombus.simulate.dicom import write_series

MODEL = {"name": "a_model", "version": "1", "trained_on": "simulated clots"}


@pytest.fixture(scope="module")
def saved_study(stroke_study, tmp_path_factory):
    output = tmp_path_factory.mktemp("out")
    shutil.copytree(stroke_study, output / "study")
    assert "NCCT: series 3" in run("stroke", output / "study", "-o", output / "results").stdout
    return output / "results" / "study"


def assert_seg_is_the_mask(folder):
    mask = load_label(folder / "thrombus.nii.gz")
    volume = hd.seg.segread(folder / "thrombus.dcm").get_volume(combine_segments=True)
    by_highdicom = Volume(volume.array, LPS_TO_RAS @ volume.affine)
    image = sitk.ReadImage(folder / "thrombus.dcm")
    lps_mm = [
        image.TransformIndexToPhysicalPoint(i[::-1].tolist())
        for i in np.argwhere(sitk.GetArrayFromImage(image))
    ]
    for points_mm in (
        points_of(by_highdicom),
        np.multiply(lps_mm, (-1, -1, 1)),
        points_of(load_label(folder / "thrombus.dcm")),
    ):
        index = mask.grid.to_index(points_mm)
        assert np.abs(index - index.round()).max() < 0.05
        assert sorted(index.round().tolist()) == np.argwhere(mask.array).tolist()


def faults(path):
    if not shutil.which("dciodvfy"):
        pytest.skip("needs dciodvfy, from dicom3tools")
    lines = subprocess.run(
        ["dciodvfy", path], capture_output=True, text=True, errors="replace", check=False
    ).stderr.splitlines()
    return {line for line in lines if line.startswith("Error")}


def test_a_study_gives_a_seg_of_its_clot_on_the_source_slices(stroke_case, stroke_study, saved_study):
    mask, seg = load_label(saved_study / "thrombus.nii.gz"), pydicom.dcmread(saved_study / "thrombus.dcm")
    assert dice(mask.array, paste_mask(stroke_case.truth.volumes["label"], mask.grid)) > 0.65
    assert_seg_is_the_mask(saved_study)
    sources = {
        image.SOPInstanceUID: image for image in map(pydicom.dcmread, (stroke_study / "SE3").iterdir())
    }
    for frame in seg.PerFrameFunctionalGroupsSequence:
        source = sources[frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID]
        assert frame.PlanePositionSequence[0].ImagePositionPatient == source.ImagePositionPatient
    referenced = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert sorted(item.ReferencedSOPInstanceUID for item in referenced) == sorted(sources)
    assert "research use" in seg.SeriesDescription
    assert "trained on simulated" in seg.ImageComments


def test_the_sr_holds_the_measurements_and_the_side(saved_study):
    record, report = record_of(saved_study), hd.sr.srread(saved_study / "measurements.dcm")
    [group] = report.content.get_volumetric_roi_measurement_groups()
    values = {item.name.value: (item.value, item.unit.value) for item in group.get_measurements()}
    assert values["118565006"] == (record["measurements"]["volume_mm3"], "mm3")
    assert values["TAI"] == (record["measurements"]["attenuation_increase_hu"], "[hnsf'U]")
    assert group.finding_sites[0].laterality.meaning.lower() == record["side"]
    assert b"trained on simulated" in (saved_study / "measurements.dcm").read_bytes()


def test_only_the_two_dicom_files_name_the_patient(saved_study):
    files = [path for path in saved_study.parent.rglob("*") if path.is_file()]
    assert {path.name for path in files if b"Doe^Jane" in path.read_bytes()} == {
        "thrombus.dcm",
        "measurements.dcm",
    }


def test_a_name_of_one_word_is_not_printed(tmp_path):
    write_series(tmp_path / "series", phantom(), PatientName="Jane Doe")
    command = [sys.executable, "-m", "thrombus", "aaa", "series", "-o", "out"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert b"Jane Doe" in (tmp_path / "out" / "series" / "measurements.dcm").read_bytes()
    assert "Jane" not in ended.stdout + ended.stderr


def test_both_are_valid(stroke_study, saved_study):
    inherited = faults(stroke_study / "SE3" / "0001.dcm")
    assert faults(saved_study / "thrombus.dcm") | faults(saved_study / "measurements.dcm") <= inherited


@pytest.mark.parametrize("name", ["ge_head_tilt_uneven", "head_cq500_ct0_jpeg_dicom"])
def test_a_tilted_hospital_series(real_dicom, tmp_path, name):
    scan = load_scan(real_dicom / name)
    mask = np.zeros(scan.grid.shape, dtype=np.uint8)
    mask[200:210, 240:245, 11:15] = mask[210:214, 240:242, 12] = 1
    folder = Result(
        status="thrombus",
        scan=scan,
        thrombus=scan.with_array(mask),
        model=MODEL,
        measurements={"volume_mm3": 5.0},
    ).save(tmp_path)
    assert_seg_is_the_mask(folder)
    assert faults(folder / "thrombus.dcm") | faults(folder / "measurements.dcm") <= faults(
        next((real_dicom / name).iterdir())
    )


def test_nothing_found_is_an_empty_seg_but_inconclusive_is_none(tmp_path):
    scan = load_scan(write_series(tmp_path / "series", phantom()))
    empty = Result(
        status="none_found", scan=scan, thrombus=scan.with_array(np.zeros(scan.grid.shape, "u1")), model=MODEL
    )
    folder = empty.save(tmp_path)
    assert not pydicom.dcmread(folder / "thrombus.dcm").pixel_array.any()
    assert b"No thrombus found" in (folder / "measurements.dcm").read_bytes()
    replace(empty, status="inconclusive", reason="no contrast", thrombus=None).save(tmp_path)
    assert not (folder / "thrombus.dcm").exists()
    assert b"no contrast" in (folder / "measurements.dcm").read_bytes()
    assert faults(folder / "measurements.dcm") <= faults(tmp_path / "series" / "0001.dcm")


def test_without_highdicom_there_is_one_notice(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(saving, "find_spec", lambda _: None)
    monkeypatch.setattr(saving, "_has_highdicom", saving.cache(saving._has_highdicom.__wrapped__))
    scan = load_scan(write_series(tmp_path / "series", phantom()))
    for case in "ab":
        assert not list(Result(status="inconclusive", case=case, scan=scan).save(tmp_path).glob("*.dcm"))
    assert len(caplog.records) == 1
