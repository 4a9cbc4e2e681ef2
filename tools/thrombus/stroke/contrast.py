"""Whether each of a case's aligned scans has the contrast that its role needs."""

import numpy as np
from scipy import ndimage

from thrombus.errors import InconclusiveError
from thrombus.scan.contrast import vessel_dots
from thrombus.scan.grid import Grid, Scan
from thrombus.scan.resample import resample
from thrombus.stroke.case import StrokeCase

ARTERY_GRID = Grid.covering(np.array([[-50, -35, -35], [50, 35, 15]]), 1.0)  # the circle of Willis and MCAs
SYLVIAN_GRID = Grid.covering(np.array([[-58, -30, -12], [58, 45, 36]]), (1, 1, 3))
MOST_CALCIFICATIONS = 20  # bright dots on that grid; a plain scan has a few, and an angiogram over 50
BRIGHTEST_ARTERY_MM3 = 150  # about one M1
MIN_ARTERY_RISE_HU = 55  # noise and misalignment stay under this, and a usable bolus well above


def require_enhanced_arteries(case: StrokeCase, angiogram: Scan) -> None:
    ncct, cta = (ndimage.uniform_filter(hu, 2) for hu in case.aligned.sample_hu(ARTERY_GRID))
    # Bone and air show in both scans, and thick slices smear them further in one than in the other.
    margin_mm = 2 + round(max(case.scan.coarsest_mm, angiogram.coarsest_mm))
    darker = np.minimum(ncct, cta)
    clear = ndimage.minimum_filter(
        (darker > -60) & (darker < 100), (5, 5, 2 * margin_mm - 1), mode="constant"
    )
    rises = np.sort((cta - ncct)[clear])
    enough = len(rises) > BRIGHTEST_ARTERY_MM3
    rise_hu, fall_hu = (rises[-BRIGHTEST_ARTERY_MM3], -rises[BRIGHTEST_ARTERY_MM3]) if enough else (0, 0)
    if fall_hu > max(rise_hu, MIN_ARTERY_RISE_HU):
        raise InconclusiveError(
            f"{case.scan.source}: its arteries are {fall_hu:.0f} HU brighter than the CTA's. "
            "Check that the NCCT and CTA are not swapped."
        )
    if rise_hu < MIN_ARTERY_RISE_HU:
        raise InconclusiveError(
            f"{angiogram.source}: its arteries are only {rise_hu:.0f} HU brighter than the NCCT's. "
            "Give one scan without contrast and one angiogram."
        )


def require_plain_arteries(case: StrokeCase) -> None:
    """On an angiogram every artery is dense, which a model of the NCCT alone cannot judge."""
    dots, head = vessel_dots(case.aligned.sample_hu(SYLVIAN_GRID)[0], 1.0), case.heads[0]
    deep = head.hu.with_array(ndimage.binary_erosion(head.cavity, iterations=2))
    dots &= resample(deep, SYLVIAN_GRID.moved(case.aligned.from_atlas[0])) > 0.99
    if dots.sum() > MOST_CALCIFICATIONS:
        raise InconclusiveError(
            f"{case.scan.source}: its arteries are enhanced, so it is not an NCCT. Give the unenhanced scan."
        )
