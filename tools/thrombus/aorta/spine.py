"""Matching two visits by the spine, which stays as it is while the sac changes."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from thrombus.overlap import overlapped
from thrombus.scan.geometry import interpolate_line
from thrombus.scan.grid import AIR_HU, Array, Volume
from thrombus.scan.registration import Registration, register_with_simpleitk
from thrombus.scan.resample import points_of, sample

BONE_WINDOW_HU = (100, 700)
BEHIND_AORTA_MM = 18  # what is nearer the centreline changes with the contrast phase
MIN_CORRELATION = 0.7
MIN_SHARED_MM = 40
STARTS = 8  # vertebrae look alike, so several levels are tried to the end
NO_MATCH = (None, 0.0)


def match_spines(
    earlier: Volume, later: Volume, earlier_line_mm: Array, later_line_mm: Array
) -> tuple[Array | None, float]:
    """The rigid matrix from the earlier world to the later, if they match, and their correlation."""
    fixed, moving = (
        v.with_array(np.clip(v.array, *BONE_WINDOW_HU).astype(np.float32)) for v in (earlier, later)
    )
    compared = _behind(earlier, earlier_line_mm) & ndimage.maximum_filter(fixed.array > 200, 5)
    scanned = later.array >= AIR_HU
    points_mm = points_of(fixed.with_array(compared))[::7]
    fixed_hu, known = sample(fixed, points_mm), moving.with_array(np.where(scanned, moving.array, np.nan))

    def correlation(matrix: Array) -> float:
        moved_mm = apply_affine(matrix, points_mm)
        hu = sample(known, moved_mm)
        shared = np.isfinite(hu) & known.grid.contains(moved_mm)
        if not shared.any() or np.ptp(points_mm[shared, 2]) < MIN_SHARED_MM or not np.ptp(hu[shared]):
            return 0.0
        return float(np.corrcoef(fixed_hu[shared], hu[shared])[0, 1])

    def start(shift_mm: float) -> Array:
        """That far along the body, with the two aortas laid over each other."""
        heights_mm = earlier_line_mm[:, 2] + shift_mm
        beside_mm = interpolate_line(-heights_mm, -later_line_mm[:, 2], later_line_mm) - earlier_line_mm
        return from_matvec(np.eye(3), [*np.median(beside_mm[:, :2], axis=0), shift_mm])

    def refined(shift_mm: float) -> tuple[Array | None, float]:
        masks = {"fixed_mask": compared, "moving_mask": scanned}
        task = Registration(fixed=fixed, moving=moving, start=start(shift_mm), rigid=True, **masks)
        try:
            matrix = register_with_simpleitk(task)
        except RuntimeError:  # from a wrong level the images can drift apart
            return NO_MATCH
        return matrix, correlation(matrix)

    earlier_mm, later_mm = earlier_line_mm[:, 2], later_line_mm[:, 2]  # from the head down
    shifts_mm = np.arange(later_mm[-1] - earlier_mm[0], later_mm[0] - earlier_mm[-1], 3)
    rough = np.array([correlation(start(shift_mm)) for shift_mm in shifts_mm])
    peaks = np.flatnonzero((rough == ndimage.maximum_filter1d(rough, 7)) & (rough > 0))
    likeliest_mm = shifts_mm[peaks[np.argsort(-rough[peaks])][:STARTS]].tolist()
    best, score = max([NO_MATCH, *overlapped(refined, likeliest_mm)], key=lambda match: match[1])
    return best if score >= MIN_CORRELATION else None, score


def _behind(spine: Volume, line_mm: Array) -> Array:
    _, y_mm, z_mm = (
        spine.affine[a, 3] + spine.affine[a, a] * np.arange(spine.array.shape[a]) for a in range(3)
    )
    aorta_y_mm = np.interp(-z_mm, -line_mm[:, 2], line_mm[:, 1])
    scanned = ndimage.minimum_filter(spine.array >= AIR_HU, 5)
    return scanned & (y_mm[:, None] < aorta_y_mm - BEHIND_AORTA_MM)
