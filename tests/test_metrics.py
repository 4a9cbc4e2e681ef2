import json
import math

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import assume, given
from hypothesis.extra.numpy import arrays
from typer.testing import CliRunner

from thrombus import Result
from thrombus.cli.main import app
from thrombus.evaluation.metrics import score
from thrombus.evaluation.statistics import bland_altman, estimate, icc, paired_test
from thrombus.report.tables import write_csv
from thrombus.scan.grid import Scan
from thrombus.scan.nifti import write_nifti

AFFINE = np.diag([0.5, 0.5, 1, 1])


def block(*regions):
    mask = np.zeros((44, 30, 30), dtype=bool)
    for region in regions:
        mask[region] = True
    return mask


TRUTH = block(np.s_[10:20, 10:20, 10:20])


def test_worked_values():
    scores = score(TRUTH, block(np.s_[14:26, 10:20, 10:20]), AFFINE)
    assert (scores.dice, scores.jaccard, scores.total_overlap) == pytest.approx(
        (0.545455, 0.375, 0.6), abs=1e-6
    )
    assert (scores.false_negative, scores.false_positive) == pytest.approx((0.4, 0.5))
    assert (scores.surface_dice, scores.hd95_mm) == pytest.approx((0.605113, 3.0), abs=1e-6)
    assert (scores.true_volume_mm3, scores.stray_components) == pytest.approx((250, 0))


def test_a_stray_on_other_slices_counts_only_in_the_whole_scan_score():
    scores = score(TRUTH, TRUTH | block(np.s_[10:20, 10:20, 23:28]), AFFINE)
    assert (scores.dice, scores.dice_on_thrombus_slices, scores.stray_components) == (0.8, 1, 1)


def test_empty_masks():
    missed, invented, neither = (
        score(TRUTH, block(), AFFINE),
        score(block(), TRUTH, AFFINE),
        score(block(), block(), AFFINE),
    )
    assert (missed.dice, missed.surface_dice, missed.false_negative) == (0, 0, 1)
    assert (invented.dice, invented.false_positive, invented.stray_components) == (0, 1, 1)
    assert all(map(math.isnan, (missed.hd95_mm, missed.false_positive, invented.total_overlap, neither.dice)))


@given(arrays(bool, (2, 6, 5, 4)))
def test_overlap_agrees_with_simpleitk(masks):
    truth, predicted = masks
    assume(truth.any() and predicted.any())
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(*(sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in (predicted, truth)))
    scores = score(truth, predicted, AFFINE)
    assert (scores.dice, scores.jaccard) == pytest.approx(
        (overlap.GetDiceCoefficient(), overlap.GetJaccardCoefficient())
    )
    assert scores.false_negative == pytest.approx(overlap.GetFalseNegativeError())
    assert scores.false_positive == pytest.approx(overlap.GetFalseDiscoveryRate())


def test_statistics_on_shrout_and_fleisss_table():
    table = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert icc(table) == pytest.approx(0.289764, abs=1e-6)
    agreement, test = bland_altman(table[:, 0], table[:, 3]), paired_test(table[:, 0], table[:, 3])
    assert (agreement.bias, *agreement.limits) == pytest.approx((1, -2.279707, 4.279707), abs=1e-6)
    assert (test.t, test.p) == pytest.approx((1.463850, 0.203111), abs=1e-6)
    assert (icc(table[:1]), icc(np.ones((3, 2))), paired_test([1, 2], [1, 2])) == (None, None, None)


def test_an_interval_leaves_undefined_scores_out_and_counts_them():
    mean = estimate([1, 2, math.nan, 3])
    assert (mean.mean, mean.left_out) == (2, 1)
    assert mean.ci95 == pytest.approx((2 - 4.302653 / 3**0.5, 2 + 4.302653 / 3**0.5))


def test_evaluate_compares_runs_and_counts_every_case(tmp_path):
    scan = Scan(np.zeros(TRUTH.shape, np.int16), AFFINE, source="")
    labels = {"a": TRUTH, "b": block(np.s_[10:20, 10:20, 10:15]), "<i>c": TRUTH, "healthy": block()}
    rows = []
    for number, (case, label) in enumerate(labels.items()):
        write_nifti(tmp_path / f"{number}.nii", scan.with_array(label.astype(np.uint8)))
        rows.append(
            {"case": case, "cta": "unused", "label": f"{number}.nii", "site": "M1" if number else "M2"}
        )
        for run, mask in (("perfect", label), ("eager", TRUTH)):
            if (run, case) != ("eager", "<i>c"):
                status, thrombus = (
                    "thrombus" if mask.any() else "none_found",
                    scan.with_array(mask.astype("u1")),
                )
                Result(case=case, status=status, scan=scan, thrombus=thrombus).save(tmp_path / run)
    write_csv(tmp_path / "cases.csv", rows)
    arguments = [tmp_path / "perfect", tmp_path / "eager", "--cases", tmp_path / "cases.csv", "-o", tmp_path]
    assert CliRunner().invoke(app, ["evaluate", *map(str, arguments)]).exit_code == 0

    summary = json.loads((tmp_path / "summary.json").read_text())
    perfect, eager = summary["runs"].values()
    assert (
        perfect["scores"]["dice"]["mean"],
        perfect["volume_icc"],
        perfect["specificity"],
    ) == pytest.approx((1, 1, 1))
    assert eager["scores"]["dice"]["mean"] == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert (eager["unanswered"], eager["specificity"]) == ({"<i>c": "not_run"}, 0)
    assert eager["by_site"]["M1"]["missed_share"] == 0.5
    assert summary["paired_dice"][0]["test"]["t"] == pytest.approx(4 / 7**0.5)
    assert "&lt;i&gt;c (not_run)" in (tmp_path / "report.html").read_text(encoding="utf-8")
