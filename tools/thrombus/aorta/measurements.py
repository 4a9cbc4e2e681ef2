"""Measuring an aneurysm, on native HU and in millimetres."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thrombus.aorta.profile import Profile
from thrombus.report.quantities import Measured, Unmeasured
from thrombus.scan.grid import Array, Volume

ANEURYSM_MM = 30  # the usual definition
TOO_SHORT = Unmeasured("Too little of the aorta was outlined to find its direction.")
NO_LUMEN = Unmeasured("There is no lumen.")
NO_THROMBUS = Unmeasured("There is no thrombus.")


@dataclass(frozen=True, kw_only=True)
class SacMeasurements:
    max_diameter_mm: Measured = TOO_SHORT
    max_diameter_level_mm: Measured = TOO_SHORT
    axial_diameter_mm: Measured = TOO_SHORT
    max_thickness_mm: Measured = TOO_SHORT
    volume_mm3: Measured
    lumen_volume_mm3: Measured
    sac_volume_mm3: Measured
    top_level_mm: Measured
    bottom_level_mm: Measured
    density_hu: Measured


def heights_mm(volume: Volume) -> Array:
    """The S coordinate of every voxel, as an array that broadcasts."""
    axes = np.ogrid[tuple(slice(n) for n in volume.array.shape)]
    steps = volume.affine[2, :3]
    rises_mm = (step * axis for step, axis in zip(steps, axes, strict=True) if abs(step) > 1e-6)
    return volume.affine[2, 3] + sum(rises_mm)


def sac_levels_mm(thrombus: Volume, aorta: Volume, profile: Profile | None) -> tuple[float, float]:
    """Those of the thrombus and of the widest dilated stretch; with neither, all of the aorta."""
    heights = np.broadcast_to(heights_mm(aorta), aorta.array.shape)
    levels = heights[thrombus.array]
    if profile and profile.diameter_mm.max() >= ANEURYSM_MM:
        stretches, _ = ndimage.label(profile.diameter_mm >= ANEURYSM_MM)
        widest = stretches == stretches[profile.diameter_mm.argmax()]
        levels = np.concatenate([levels, profile.centres_mm[widest, 2]])
    levels = levels if len(levels) and np.ptp(levels) else heights[aorta.array]
    return float(levels.min()), float(levels.max())


def measure_sac(
    thrombus: Volume, lumen: Volume, hu: Volume, profile: Profile | None, levels_mm: tuple[float, float]
) -> SacMeasurements:
    """The two masks and `hu` share a grid, and the masks share no voxel."""
    thrombus_mm3, lumen_mm3 = (
        round(np.count_nonzero(mask.array) * hu.grid.voxel_mm3) for mask in (thrombus, lumen)
    )
    across: dict[str, Measured] = {}
    if profile:
        known_mm = profile.thickness_mm[np.isfinite(profile.thickness_mm)]
        across = {
            "max_diameter_mm": profile.diameter_mm.max(),
            "max_diameter_level_mm": profile.widest_mm[2],
            "axial_diameter_mm": profile.axial_diameter_mm.max(),
            "max_thickness_mm": known_mm.max() * bool(thrombus_mm3) if len(known_mm) else NO_LUMEN,
        }
    return SacMeasurements(
        **across,
        volume_mm3=thrombus_mm3,
        lumen_volume_mm3=lumen_mm3,
        sac_volume_mm3=thrombus_mm3 + lumen_mm3,
        bottom_level_mm=levels_mm[0],
        top_level_mm=levels_mm[1],
        density_hu=hu.array.mean(where=thrombus.array) if thrombus_mm3 else NO_THROMBUS,
    )
