import numpy as np
import pytest
from helpers import AAA, bundle_run, dice, restored
from typer.testing import CliRunner

import thrombus
from thrombus.cli.main import app
from thrombus.datasets.cases import single_case
from thrombus.pipeline.bundle import load_runner
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import write_nifti
from thrombus.scan.resample import resample
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import case_rng


@pytest.fixture(scope="module")
def result(aneurysm_result):
    return aneurysm_result


def segment(volume, folder):
    write_nifti(folder / "cta.nii", volume)
    return thrombus.segment_aaa(folder / "cta.nii")


def test_the_thrombus_is_found_in_a_whole_scan(aneurysm_case, result):
    assert result.status == "thrombus"
    assert dice(result.mask[0], aneurysm_case.truth.volumes["label"].array) > 0.9


def test_a_stented_sac_is_found(tmp_path):
    case = simulate_aaa(case_rng(12, 0), kind="stented")
    assert dice(segment(case.volumes["cta"], tmp_path).mask[0], case.volumes["label"].array) > 0.9


def test_every_interface_gives_the_same_mask(aneurysm_case, result, tmp_path):
    command = CliRunner().invoke(app, ["aaa", str(aneurysm_case["cta"]), "-o", f"{tmp_path}/a"])
    bundle = bundle_run(AAA, "inference", "--cta", aneurysm_case["cta"], "--output_dir", tmp_path / "b")
    assert (command.exit_code, bundle.returncode) == (0, 0), command.output + bundle.stderr
    for name in "ab":
        assert np.array_equal(
            load_label(tmp_path / name / "cta" / "thrombus.nii.gz").array, result.thrombus.array
        )


def test_the_tuned_inferer_matches_the_plain_one(aneurysm_case, tmp_path):
    cta, label = aneurysm_case.truth.volumes["cta"], aneurysm_case.truth.volumes["label"]
    top = np.flatnonzero(label.array.any(axis=(0, 1)))[-1]
    write_nifti(
        tmp_path / "end.nii", cta.crop(np.s_[50:290, 40:240, top - 12 : top + 4])
    )  # the plain one is slow
    plain = load_runner(
        AAA, settings={"inferer#_target_": "thrombus.aorta.inferer.PlainInferer", "precision": "float32"}
    )
    slow, fast = (
        plain.segment(single_case(cta=tmp_path / "end.nii")),
        thrombus.segment_aaa(tmp_path / "end.nii"),
    )
    assert dice(slow.mask, fast.mask) >= 0.99
    assert any("lower bound" in warning for warning in fast.warnings)


def test_storage_order_does_not_matter(aneurysm_case, result, tmp_path):
    stored = ((1, 2, 0), (-1, -1, 1))
    changed = segment(restored(aneurysm_case.truth.volumes["cta"], *stored), tmp_path)
    assert dice(changed.thrombus.array, restored(result.thrombus, *stored).array) > 0.999


@pytest.mark.parametrize("spacing_mm", [(0.7, 0.9, 0.8), (1.3, 1.3, 5.0)])
def test_the_mask_returns_on_the_scans_own_grid(aneurysm_case, result, tmp_path, spacing_mm):
    cta = aneurysm_case.truth.volumes["cta"]
    grid = cta.grid.rescaled(spacing_mm / cta.grid.spacing_mm)
    changed = segment(Volume(as_hu(resample(cta, grid)), grid.affine), tmp_path)
    assert changed.thrombus.affine == pytest.approx(grid.affine, abs=1e-4)
    assert dice(changed.thrombus.array, resample(result.thrombus, grid) > 0.5) > 0.92


def test_a_normal_aorta_is_none_found_but_a_short_piece_of_it_is_not(tmp_path):
    cta = simulate_aaa(case_rng(13, 0), healthy=True).volumes["cta"]
    whole = segment(cta, tmp_path)
    assert (whole.status, int(whole.mask.sum())) == ("none_found", 0)
    assert 14 < whole.measurements["max_diameter_mm"] < 32
    assert (whole.measurements["density_hu"], whole.unmeasured["density_hu"]) == (
        None,
        "There is no thrombus.",
    )
    assert segment(cta.crop(np.s_[0:336, 0:256, 30:45]), tmp_path).status == "inconclusive"


def test_a_head_is_inconclusive(stroke_case):
    result = thrombus.segment_aaa(stroke_case["cta"])
    assert (result.status, result.mask) == ("inconclusive", None)


def test_the_real_aneurysm_is_found(real_data):
    result = thrombus.segment_aaa(real_data / "real" / "abdomen_small_aaa.nii.gz")
    label = load_label(real_data / "real" / "abdomen_small_aaa_label.nii.gz")
    assert dice(result.thrombus.array[..., 16:21], label.array[..., 16:21]) > 0.65  # only these are labelled
    assert result.measurements["max_diameter_mm"] == pytest.approx(40, abs=2)
    assert result.measurements["max_diameter_level_mm"] == pytest.approx(-190, abs=8)  # not at the fork below


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *(
            (f"backgrounds/abdomen/{name}", "none_found")
            for name in (
                "hcc002_arterial",
                "hcc002_portal",
                "hcc005_baseline_arterial",
                "hcc005_followup_arterial",
                "hcc006_delayed",
                "hcc015_arterial",
                "kits000_arterial",
            )
        ),
        ("backgrounds/abdomen/kits000_noncontrast", "inconclusive"),
        ("backgrounds/head/visible_female_ncct", "inconclusive"),
        ("real/head_cq500_ct5_ncct", "inconclusive"),
        ("real/chest_dissection_stent", "inconclusive"),
    ],
)
def test_real_scans_without_an_abdominal_aneurysm(real_data, path, status):
    assert thrombus.segment_aaa(real_data / f"{path}.nii.gz").status == status
