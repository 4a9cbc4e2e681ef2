"""Axial slices as the network sees them, in training and inference alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample, shrink

THROMBUS, LUMEN = range(2)  # the channels of maps and labels
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[..., None], ((0, 0), (0, 0), (1, 1)))
WALL_MM = 2.5  # a thinner rim round the lumen is only the wall
LUMEN_HU = 110  # brighter than thrombus, and darker than any usable bolus
UNKNOWN = -1.0  # a label that the loss leaves out


@dataclass(frozen=True, slots=True)
class SliceStack:
    """Axial slices with square pixels. Only the parts that are asked for are ever resampled."""

    source: Volume
    grid: Grid

    @classmethod
    def of(cls, scan: Volume, *, pixel_mm: float, slice_mm: float) -> "SliceStack":
        """Thin slices are averaged, and the step is a whole multiple or fraction of the scan's own."""
        source = shrink(scan, (pixel_mm, pixel_mm, slice_mm))
        own_mm = float(source.grid.spacing_mm[2])
        step_mm = own_mm / max(1, round(own_mm / slice_mm))
        return cls(source, Grid.covering(source.grid.corners_mm, (pixel_mm, pixel_mm, step_mm)))

    def hu(self, region: tuple[slice, ...]) -> Array:
        return resample(self.source, self.grid.crop(region), outside=AIR_HU)


def to_channels(hu: Array, windows_hu: Sequence[Sequence[float]], grey_levels: int | None = None) -> Array:
    """One channel for each HU window, scaled to 0-1 and optionally quantised."""
    scaled = np.empty((len(windows_hu), *hu.shape), dtype=np.float32)
    for channel, (low, high) in zip(scaled, windows_hu, strict=True):
        np.subtract(hu, low, out=channel)
        channel /= high - low
    scaled.clip(0, 1, out=scaled)
    return np.rint(scaled * (grey_levels - 1)) / (grey_levels - 1) if grey_levels else scaled


def filled_in_plane(mask: Array) -> Array:
    """With whatever it encloses in each slice."""
    outside, _ = ndimage.label(np.pad(~mask, ((1, 1), (1, 1), (0, 0)), constant_values=True), IN_PLANE)
    return outside[1:-1, 1:-1] != outside[0, 0]
