"""Aligning the NCCT to the atlas and the CTA to the NCCT, and judging how well that went."""

from dataclasses import dataclass

import numpy as np

from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.registration import ENGINES, Registration
from thrombus.scan.resample import resample, shrink
from thrombus.stroke.rough_pose import SkullSample, UprightBrain
from thrombus.stroke.skull import OVERVIEW_MM, Head

BRAIN_WINDOW_HU = (0, 50)
BONE_WINDOW_HU = (100, 1000)  # leaves out soft tissue, whose contrast differs between the scans
ATLAS_SCALES = (1.0, 1.1, 1.2)  # the MNI brain is larger than most


@dataclass(frozen=True, slots=True, kw_only=True)
class AtlasAlignment:
    atlas_to_ncct: Array
    brain_dice: float  # inside the field of view
    midline_error_deg: float  # between the atlas's midsagittal plane and the skull's plane of symmetry
    upside_down: bool  # or back to front
    sideways: bool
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
    sample, upright = SkullSample(head), UprightBrain.of(brain, np.eye(3))
    ncct_to_atlas = ENGINES[engine](
        Registration(
            fixed=head.hu.with_array(stripped),
            moving=template,
            fixed_mask=sample.region,
            moving_mask=None,
            start=sample.pose_onto(upright, ATLAS_SCALES),
            rigid=False,
        )
    )
    expected = (resample(brain, head.hu.grid.moved(ncct_to_atlas)) > 0.5) & head.scanned
    magnification = abs(np.linalg.det(ncct_to_atlas))
    midline = ncct_to_atlas[0, :3] / np.linalg.norm(ncct_to_atlas[0, :3])
    return AtlasAlignment(
        atlas_to_ncct=np.linalg.inv(ncct_to_atlas),
        brain_dice=float(2 * (expected & head.cavity).sum() / (expected.sum() + head.cavity.sum())),
        midline_error_deg=float(np.degrees(np.arccos(min(1, abs(midline @ sample.upright.axes[:, 0]))))),
        upside_down=sample.fits_better_half_turned(upright, np.cbrt(magnification)),
        sideways=sample.lies_sideways(),
        brain_scanned=min(1.0, float(expected.sum() * magnification / brain.array.sum())),
    )


def align_pair(ncct: Head, cta: Head, engine: str = "simpleitk") -> PairAlignment:
    """Rigid registration of the two skulls."""
    fixed, moving = (head.hu.with_array(np.clip(head.hu.array, *BONE_WINDOW_HU)) for head in (ncct, cta))
    sample = SkullSample(ncct)
    compared, start = sample.region, sample.pose_onto(SkullSample(cta).upright)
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
