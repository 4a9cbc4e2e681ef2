import json

import numpy as np
import pytest
from helpers import STROKE, bundle_run, dice, restored
from nibabel.affines import apply_affine
from typer.testing import CliRunner

import thrombus
from thrombus.cli.main import app
from thrombus.datasets.cases import single_case
from thrombus.pipeline.bundle import load_runner
from thrombus.report.tables import write_csv
from thrombus.scan.geometry import pose
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.scan.resample import block_mean, paste_mask, resample
from thrombus.simulate.dicom import write_series

MIRROR = np.diag([-1.0, 1, 1, 1])


@pytest.fixture(scope="module")
def result(stroke_case):
    return thrombus.segment_stroke(stroke_case["ncct"], stroke_case["cta"], stroke_case.point)


def segment_changed(case, folder, *, ncct=lambda volume: volume, cta=lambda volume: volume, point=None):
    for name, change in (("ncct", ncct), ("cta", cta)):
        write_nifti(folder / f"{name}.nii", change(case.truth.volumes[name]))
    return thrombus.segment_stroke(
        folder / "ncct.nii", folder / "cta.nii", case.point if point is None else point
    )


def test_the_clot_is_found_on_its_side_and_measured(stroke_case, result):
    label = stroke_case.truth.volumes["label"]
    assert result.status == "thrombus"
    assert result.mask.shape == (1, *label.array.shape)
    assert dice(result.mask[0], label.array) > 0.8
    assert result.details["side"] == stroke_case.truth.facts["side"]
    voxels = result.thrombus.array > 0
    assert result.measurements["volume_mm3"] == pytest.approx(voxels.sum() * label.grid.voxel_mm3, abs=0.01)
    hu = stroke_case.truth.volumes["ncct"].array[voxels].mean()
    assert result.measurements["density_hu"] == pytest.approx(hu, abs=0.01)


def test_with_no_point_the_locator_finds_the_same_clot(stroke_case, result, stroke_result):
    assert dice(stroke_result.mask, result.mask) > 0.9
    assert np.linalg.norm(np.subtract(stroke_result.details["point_ras_mm"], stroke_case.point)) < 8
    assert stroke_result.details["side"] == stroke_case.truth.facts["side"]


def test_with_no_point_a_healthy_head_says_what_was_searched(healthy_head):
    both = thrombus.segment_stroke(healthy_head["ncct"], healthy_head["cta"])
    assert (both.status, "ICA, M1 and M2 of both sides" in both.reason) == ("none_found", True)
    alone = thrombus.segment_stroke(healthy_head["ncct"])
    assert (alone.status, alone.model["name"]) == ("none_found", "stroke_thrombus_ncct_only")
    assert "NCCT alone cannot rule out" in alone.reason


def test_a_cta_given_as_the_only_scan_is_inconclusive(stroke_case):
    assert "not an NCCT" in thrombus.segment_stroke(stroke_case["cta"]).reason


def test_every_interface_gives_the_same_mask(stroke_case, result, tmp_path):
    scans = ["--ncct", str(stroke_case["ncct"]), "--cta", str(stroke_case["cta"])]
    command = CliRunner().invoke(
        app, ["stroke", *scans, "--point", *map(str, stroke_case.point), "-o", f"{tmp_path}/a"]
    )
    (tmp_path / "scripts").mkdir()  # a project's own `scripts` package must not get in the way
    (tmp_path / "scripts" / "__init__.py").touch()
    bundle = bundle_run(
        STROKE, "inference", *scans, "--point", stroke_case.point, "--output_dir", "b", cwd=tmp_path
    )
    assert (command.exit_code, bundle.returncode) == (0, 0), command.output + bundle.stderr
    for folder in (tmp_path / "a" / "ncct", tmp_path / "b" / "ncct"):
        assert np.array_equal(load_label(folder / "thrombus.nii.gz").array, result.thrombus.array)
        record = json.loads((folder / "result.json").read_text())
        assert (record["format"], record["status"], record["boxes"][0]["start"]) == (
            1,
            "thrombus",
            [-24, -24, -65],
        )
        assert "simulated" in record["model"]["trained_on"]


