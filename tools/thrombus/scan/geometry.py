"""Poses, and lines through space as arrays of points."""

import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.transform import Rotation

from thrombus.scan.grid import Array


def smooth_line(points: Array, sigma_points: float) -> Array:
    """Gaussian smoothing that leaves a straight line as it is, to its very ends."""
    reach = round(4 * sigma_points) + 1
    extended = np.pad(points, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(extended, sigma_points, axis=0)[reach:-reach]


def arc_lengths(points: Array) -> Array:
    """How far along the line each point lies."""
    return np.cumulative_sum(np.linalg.norm(np.diff(points, axis=0), axis=1), include_initial=True)


def interpolate_line(at: Array, positions: Array, points: Array) -> Array:
    return np.column_stack([np.interp(at, positions, coordinate) for coordinate in points.T])


def pose(angles_deg: ArrayLike, shift_mm: ArrayLike = (0, 0, 0), scale: ArrayLike = 1.0) -> Array:
    """A 4x4 matrix that scales, turns about the origin and then shifts."""
    turn = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
    return from_matvec(turn * np.asarray(scale), np.asarray(shift_mm, dtype=float))
