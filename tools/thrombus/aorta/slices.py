"""Axial slices as the network sees them, in training and inference alike."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.scan.grid import AIR_HU, Array, Volume

THROMBUS, LUMEN = range(2)  # the channels of maps and labels
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[..., None], ((0, 0), (0, 0), (1, 1)))
WALL_MM = 2.5  # a thinner rim round the lumen is only the wall
LUMEN_HU = 110  # brighter than thrombus, and darker than any usable bolus
UNKNOWN = -1.0  # a label that the loss leaves out


def to_channels(hu: Array, windows_hu: Sequence[Sequence[float]], grey_levels: int | None = None) -> Array:
    """One channel for each HU window, scaled to 0-1 and optionally quantised."""
    scaled = np.stack(
        [np.clip((hu.astype(np.float32) - low) / (high - low), 0, 1) for low, high in windows_hu]
    )
    return np.rint(scaled * (grey_levels - 1)) / (grey_levels - 1) if grey_levels else scaled


def sample_slice(volume: Volume, pixels: Array, index: int, outside: float = AIR_HU) -> Array:
    """Interpolate one slice of an axial volume at world positions x + iy."""
    origin, step = volume.affine[:2, 3], volume.affine.diagonal()
    where = [(pixels.real - origin[0]) / step[0], (pixels.imag - origin[1]) / step[1]]
    return ndimage.map_coordinates(volume.array[..., index], where, np.float32, order=1, cval=outside)


def augmented_pixels(
    rng: Generator,
    centre: complex,
    size: int,
    pixel_mm: float,
    *,
    rotation_deg: float,
    elastic_mm: float,
    zoom: float,
) -> Array:
    """World positions x + iy of a square crop that is turned, zoomed, perhaps mirrored, and deformed."""
    x, y = np.ogrid[:size, :size]
    scale_x, scale_y = pixel_mm * zoom ** rng.uniform(-1, 1) * zoom ** rng.uniform(-0.35, 0.35, 2)
    mirror = -1 if zoom > 1 and rng.random() < 0.35 else 1
    flat = mirror * scale_x * (x - size / 2) + 1j * scale_y * (y - size / 2)
    # Ronneberger's elastic deformation: random shifts on a coarse grid, smoothly interpolated.
    basis = ndimage.zoom(np.eye(4), (size / 4, 1), order=3, mode="nearest")
    shifts = basis @ (rng.normal(size=(4, 4)) + 1j * rng.normal(size=(4, 4))) @ basis.T
    turn = np.exp(1j * np.radians(rng.uniform(-rotation_deg, rotation_deg)))
    return (centre + turn * flat + elastic_mm * shifts).astype(np.complex64)


def filled_in_plane(mask: Array) -> Array:
    """With whatever it encloses in each slice."""
    outside, _ = ndimage.label(np.pad(~mask, ((1, 1), (1, 1), (0, 0)), constant_values=True), IN_PLANE)
    return outside[1:-1, 1:-1] != outside[0, 0]
