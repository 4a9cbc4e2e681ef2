"""Measuring a clot, on native HU and in millimetres."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial import KDTree

from thrombus.report.quantities import Measured, Unmeasured
from thrombus.scan.geometry import arc_lengths
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import points_of, resample, sample
from thrombus.stroke.anatomy import ICA_TERMINUS_MM, downstream_mm
from thrombus.stroke.centreline import centreline, distances_from, neighbours

MIRROR = np.diag([-1.0, 1, 1, 1])  # in the atlas
LUMEN_STEP_MM = 0.7
SEARCH_MM = 8  # how far an artery may lie from where the mirror or the atlas puts it
BONE_HU = 120  # on the NCCT
MIN_RISE_HU = 40  # of an artery that counts as enhanced
TOUCHING_MM = 3
NO_CTA = Unmeasured("There is no CTA.")


@dataclass(frozen=True, kw_only=True)
class ClotMeasurements:
    volume_mm3: Measured
    length_mm: Measured
    density_hu: Measured
    relative_density_ratio: Measured = NO_CTA
    attenuation_increase_hu: Measured = NO_CTA
    void_fraction_percent: Measured = NO_CTA
    ica_t_distance_mm: Measured = NO_CTA

    @classmethod
    def of_nothing(cls) -> Self:
        nothing: dict[str, Measured] = {
            field.name: Unmeasured("There is no thrombus.") for field in fields(cls)
        }
        return cls(**nothing | {"volume_mm3": 0.0})


def measure_clot(
    clot: Volume, ncct: Volume, cta: Volume | None, atlas_to_ncct: Array, site: str | None = None
) -> ClotMeasurements:
    """`clot` lies on voxels of the NCCT, and `cta` is in the NCCT's world."""
    voxels_mm, line_mm = points_of(clot), centreline(clot)
    density_hu = float(sample(ncct, voxels_mm).mean())
    measured: dict[str, Measured] = {
        "volume_mm3": len(voxels_mm) * clot.grid.voxel_mm3,
        "length_mm": arc_lengths(line_mm)[-1],
        "density_hu": density_hu,
    }
    if cta is None:
        return ClotMeasurements(**measured)
    if not cta.grid.contains(voxels_mm).all():
        beyond = Unmeasured("The CTA does not cover the whole clot.")
        return ClotMeasurements(**{field.name: beyond for field in fields(ClotMeasurements)} | measured)
    rise_hu = measured["attenuation_increase_hu"] = float(sample(cta, voxels_mm).mean()) - density_hu
    to_atlas = np.linalg.inv(atlas_to_ncct)
    opposite_mm = _opposite_artery(voxels_mm, line_mm, atlas_to_ncct @ MIRROR @ to_atlas, ncct, cta)
    if opposite_mm is None:
        lost = Unmeasured("No enhanced artery was found on the opposite side.")
        measured |= {"relative_density_ratio": lost, "void_fraction_percent": lost}
    else:
        blood_hu, enhanced_hu = (float(sample(scan, opposite_mm).mean()) for scan in (ncct, cta))
        measured["relative_density_ratio"] = (
            density_hu / blood_hu if blood_hu > 0 else Unmeasured("The opposite artery is darker than water.")
        )
        measured["void_fraction_percent"] = 100 * rise_hu / (enhanced_hu - blood_hu)
    ends_mm = line_mm[[0, -1]]
    atlas_ends_mm = apply_affine(to_atlas, ends_mm)
    terminus_mm = apply_affine(atlas_to_ncct, ICA_TERMINUS_MM * (np.sign(atlas_ends_mm[:, 0].sum()), 1, 1))
    reach_mm = SEARCH_MM if site == "ICA-T" else TOUCHING_MM
    measured["ica_t_distance_mm"] = (
        0.0
        if np.linalg.norm(voxels_mm - terminus_mm, axis=1).min() <= reach_mm
        else _along_artery(terminus_mm, ends_mm[downstream_mm(atlas_ends_mm).argmin()], ncct, cta)
    )
    return ClotMeasurements(**measured)


def _enhancement(around_mm: Array, ncct: Volume, cta: Volume) -> Volume:
    """How much brighter the CTA is, smoothed, and zero at bone."""
    grid = Grid.covering(np.vstack([around_mm - SEARCH_MM, around_mm + SEARCH_MM]), LUMEN_STEP_MM)
    plain = resample(ncct, grid, outside=-AIR_HU)
    rise = (resample(cta, grid, outside=AIR_HU) - plain).clip(min=0)
    rise[ndimage.maximum_filter(plain > BONE_HU, 3)] = 0
    return Volume(ndimage.gaussian_filter(rise, 1, truncate=2), grid.affine)


def _onto_lumen(points_mm: Array, rise: Volume) -> Array:
    """The middle of the artery nearest each point; a point with none near stays."""
    bright = rise.array >= max(MIN_RISE_HU, 0.4 * rise.array.max())
    if not bright.any():
        return points_mm
    lumen_mm = points_of(rise.with_array(bright))
    closeness = np.maximum(1 - (np.linalg.norm(lumen_mm - points_mm[:, None], axis=2) / SEARCH_MM) ** 2, 0)
    merit = closeness * sample(rise, lumen_mm)
    return np.where(merit.any(axis=1)[:, None], lumen_mm[merit.argmax(axis=1)], points_mm)


def _opposite_artery(
    voxels_mm: Array, line_mm: Array, mirror: Array, ncct: Volume, cta: Volume
) -> Array | None:
    """The mirrored mask, moved piece by piece onto the lumen, less what still misses it."""
    voxels_mm, line_mm = apply_affine(mirror, voxels_mm), apply_affine(mirror, line_mm)
    shifts_mm = _onto_lumen(line_mm, _enhancement(line_mm, ncct, cta)) - line_mm
    moved_mm = voxels_mm + shifts_mm[KDTree(line_mm).query(voxels_mm)[1]]
    plain_hu = sample(ncct, moved_mm)
    rise_hu = np.where(plain_hu < BONE_HU, sample(cta, moved_mm) - plain_hu, 0)
    peak_hu = np.quantile(rise_hu, 0.9)
    return moved_mm[rise_hu >= peak_hu / 2] if peak_hu >= MIN_RISE_HU else None


def _along_artery(terminus_mm: Array, clot_mm: Array, ncct: Volume, cta: Volume) -> Measured:
    rise = _enhancement(np.array([terminus_mm, clot_mm]), ncct, cta)
    start_mm = _onto_lumen(terminus_mm[None], rise)
    lumen_mm = points_of(rise.with_array(rise.array >= max(MIN_RISE_HU, 0.35 * sample(rise, start_mm)[0])))
    gaps_mm = np.linalg.norm(lumen_mm - clot_mm, axis=1)
    if len(lumen_mm):
        start = np.linalg.norm(lumen_mm - start_mm, axis=1).argmin()
        ways_mm = (distances_from(neighbours(lumen_mm, LUMEN_STEP_MM), start) + gaps_mm)[
            gaps_mm <= SEARCH_MM / 2
        ]
        if np.isfinite(ways_mm).any():
            return float(ways_mm.min())
    return Unmeasured("No enhanced artery leads from the ICA terminus to the clot.")
