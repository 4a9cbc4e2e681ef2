import json

import numpy as np
import SimpleITK as sitk
from helpers import dice, phantom, run

from thrombus import Result
from thrombus.datasets.cases import read_cases
from thrombus.report.tables import write_csv
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.simulate.dicom import write_series

SCAN = phantom()
MASK = SCAN.with_array((SCAN.array > 0).astype(np.uint8))


def lay_out(folder, files):
    for name, volume in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_nifti(scratch := folder / "scratch.nii", volume)
        sitk.WriteImage(sitk.ReadImage(scratch), path)
        scratch.unlink()


def imported(folder, *options):
    command = run("import", folder, "-o", folder.parent / "lists" / "cases.csv", *options)
    assert command.exit_code == 0, command.output
    return {entry.name: entry for entry in read_cases(folder.parent / "lists" / "cases.csv")}, command.stdout


def test_nnunet_with_its_channels_in_any_order_and_several_classes(tmp_path):
    names = ["imagesTr/a_1_0000", "imagesTr/a_1_0001", "labelsTr/a_1", "imagesTs/b_0000", "imagesTs/b_0001"]
    lay_out(tmp_path / "d", {f"{name}.nii.gz": SCAN for name in names})
    description = {
        "channel_names": {"0": "CTA", "1": "NCCT"},
        "labels": {"background": 0, "artery": 1, "clot": 2},
    }
    (tmp_path / "d" / "dataset.json").write_text(json.dumps(description))
    cases, _ = imported(tmp_path / "d")
    assert (cases["a_1"].ncct.name, cases["a_1"].label_value) == ("a_1_0001.nii.gz", "2")
    assert (cases["b"].split, cases["b"].label, cases["b"].cta.exists()) == ("test", None, True)
    assert "already there" in run("import", tmp_path / "d", "-o", tmp_path / "lists" / "cases.csv").stderr


def test_a_decathlon_case_number_is_not_a_channel(tmp_path):
    lay_out(
        tmp_path / "d", {f"{kind}Tr/a_000{n}.nii.gz": MASK for kind in ("images", "labels") for n in (0, 1)}
    )
    (tmp_path / "d" / "dataset.json").write_text(
        '{"modality": {"0": "CT"}, "labels": {"0": "bg", "1": "ILT"}}'
    )
    cases, _ = imported(tmp_path / "d", "--task", "stroke")
    assert [(entry.ncct.name, entry.label.name) for entry in cases.values()] == [
        (f"a_000{n}.nii.gz",) * 2 for n in (0, 1)
    ]


def test_isles_takes_the_derived_cta_and_the_clot_and_counts_empty_masks(tmp_path):
    for name, session, mask in (
        ("sub-stroke0001", "ses-0001", MASK),
        ("sub-stroke0007", "ses-01", MASK.with_array(0 * MASK.array)),
    ):
        raw, derived = (
            f"train/{kind}/{name}/{session}/{name}_{session}" for kind in ("raw_data", "derivatives")
        )
        scans = [
            f"{raw}_ncct",
            f"{raw}_cta",
            f"{derived}_space-ncct_cta",
            f"train/derivatives/{name}/ses-02/{name}_lesion-msk",
        ]
        lay_out(
            tmp_path / "d",
            {f"{n}.nii.gz": SCAN for n in scans} | {f"{derived}_space-ncct_lvo-msk.nii.gz": mask},
        )
    cases, said = imported(tmp_path / "d")
    [entry] = cases.values()
    assert ("derivatives" in entry.cta.parts, "lvo-msk" in entry.label.name) == (True, True)
    assert "sub-stroke0007 is left out: its clot mask is empty" in said


def test_the_public_aaa_set_has_its_lumen_taken_out(tmp_path):
    grid = Grid.covering(np.array([[-40, -40, 0], [40, 40, 20]]), (1.34, 1.34, 1.25))
    x, y, _ = np.moveaxis(grid.centres_mm, -1, 0)
    sac, lumen, plaque = np.hypot(x, y) < 25, np.hypot(x - 6, y) < 11, np.hypot(x + 22, y) < 2
    cta = Volume(np.select([plaque, lumen, sac], [700, 210, 40], -90).astype(np.int16), grid.affine)
    for split, label in (("Train", sac), ("Test", sac & ~lumen)):
        lay_out(
            tmp_path / "d" / f"AAA_{split}",
            {"CE001_CE.nrrd": cta, "CE001_gt-label.nrrd": cta.with_array(label.astype("u1"))},
        )
    cases, said = imported(tmp_path / "d")
    assert "1 labels include the lumen" in said
    assert dice(load_label(cases["train_CE001"].label, grid).array, sac & ~lumen) > 0.98
    assert dice(load_label(cases["train_CE001"].lumen, grid).array, lumen) > 0.97
    assert (cases["test_CE001"].split, cases["test_CE001"].label.name) == ("test", "CE001_gt-label.nrrd")


def test_patients_folders_with_each_kind_of_label(tmp_path):
    lay_out(
        tmp_path / "d",
        {"007/007_NCCT.nii.gz": SCAN, "007/angio.mha": SCAN, "007/Segmentation.seg.nrrd": MASK},
    )
    slicer = sitk.ReadImage(path := tmp_path / "d" / "007" / "Segmentation.seg.nrrd")
    layers = sitk.Compose(slicer * 0 + 1, slicer * 3)
    for number, (name, value) in enumerate((("Brain", 1), ("Clot", 3))):
        for key, text in {"ID": name, "Name": name, "Layer": number, "LabelValue": value}.items():
            layers.SetMetaData(f"Segment{number}_{key}", str(text))
    sitk.WriteImage(layers, path)
    scan = load_scan(write_series(tmp_path / "d" / "b" / "plain head", SCAN))
    saved = Result(status="thrombus", scan=scan, thrombus=scan.with_array((scan.array > 0).view("u1"))).save(
        tmp_path
    )
    (saved / "thrombus.dcm").rename(tmp_path / "d" / "b" / "IM0001")
    lay_out(tmp_path / "d", {"c/ncct.nii": SCAN, "c/mask1.nii": MASK, "c/mask2.nii": MASK})
    cases, said = imported(tmp_path / "d")
    assert (list(cases), cases["007"].cta.name, cases["b"].ncct.name) == (
        ["007", "b"],
        "angio.mha",
        "plain head",
    )
    assert "mask1.nii, mask2.nii could each be its label" in said
    for entry in cases.values():
        assert np.array_equal(load_label(entry.label, SCAN.grid).array, MASK.array)


def test_check_reports_every_problem_at_once(stroke_case, tmp_path):
    label = stroke_case.truth.volumes["label"]
    write_nifti(tmp_path / "empty.nii", label.with_array(0 * label.array))
    write_nifti(tmp_path / "far.nii", label.moved(np.eye(4) + 900 * np.eye(4, k=3)))
    rows = {
        "good": {"patient": "p", "split": "train"},
        "twice": {"patient": "P", "split": "test", "label": "empty.nii", "ncct": "lost.nii"},
        "far": {"label": "far.nii", "ncct": stroke_case["cta"], "cta": stroke_case["ncct"]},
    }
    write_csv(tmp_path / "cases.csv", [{"case": name} | stroke_case.row | row for name, row in rows.items()])
    command = run("check", tmp_path / "cases.csv")
    assert (command.exit_code, "2 of 3 cases have problems" in command.stdout) == (1, True)
    for problem in ("in two splits", "no such file", "it is empty", "swapped", "outside its scan"):
        assert problem in command.stdout
    assert 'data-of="thrombus"' in (tmp_path / "cases_check.html").read_text(encoding="utf-8")
