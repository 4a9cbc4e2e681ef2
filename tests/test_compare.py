import json
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk
from helpers import run

import thrombus
from thrombus.scan.geometry import pose
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.scan.resample import sample


def visit(folder, background, *, diameter_mm=50, lumen_hu=350, lying=None, levels_mm=(-70, 70)):
    """A fusiform sac before a real spine, measured from its true masks."""
    centre_mm = background.centres_mm[len(background.centres_mm) // 2]
    grid = Grid.covering(np.array([[-80, -100, levels_mm[0]], [80, 60, levels_mm[1]]]), (1.2, 1.2, 2.5))
    body_mm = grid.moved(np.eye(4) if lying is None else lying).centres_mm
    x, y, z = np.moveaxis(body_mm, -1, 0)
    radius_mm = 11 + (diameter_mm / 2 - 11) * np.cos(np.clip(z / 40, -1, 1) * np.pi / 2) ** 2
    sac, lumen = np.hypot(x, y - radius_mm + 11) <= radius_mm, np.hypot(x, y) <= 11
    hu = np.select([lumen, sac], [lumen_hu, 40], sample(background.scan, body_mm + centre_mm))
    folder.mkdir()
    for name, array in {"cta": as_hu(hu), "mask": sac & ~lumen, "lumen": lumen}.items():
        write_nifti(
            folder / f"{name}.nii",
            Volume(array.astype(np.int16), pose((0, 0, 0), (0, 0, 9 * levels_mm[0])) @ grid.affine),
        )
    return thrombus.measure_aaa(*(folder / f"{name}.nii" for name in ("mask", "cta", "lumen"))).save(folder)


@pytest.fixture(scope="module")
def body(real_data):
    folder = real_data / "backgrounds" / "abdomen"
    line = json.loads((folder / "aorta_centrelines.json").read_text())["volumes"]["hcc002_arterial.nii.gz"]
    return SimpleNamespace(
        scan=load_scan(folder / "hcc002_arterial.nii.gz"), centres_mm=np.array(line["centre_mm"])
    )


@pytest.mark.parametrize(
    ("later", "diameter", "volume"),
    [
        (
            {"lumen_hu": 140, "lying": pose((6, -5, 8), (4, -6, 0)), "levels_mm": (-55, 100)},
            "stable",
            "stable",
        ),
        ({"diameter_mm": 56, "lying": pose((-4, 3, 0))}, "growth", "growth"),
        ({"diameter_mm": 43}, "shrinkage", "shrinkage"),
        ({"levels_mm": (-12, 100)}, "stable", None),
    ],
)
def test_the_change_between_two_visits(body, tmp_path, later, diameter, volume):
    folders = visit(tmp_path / "a", body), visit(tmp_path / "b", body, **later)
    assert run("compare", *folders, "-o", tmp_path / "out").exit_code == 0
    found = json.loads((tmp_path / "out" / "comparison.json").read_text())
    assert (found["diameter_mm"]["verdict"], found["volume_percent"]["verdict"]) == (diameter, volume)
    assert found["diameter_mm"]["change"] == pytest.approx(later.get("diameter_mm", 50) - 50, abs=1)
    assert bool(found["volume_percent"]["reason"]) == (volume is None)


def test_a_scan_beside_its_own_result_is_stable_and_a_bad_one_leaves_no_verdict(
    aneurysm_case, aneurysm_result, tmp_path
):
    folder = aneurysm_result.save(tmp_path)
    assert "Sac volume: stable" in run("compare", folder, aneurysm_case["cta"], "-o", tmp_path / "out").stdout
    assert run("compare", folder, tmp_path / "absent.nii", "-o", tmp_path / "out").exit_code == 1
    assert not (tmp_path / "out" / "comparison.json").exists()


def test_two_results_are_compared_on_the_threads_asked_for(aneurysm_result, tmp_path, monkeypatch):
    limits, folder = [], aneurysm_result.save(tmp_path)
    monkeypatch.setattr(sitk.ProcessObject, "SetGlobalDefaultNumberOfThreads", limits.append)
    assert run("compare", folder, folder, "--threads", 3, "-o", tmp_path / "out").exit_code == 0
    assert limits == [3]
