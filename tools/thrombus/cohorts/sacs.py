"""Aneurysm labels that take in the lumen, as the public set's do."""

import numpy as np
from scipy import ndimage

from thrombus.aorta.slices import IN_PLANE, LUMEN_HU, WALL_MM, filled_in_plane
from thrombus.scan.grid import Array, Volume
from thrombus.scan.resample import canonical, resample, tight

MIN_LUMEN_MM2 = 40  # in a slice; plaques, struts and endoleaks are mostly smaller or thinner
THROMBUS_HU = 40


def split_sac(label: Volume, scan: Volume) -> tuple[Volume, Volume] | None:
    """Thrombus and lumen, round the label; or None if the label leaves the lumen out."""
    if not label.array.any():
        return None
    sac = canonical(tight(label, 3))
    hu = ndimage.gaussian_filter(resample(scan, sac.grid), (0.6, 0.6, 0))
    pixel_mm = sac.grid.spacing_mm[:2]

    def opened(mask: Array, width_mm: float) -> Array:
        pixels = np.maximum(np.rint(width_mm / pixel_mm), 2).astype(int)
        return ndimage.binary_opening(mask, np.ones((*pixels, 1)))

    core = opened(sac.array & (hu > LUMEN_HU), np.sqrt(MIN_LUMEN_MM2))
    if core.any(axis=(0, 1)).sum() < 0.7 * sac.array.any(axis=(0, 1)).sum():
        return None
    bright = sac.array & (hu > (np.median(hu[core]) + THROMBUS_HU) / 2)
    lumen = filled_in_plane(ndimage.binary_dilation(core & bright, IN_PLANE, iterations=4, mask=bright))
    return sac.with_array(opened(sac.array & ~lumen, WALL_MM)), sac.with_array(lumen)
