"""Aligning the NCCT to the atlas and the CTA to the NCCT, and judging how well that went."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import resample, shrink
from thrombus.stroke.registration import ENGINES, SEED, Registration
from thrombus.stroke.skull import OVERVIEW_MM, Head

BRAIN_WINDOW_HU = (0, 50)
BONE_WINDOW_HU = (100, 1000)  # leaves out soft tissue, whose contrast differs between the scans
ATLAS_SIZE = 1.08  # the MNI brain is this much longer than an average one
SKULL_VOXELS = 5  # the skull is rigid; the jaw, neck and head rest beyond it are not

PITCHES_DEG, ROLLS_DEG, YAWS_DEG = range(-36, 37, 12), (-24, -12, 0, 12, 24), range(-45, 46, 15)
LIFTS_MM = (-24, -12, 0, 12, 24)  # a scan that stops short moves the centroid
POSE_SAMPLES = 1200


@dataclass(frozen=True, slots=True, kw_only=True)
class AtlasAlignment:
    atlas_to_ncct: Array
    brain_dice: float  # inside the field of view
    brain_scanned: float  # the share of the atlas brain that the scan covers


@dataclass(frozen=True, slots=True, kw_only=True)
class PairAlignment:
    ncct_to_cta: Array
    bone_correlation: float


def align_to_atlas(head: Head, atlas: Volume, engine: str = "simpleitk") -> AtlasAlignment:
    """Affine registration. `atlas` is a skull-stripped template in HU, zero outside the brain."""
    small = shrink(atlas, OVERVIEW_MM)
    grid = Grid.covering(small.grid.corners_mm, OVERVIEW_MM)
    grid = grid.crop(tuple(slice(-10, n + 10) for n in grid.shape))  # ITK drops samples past the edge
    template = Volume(resample(small, grid), grid.affine)
    brain = template.with_array(template.array > 4)
    stripped = np.clip(head.hu.array, *BRAIN_WINDOW_HU) * head.cavity
    compared = head.near_cavity(SKULL_VOXELS).array & head.scanned
    ncct_to_atlas = ENGINES[engine](
        Registration(
            fixed=head.hu.with_array(stripped),
            moving=template,
            fixed_mask=compared,
            moving_mask=None,
            start=_rough_pose(head, compared, brain, scale=ATLAS_SIZE),
            rigid=False,
        )
    )
    expected = (resample(brain, head.hu.grid.moved(ncct_to_atlas)) > 0.5) & head.scanned
    expected_in_atlas = expected.sum() * abs(np.linalg.det(ncct_to_atlas))
    return AtlasAlignment(
        atlas_to_ncct=np.linalg.inv(ncct_to_atlas),
        brain_dice=float(2 * (expected & head.cavity).sum() / (expected.sum() + head.cavity.sum())),
        brain_scanned=min(1.0, float(expected_in_atlas / brain.array.sum())),
    )


def align_pair(ncct: Head, cta: Head, engine: str = "simpleitk") -> PairAlignment:
    """Rigid registration of the two skulls."""
    fixed, moving = (head.hu.with_array(np.clip(head.hu.array, *BONE_WINDOW_HU)) for head in (ncct, cta))
    compared = ncct.near_cavity(SKULL_VOXELS).array & ncct.scanned
    start = _rough_pose(ncct, compared, cta.hu.with_array(cta.cavity), scale=1.0)
    ncct_to_cta = ENGINES[engine](
        Registration(
            fixed=fixed, moving=moving, fixed_mask=compared, moving_mask=cta.scanned, start=start, rigid=True
        )
    )
    known = moving.with_array(np.where(cta.scanned, moving.array, np.nan))
    aligned = resample(known, fixed.grid.moved(ncct_to_cta), outside=np.nan)
    shared = compared & ~np.isnan(aligned)
    correlation = np.corrcoef(fixed.array[shared], aligned[shared])[0, 1] if shared.any() else 0.0
    return PairAlignment(ncct_to_cta=ncct_to_cta, bone_correlation=float(np.nan_to_num(correlation)))


def _rough_pose(head: Head, compared: Array, target: Volume, *, scale: float) -> Array:
    """Try a grid of poses, since gradient descent cannot turn a head by 30 degrees."""
    candidates = np.argwhere(compared)
    index = candidates[np.random.default_rng(SEED).integers(len(candidates), size=POSE_SAMPLES)]
    inside = head.cavity[tuple(index.T)]
    centre = head.hu.grid.to_world(np.argwhere(head.cavity).mean(axis=0))
    target_centre = target.grid.to_world(np.argwhere(target.array).mean(axis=0))
    angles = list(product(PITCHES_DEG, ROLLS_DEG, YAWS_DEG))
    turns = scale * Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    turned = turns @ (head.hu.grid.to_world(index) - centre).T / OVERVIEW_MM
    padded = np.pad(target.array, 1)
    centres = [target_centre + np.array([0, 0, lift]) for lift in LIFTS_MM]
    agreement = []
    for middle in target.grid.to_index(centres):
        voxels = np.rint(turned + middle[:, None] + 1).astype(int).swapaxes(0, 1)
        hit = padded.take(np.ravel_multi_index(tuple(voxels), padded.shape, mode="clip"))
        agreement.append((hit == inside).sum(axis=1))
    lift, turn = np.unravel_index(np.argmax(agreement), (len(centres), len(turns)))
    return from_matvec(turns[turn], centres[lift] - turns[turn] @ centre)
