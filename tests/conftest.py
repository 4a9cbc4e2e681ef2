import os
import tarfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from pydicom.uid import generate_uid

import thrombus
from thrombus.datasets.cases import POINT_COLUMNS
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.resample import block_mean, resample
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import SimulatedCase, case_rng
from thrombus.simulate.dicom import write_series
from thrombus.simulate.head.background import procedural_background
from thrombus.simulate.head.case import field_of_view, scan_patient
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import random_protocols

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@dataclass(frozen=True)
class SavedCase:
    truth: SimulatedCase
    folder: Path

    def __getitem__(self, column):
        return self.folder / f"{column}.nii.gz"

    @property
    def row(self):
        return {column: self[column] for column in self.truth.volumes} | self.truth.facts

    @property
    def point(self):
        return [self.truth.facts[column] for column in POINT_COLUMNS]


def saved(case, factory):
    folder = factory.mktemp("simulated")
    case.save(folder, "case")
    return SavedCase(case, folder / "case")


def simulated_head(seed, has_clot):
    """On a protocol that is good enough for a clot to be plain, and coarse enough to be quick."""
    rng = case_rng(seed, 0)
    patient = HeadPatient(rng, procedural_background(), has_clot=has_clot)
    protocols = [
        replace(protocol, pixel_mm=0.7, slice_mm=0.65, noise_hu=noise_hu, blur_mm=0.3, streak_hu=0)
        for protocol, noise_hu in zip(random_protocols(rng), (3, 8), strict=True)
    ]
    return scan_patient(rng, patient, [(protocol, field_of_view(protocol)) for protocol in protocols])


@pytest.fixture(scope="session")
def stroke_case(tmp_path_factory):
    return saved(simulated_head(16, has_clot=True), tmp_path_factory)


@pytest.fixture(scope="session")
def healthy_head(tmp_path_factory):
    return saved(simulated_head(12, has_clot=False), tmp_path_factory)


@pytest.fixture(scope="session")
def aneurysm_case(tmp_path_factory):
    return saved(simulate_aaa(case_rng(11, 0), kind="channel"), tmp_path_factory)


@pytest.fixture(scope="session")
def stroke_result(stroke_case):
    return thrombus.segment_stroke(stroke_case["ncct"], stroke_case["cta"])


@pytest.fixture(scope="session")
def aneurysm_result(aneurysm_case):
    return thrombus.segment_aaa(aneurysm_case["cta"])


@pytest.fixture(scope="session")
def stroke_study(stroke_case, tmp_path_factory):
    """A hospital's export, with pixels that are not square, and series that must be passed over."""
    folder, uid = tmp_path_factory.mktemp("archive") / "Doe Jane", generate_uid()
    patient = {
        "PatientID": "4711",
        "PatientName": "Doe^Jane",
        "StudyInstanceUID": uid,
        "StudyDate": "20240229",
    }
    ncct, cta = (block_mean(stroke_case.truth.volumes[name], np.array([1, 1, 2])) for name in ("ncct", "cta"))
    oblong = ncct.grid.rescaled((1, 1.2, 1))
    # As on any scanner, rows fill whole bytes. GDCM reads junk from a SEG's last byte if they do not.
    oblong = Grid((oblong.shape[0] // 8 * 8, *oblong.shape[1:]), oblong.affine)
    thick = block_mean(ncct, np.array([2, 2, 4]))
    series = {
        "Head 5 mm": thick,
        "Head bone": block_mean(ncct, np.array([3, 3, 1])),
        "Head thin": Volume(resample(ncct, oblong), oblong.affine),
        "CTA head": cta,
        "Perfusion": thick,
    }
    for number, (description, volume) in enumerate(series.items(), start=1):
        write_series(
            folder / f"SE{number}", volume, SeriesNumber=number, SeriesDescription=description, **patient
        )
    return folder


@pytest.fixture(scope="session")
def real_data():
    if "THROMBUS_TEST_DATA" not in os.environ:
        pytest.skip("set THROMBUS_TEST_DATA to run the tests on real scans")
    return Path(os.environ["THROMBUS_TEST_DATA"])


@pytest.fixture(scope="session")
def real_dicom(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    for path in real_data.glob("*/*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return {"cache_dir": tmp_path_factory.mktemp("cache")}