def test_a_host_can_run_the_four_parts_on_tensors(stroke_case, result):
    runner = load_runner(STROKE)
    scans = {"image": thrombus.read_scan(stroke_case["ncct"]), "cta": thrombus.read_scan(stroke_case["cta"])}
    data = runner.preprocessing(scans | {"point": stroke_case.point})
    data["pred"] = runner.inferer(inputs=data["image"][None], network=runner.network)[0]
    assert np.array_equal(runner.postprocessing(data)["pred"][0], result.thrombus.array)


def test_evaluate_json_scores_a_failed_case_as_a_miss(stroke_case, result, tmp_path):
    row = {column: stroke_case[column] for column in ("ncct", "cta", "label")} | stroke_case.truth.facts
    write_csv(tmp_path / "cases.csv", [{"case": "lost"} | row | {"cta": "lost.nii"}, {"case": "good"} | row])
    run = bundle_run(STROKE, "evaluate", "--cases", tmp_path / "cases.csv", "--output_dir", tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())["runs"]["out"]
    assert run.returncode == 1
    assert (summary["unanswered"], summary["missed_share"]) == ({"lost": "failed"}, 0.5)
    expected = dice(result.mask[0], stroke_case.truth.volumes["label"].array) / 2
    assert summary["scores"]["dice"]["mean"] == pytest.approx(expected)
    assert summary["box_recall"]["initial"]["partly"] == 0.5


def test_storage_order_does_not_matter(stroke_case, result, tmp_path):
    stored = ((2, 0, 1), (-1, 1, -1))
    changed = segment_changed(
        stroke_case,
        tmp_path,
        ncct=lambda v: restored(v, *stored),
        cta=lambda v: restored(v, (1, 0, 2), (1, -1, 1)),
    )
    assert dice(changed.thrombus.array, restored(result.thrombus, *stored).array) > 0.99


def test_a_mirrored_patient_has_the_clot_on_the_other_side(stroke_case, result, tmp_path):
    for name in ("ncct", "cta"):
        write_nifti(tmp_path / f"{name}.nii", stroke_case.truth.volumes[name].moved(MIRROR))
    changed = thrombus.segment_stroke(tmp_path / "ncct.nii", tmp_path / "cta.nii")
    assert {changed.details["side"], result.details["side"]} == {"left", "right"}
    assert dice(changed.thrombus.array, result.thrombus.array) > 0.85


def test_a_cta_from_the_chest_up_in_another_frame(stroke_case, result, tmp_path):
    def from_the_chest(cta):
        grid = cta.grid.crop(
            (slice(0, cta.grid.shape[0]), slice(0, cta.grid.shape[1]), slice(-300, cta.grid.shape[2]))
        )
        hu = np.pad(cta.array, ((0, 0), (0, 0), (300, 0)), constant_values=45)
        return Volume(hu, pose((12, -8, 15), (40, -90, 700)) @ grid.affine)

    changed = segment_changed(stroke_case, tmp_path, cta=from_the_chest)
    assert dice(changed.thrombus.array, result.thrombus.array) > 0.9


def test_tilted_dicom_gets_a_scan_that_overlays_its_mask(stroke_case, tmp_path):
    ncct, label = stroke_case.truth.volumes["ncct"], stroke_case.truth.volumes["label"]
    shear = np.eye(4)
    shear[2, 1], shear[2, 3] = 0.25, -0.125 * ncct.grid.shape[1]
    affine = ncct.affine @ shear
    tilted = Volume(as_hu(resample(ncct, Grid(ncct.grid.shape, affine), outside=-1024)), affine)
    result = thrombus.segment_stroke(
        write_series(tmp_path / "head", tilted), stroke_case["cta"], stroke_case.point
    )
    folder = result.save(tmp_path / "out")
    scan, mask = load_scan(folder / "scan.nii.gz"), load_label(folder / "thrombus.nii.gz")
    assert (scan.affine == mask.affine).all()
    assert dice(mask.array, paste_mask(label, mask.grid)) > 0.65


