"""Random fields that both simulators draw on."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.scan.grid import Array

TILE_VOXELS = 96


@cache
def _tile(sigma_voxels: float) -> Array:
    white = np.random.default_rng(0).standard_normal((TILE_VOXELS,) * 3, dtype=np.float32)
    smooth = ndimage.gaussian_filter(white, sigma_voxels, mode="wrap")
    return np.ascontiguousarray(smooth.T / smooth.std())  # transposed, to give fields in the order of scans


def smooth_field(region: tuple[slice, ...], sigma_voxels: float, offset: Array) -> Array:
    """Smooth noise of unit variance. One `offset` gives one field, whichever region of it is asked for."""
    field = _tile(sigma_voxels)
    for axis, (part, shift) in enumerate(zip(region, offset, strict=True)):
        field = field.take(np.arange(part.start, part.stop) + shift, axis=2 - axis, mode="wrap")
    return field.T


def wiggle(rng: Generator, along_mm: Array, wavelength_mm: tuple[float, float], channels: int = 1) -> Array:
    """Smooth random curves of about unit variance, shaped (len(along_mm), channels)."""
    frequency = 2 * np.pi / rng.uniform(*wavelength_mm, (channels, 3))
    phase = rng.uniform(0, 2 * np.pi, (channels, 3))
    return np.sin(along_mm[:, None, None] * frequency + phase).sum(axis=-1) / 1.22


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scanner_noise(rng: Generator, shape: tuple[int, ...], grain_voxels: float) -> Array:
    """Noise of unit variance, correlated within each slice as a reconstruction kernel leaves it."""
    white = rng.standard_normal(shape[::-1], dtype=np.float32).T
    noise = ndimage.gaussian_filter(white, grain_voxels, axes=(0, 1), truncate=2.5, output=white)
    noise /= noise[..., :4].std()
    return noise
