"""Cutting a box out of the native scans: the one place where the network's input is made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from thrombus.box import Box
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample
from thrombus.stroke.skull import kept_by_strip

SIZE_MULTIPLE = 16  # the U-Net halves a box four times


@dataclass(frozen=True, slots=True, kw_only=True)
class AlignedScans:
    """Native scans, NCCT first, each with the matrix that leads to it from atlas space."""

    scans: Sequence[Volume]
    from_atlas: Sequence[Array]
    near_cavity: Volume  # in the NCCT's world

    def to_atlas(self, ncct_mm: Array) -> Array:
        return apply_affine(np.linalg.inv(self.from_atlas[0]), ncct_mm)

    def to_ncct(self, atlas_mm: Array) -> Array:
        return apply_affine(self.from_atlas[0], atlas_mm)

    def covers(self, atlas_mm: Array) -> bool:
        """Whether every scan holds all of these points."""
        pairs = zip(self.scans, self.from_atlas, strict=True)
        return all(scan.grid.contains(apply_affine(matrix, atlas_mm)).all() for scan, matrix in pairs)

    def sample_hu(self, grid: Grid) -> list[Array]:
        """Each scan interpolated once onto an atlas-space grid."""
        pairs = zip(self.scans, self.from_atlas, strict=True)
        return [resample(scan, grid.moved(matrix), outside=AIR_HU) for scan, matrix in pairs]

    def network_input(self, grid: Grid, windows_hu: Sequence[Sequence[float]]) -> Array:
        """Skull-stripped, clipped and scaled to 0-1; zero outside a scan, and for a missing CTA."""
        kept = kept_by_strip(self.near_cavity, grid, self.from_atlas[0])
        image = np.zeros((len(windows_hu), *grid.shape[::-1]), dtype=np.float32).transpose(0, 3, 2, 1)
        for channel, hu, (low, high) in zip(image, self.sample_hu(grid), windows_hu, strict=False):
            channel[:] = np.clip((hu - low) / (high - low), 0, 1) * kept
        return image


@dataclass(frozen=True, slots=True, kw_only=True)
class BoxCutter:
    """Boxes on an atlas-space lattice whose voxel (0, 0, 0) lies at `origin_mm`."""

    scans: AlignedScans
    origin_mm: Array
    voxel_mm: float
    windows_hu: Sequence[Sequence[float]]
    zero_padding: bool  # as in the paper; otherwise the scans themselves fill the padding

    def grid(self, box: Box) -> Grid:
        return Grid((1, 1, 1), from_matvec(self.voxel_mm * np.eye(3), self.origin_mm)).crop(box.region)

    def padded_input(self, box: Box) -> tuple[Box, Array]:
        """The box padded to a size that the network accepts, and the input for it."""
        padded = box.padded_to(SIZE_MULTIPLE)
        if not self.zero_padding:
            return padded, self.scans.network_input(self.grid(padded), self.windows_hu)
        image = np.zeros((len(self.windows_hu), *padded.shape), dtype=np.float32)
        image[:, *box.within(padded)] = self.scans.network_input(self.grid(box), self.windows_hu)
        return padded, image