def test_elastix_agrees_with_the_default_registration(stroke_case, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = single_case(ncct=stroke_case["ncct"], cta=stroke_case["cta"], point=stroke_case.point)
    elastix = load_runner(STROKE, settings={"registration": "elastix"}).segment(entry)
    assert dice(elastix.thrombus.array, result.thrombus.array) > 0.85
    assert not list(tmp_path.iterdir())


def test_a_truncated_clot_is_called_a_lower_bound(stroke_case):
    small = {"box_below_voxels": [8] * 3, "box_above_voxels": [8] * 3, "flexible_box": False}
    entry = single_case(ncct=stroke_case["ncct"], cta=stroke_case["cta"], point=stroke_case.point)
    assert "lower bounds" in load_runner(STROKE, settings=small).segment(entry).warnings[0]


def test_a_healthy_artery_is_none_found_unless_the_slices_could_hide_a_clot(healthy_head, tmp_path):
    clear = segment_changed(healthy_head, tmp_path)
    assert (clear.status, int(clear.mask.sum())) == ("none_found", 0)
    assert "only round the given point" in clear.reason
    thick = segment_changed(healthy_head, tmp_path, ncct=lambda v: block_mean(v, np.array([1, 1, 8])))
    assert (thick.status, thick.mask) == ("inconclusive", None)
    assert "5.2 mm apart" in thick.reason


@pytest.mark.parametrize(
    ("ncct", "cta", "cause"),
    [("cta", "ncct", "swapped"), ("ncct", "ncct", "one angiogram"), ("cta", "cta", "one angiogram")],
)
def test_the_wrong_pair_is_inconclusive(stroke_case, ncct, cta, cause):
    result = thrombus.segment_stroke(stroke_case[ncct], stroke_case[cta], stroke_case.point)
    assert (result.status, result.mask) == ("inconclusive", None)
    assert cause in result.reason


def test_an_abdomen_is_inconclusive(stroke_case, aneurysm_case):
    result = thrombus.segment_stroke(aneurysm_case["cta"], stroke_case["cta"], stroke_case.point)
    assert (result.status, "no brain" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize("angles_deg", [(0, 0, 180), (0, 180, 0), (0, 0, 90), (0, 90, 0)])
def test_a_wrongly_stored_orientation_is_inconclusive_not_the_wrong_side(stroke_case, tmp_path, angles_deg):
    def turned(volume):
        return Volume(volume.array, pose(angles_deg) @ volume.affine)

    point = apply_affine(pose(angles_deg), stroke_case.point)
    result = segment_changed(stroke_case, tmp_path, ncct=turned, cta=turned, point=point)
    assert (result.status, "aligns poorly" in result.reason) == ("inconclusive", True)


def test_a_point_outside_the_head_is_refused_with_the_reading_that_would_fit(stroke_case, tmp_path):
    def shifted(volume):
        return Volume(volume.array, pose((0, 0, 0), (0, 150, 0)) @ volume.affine)

    as_lps = np.add(stroke_case.point, (0, 150, 0)) * (-1, -1, 1)
    assert (
        "Read as LPS it would fit"
        in segment_changed(stroke_case, tmp_path, ncct=shifted, point=as_lps).reason
    )
    as_index = stroke_case.truth.volumes["ncct"].grid.to_index(stroke_case.point)
    refused = segment_changed(stroke_case, tmp_path, point=as_index)
    assert (refused.status, "Read as voxel indices" in refused.reason) == ("failed", True)


def test_scans_of_two_patients_are_refused(stroke_case, tmp_path):
    ncct, cta = (
        write_series(
            tmp_path / name, block_mean(stroke_case.truth.volumes[name], np.array([4, 4, 16])), PatientID=name
        )
        for name in ("ncct", "cta")
    )
    assert "not of the same patient" in thrombus.segment_stroke(ncct, cta, stroke_case.point).reason
