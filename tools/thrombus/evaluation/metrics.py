"""Both papers' scores for one case. A score that an empty mask leaves undefined is NaN."""

import math
from dataclasses import dataclass

import numpy as np
import surface_distance
from scipy import ndimage

from thrombus.box import Box
from thrombus.scan.grid import Array

SURFACE_TOLERANCE_MM = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Scores:
    dice: float
    jaccard: float
    precision: float
    total_overlap: float  # recall
    false_negative: float
    false_positive: float  # of the predicted voxels
    dice_on_thrombus_slices: float  # the aneurysm paper scores only these
    jaccard_on_thrombus_slices: float
    false_positive_on_thrombus_slices: float
    surface_dice: float
    hd95_mm: float
    stray_components: int
    true_volume_mm3: float
    predicted_volume_mm3: float


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def score(truth: Array, predicted: Array, affine: Array) -> Scores:
    """Of two boolean masks on one grid."""
    either = truth | predicted
    region = Box.around(either).region if either.any() else (slice(1),) * 3
    truth, predicted = truth[region], predicted[region]
    true, found, both = int(truth.sum()), int(predicted.sum()), int((truth & predicted).sum())
    axial = int(np.abs(affine[2, :3] / np.linalg.norm(affine[:3, :3], axis=0)).argmax())
    thrombus_slices = truth.any(axis=tuple(axis for axis in range(3) if axis != axial), keepdims=True)
    found_there = int((predicted & thrombus_slices).sum())
    components, count = ndimage.label(predicted, np.ones((3, 3, 3)))
    surface_dice, hd95_mm = 0.0 if true or found else math.nan, math.nan
    if true and found:
        distances = surface_distance.compute_surface_distances(
            truth, predicted, np.linalg.norm(affine[:3, :3], axis=0)
        )
        surface_dice = surface_distance.compute_surface_dice_at_tolerance(distances, SURFACE_TOLERANCE_MM)
        hd95_mm = surface_distance.compute_robust_hausdorff(distances, 95)
    voxel_mm3 = float(abs(np.linalg.det(affine[:3, :3])))
    return Scores(
        dice=_ratio(2 * both, true + found),
        jaccard=_ratio(both, true + found - both),
        precision=_ratio(both, found),
        total_overlap=_ratio(both, true),
        false_negative=_ratio(true - both, true),
        false_positive=_ratio(found - both, found),
        dice_on_thrombus_slices=_ratio(2 * both, true + found_there),
        jaccard_on_thrombus_slices=_ratio(both, true + found_there - both),
        false_positive_on_thrombus_slices=_ratio(found_there - both, found_there),
        surface_dice=float(surface_dice),
        hd95_mm=float(hd95_mm),
        stray_components=count - len(np.unique(components[truth & predicted])),
        true_volume_mm3=true * voxel_mm3,
        predicted_volume_mm3=found * voxel_mm3,
    )
