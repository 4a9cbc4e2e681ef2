"""Lines through space, as arrays of points."""

import numpy as np
from scipy import ndimage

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
