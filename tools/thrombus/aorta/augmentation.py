"""Distorted crops of axial slices, for simulated and labelled cases alike."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.scan.grid import AIR_HU, Array, Volume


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
