import math

import numpy as np
import pytest

from thrombus.evaluation.metrics import score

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
