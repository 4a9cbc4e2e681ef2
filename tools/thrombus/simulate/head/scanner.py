"""What a scanner makes of a simulated head: blur, slices, streaks and noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.scan.geometry import pose
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import block_mean
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.tubes import CTA, NCCT
from thrombus.simulate.texture import log_uniform, scanner_noise

FINE_MM = 0.65  # anatomy is composed about this finely, or as the pixels are, then averaged into slices


@dataclass(frozen=True, slots=True, kw_only=True)
class Protocol:
    phase: int
    atlas_to_world: Array  # how the head lies
    pixel_mm: float
    slice_mm: float
    blur_mm: float
    noise_hu: float
    grain_mm: float
    streak_hu: float

    @classmethod
    def random(cls, rng: Generator, phase: int, atlas_to_world: Array) -> Self:
        noise_hu: float
        if phase == NCCT:
            slice_mm = rng.choice([rng.uniform(0.5, 1.25), rng.uniform(1.25, 3), 5.0], p=[0.63, 0.3, 0.07])
            noise_hu = log_uniform(rng, 2, 8.5) / slice_mm**0.35
        else:
            slice_mm = rng.choice([rng.uniform(0.5, 1), rng.uniform(1, 2)], p=[0.8, 0.2])
            noise_hu = log_uniform(rng, 4, 22)
        return cls(
            phase=phase,
            atlas_to_world=atlas_to_world,
            pixel_mm=rng.uniform(0.4, 0.65),
            slice_mm=float(slice_mm),
            blur_mm=rng.uniform(0.2, 0.65),
            noise_hu=noise_hu,
            grain_mm=rng.uniform(0.1, 0.6),
            streak_hu=rng.uniform(0, 7) if rng.random() < 0.4 else 0.0,
        )

    def grid_over(self, atlas_points_mm: Array) -> Grid:
        world_mm = Grid((1, 1, 1), self.atlas_to_world).to_world(atlas_points_mm)
        return Grid.covering(world_mm, (self.pixel_mm, self.pixel_mm, self.slice_mm))


def random_protocols(rng: Generator, tilt_share: float = 1) -> tuple[Protocol, Protocol]:
    """An NCCT and a CTA of one head, which moves between them."""
    size = rng.uniform(0.86, 0.98) * rng.uniform(0.96, 1.04, 3)
    lying = pose(tilt_share * rng.normal(0, (10, 4, 5)), rng.normal(0, 15, 3), size)
    moved = pose(tilt_share * rng.normal(0, 2.5, 3), rng.normal(0, 3, 3)) @ lying
    return Protocol.random(rng, NCCT, lying), Protocol.random(rng, CTA, moved)


def acquire(rng: Generator, patient: HeadPatient, protocol: Protocol, grid: Grid) -> tuple[Volume, Volume]:
    """The image on a world grid, and the clot's true extent on the fine grid that it was composed on."""
    factors = np.array([1, 1, np.ceil(protocol.slice_mm / max(FINE_MM, protocol.pixel_mm) - 0.01)])
    fine = grid.rescaled(1 / factors)
    sharp, clot = patient.render(fine.moved(np.linalg.inv(protocol.atlas_to_world)), protocol.phase)
    hu = block_mean(Volume(sharp, fine.affine), factors).array
    ndimage.gaussian_filter(hu, protocol.blur_mm / grid.spacing_mm, truncate=2.5, output=hu)
    noise = scanner_noise(rng, grid.shape, protocol.grain_mm / protocol.pixel_mm)
    noise *= protocol.noise_hu
    hu += noise
    if protocol.streak_hu:
        _add_streaks(rng, hu, grid, protocol)
    return Volume(hu, grid.affine), Volume(clot, fine.affine)


def _add_streaks(rng: Generator, hu: Array, grid: Grid, protocol: Protocol) -> None:
    """Straight bands, which dense bone casts across the slices at the skull base."""
    x_mm, y_mm = np.ix_(*(np.arange(n) * protocol.pixel_mm for n in grid.shape[:2]))
    base_mm = (protocol.atlas_to_world @ (0, 0, -35, 1))[2]
    heights_mm = grid.affine[2, 3] + np.arange(grid.shape[2]) * protocol.slice_mm
    for k in np.flatnonzero(np.abs(heights_mm - base_mm) < 25):
        angle, strength = rng.uniform(0, np.pi), 1 - abs(heights_mm[k] - base_mm) / 25
        bands = ndimage.gaussian_filter1d(rng.normal(0, 2.7, 256), 2, mode="wrap")
        across = (2 * (x_mm * np.cos(angle) + y_mm * np.sin(angle))).astype(int)
        hu[..., k] += protocol.streak_hu * strength * bands.take(across, mode="wrap")
