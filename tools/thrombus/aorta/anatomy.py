"""Whether a scan shows what it must: an enhanced aorta, in the abdomen."""

import numpy as np
from scipy import ndimage

from thrombus.aorta.preprocessing import AortaCase
from thrombus.errors import InconclusiveError
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample, sample

MIN_AORTA_MM2 = 70  # a lumen 9.5 mm wide; the arteries of the neck and legs are narrower
MIN_LUMEN_HU = 90  # unenhanced blood stays under 70
BRIDGED_SLICES = 2  # of lumen lost to streaks
GAS_HU = -500
LUNG_WINDOW_MM = ((-70, 70), (-50, 5), (0, 0))  # beside and behind the aorta, where bowel gas is rare
MAX_LUNG_SHARE = 0.03
MIN_TRUNK_MM = 190  # wider than any head, neck or thigh
MIN_AORTA_MM = 25  # to say anything
MIN_ABDOMINAL_MM = 50  # a chest scan shows less than this below the lungs
NO_AORTA = "no enhanced aorta was found. Give a CTA of the abdomen."


def find_aorta(case: AortaCase, lumen: Volume, thrombus: Array) -> Array:
    """The lumen and thrombus of the vessel whose wide lumen runs through the most slices."""
    vessel = lumen.array | thrombus
    pieces, count = ndimage.label(ndimage.maximum_filter(vessel, (3, 3, BRIDGED_SLICES + 1)))
    slices = vessel.shape[2]
    keys = pieces[lumen.array] * slices + np.nonzero(lumen.array)[2]
    areas_mm2 = np.bincount(keys, minlength=(count + 1) * slices) * lumen.grid.spacing_mm[0] ** 2
    wide_slices = (areas_mm2.reshape(-1, slices) >= MIN_AORTA_MM2).sum(axis=1)
    if wide_slices.max() * lumen.grid.spacing_mm[2] < MIN_AORTA_MM:
        raise InconclusiveError(f"{case.scan.source}: {NO_AORTA}")
    return vessel & (pieces == wide_slices.argmax())


def abdominal_slices(case: AortaCase, lumen: Volume) -> Array:
    """Which slices show the aorta with no lung beside it. Too few of them make the case inconclusive."""
    source, grid = case.slices.source, lumen.grid
    lumen_hu = np.median(resample(source, grid, outside=AIR_HU)[lumen.array])
    if lumen_hu < MIN_LUMEN_HU:
        raise InconclusiveError(
            f"{case.scan.source}: its aorta measures {lumen_hu:.0f} HU, so it has no contrast. Give a CTA."
        )
    levels = np.flatnonzero(lumen.array.any(axis=(0, 1)))
    centres_mm = grid.to_world([(*np.argwhere(lumen.array[..., k]).mean(axis=0), k) for k in levels])
    field_mm = case.slices.grid.shape[0] * case.slices.grid.spacing_mm[0]
    if _body_width_mm(source, centres_mm[len(levels) // 2]) < min(MIN_TRUNK_MM, field_mm - 10):
        raise InconclusiveError(f"{case.scan.source}: {NO_AORTA}")
    abdominal = np.zeros(grid.shape[2], dtype=bool)
    window_mm = Grid.covering(np.transpose(LUNG_WINDOW_MM), 4.0).centres_mm.reshape(-1, 3)
    gas = sample(source, centres_mm[:, None] + window_mm) < GAS_HU
    abdominal[levels] = gas.mean(axis=1) < MAX_LUNG_SHARE
    length_mm = float(abdominal.sum() * grid.spacing_mm[2])
    case.details["abdominal_aorta_mm"] = round(length_mm, 1)
    if length_mm < MIN_ABDOMINAL_MM:
        shortfall = f"shows only {length_mm:.0f} mm of aorta below the lungs"
        if not abdominal[levels].all():
            raise InconclusiveError(f"{case.scan.source}: it {shortfall}. Give a CTA of the abdomen.")
        case.doubts.append(f"The scan {shortfall}; give the whole abdomen.")
    return abdominal


def _body_width_mm(scan: Volume, centre_mm: Array) -> float:
    line = Grid.covering(centre_mm + np.array([[-250, 0, 0], [250, 0, 0]]), 1.0)
    tissue = np.flatnonzero(resample(scan, line, outside=AIR_HU) > GAS_HU)
    return float(np.ptp(tissue)) if tissue.size else 0.0
