"""Skull stripping by thresholds and morphology, on a 2 mm overview of the scan."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thrombus.box import Box
from thrombus.errors import InconclusiveError
from thrombus.scan.grid import AIR_HU, Array, Grid, Scan, Volume
from thrombus.scan.resample import resample, shrink

OVERVIEW_MM = 2.0
BRAIN_HU = (-15, 85)  # CSF to enhanced cortex, with room for noise
BONE_HU = 150  # low, because the overview averages thin bone with its neighbours
NECK_VOXELS = 5  # eroding this far cuts the brain off from the neck and the orbits
MIN_CORE_ML = 150
MIN_BONY_SHARE = 0.5  # of the layer round the cavity; abdominal organs stay far below it
SKULL_VOXELS = 5  # the skull is rigid; the jaw, neck and head rest beyond it are not
MARGIN_VOXELS = 2  # arteries on the brain's surface lie against the bone

# The carotid siphons run below the brain, where no brain mask reaches. In atlas millimetres:
SKULL_BASE_CENTRE_MM = (0.0, 0.0, -32.0)
SKULL_BASE_RADII_MM = (36.0, 30.0, 32.0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Head:
    """The head in a scan, on a coarse grid along the world axes."""

    hu: Volume
    cavity: Array  # inside the skull
    scanned: Array  # inside the scan's field of view

    def near_cavity(self, voxels: int) -> Volume:
        return self.hu.with_array(ndimage.binary_dilation(self.cavity, iterations=voxels))


def find_head(scan: Scan) -> Head:
    """Find the cranial cavity: the largest body of soft tissue that bone encloses."""
    small = shrink(scan, OVERVIEW_MM)
    grid = Grid.covering(small.grid.corners_mm, OVERVIEW_MM)
    hu = resample(small, grid, outside=np.nan)
    scanned = ~np.isnan(hu)
    soft = (hu > BRAIN_HU[0]) & (hu < BRAIN_HU[1])
    cores, _ = ndimage.label(ndimage.binary_erosion(soft, iterations=NECK_VOXELS))
    volumes_ml = np.bincount(cores.ravel(order="K"))[1:] * grid.voxel_mm3 / 1000
    for label in np.argsort(-volumes_ml)[: np.count_nonzero(volumes_ml > MIN_CORE_ML)] + 1:
        core = cores == label
        corners_mm = grid.crop(Box.around(core).region).corners_mm
        region = grid.region_around(corners_mm, margin_voxels=3 * NECK_VOXELS)
        cavity = ndimage.binary_dilation(core[region], iterations=NECK_VOXELS + 3, mask=soft[region])
        cavity = _without_holes(cavity)
        lining = ndimage.binary_dilation(cavity, iterations=2) & ~cavity & scanned[region]
        if np.count_nonzero(hu[region][lining] > BONE_HU) > MIN_BONY_SHARE * np.count_nonzero(lining):
            overview = Volume(np.nan_to_num(hu[region], nan=AIR_HU), grid.crop(region).affine)
            return Head(hu=overview, cavity=cavity, scanned=scanned[region])
    raise InconclusiveError(f"{scan.source}: no brain inside a skull was found. Give a CT of the head.")


def _without_holes(cavity: Array) -> Array:
    """Take in enhanced vessels and calcifications."""
    closed = cavity | ndimage.binary_closing(cavity, iterations=2)
    outside, _ = ndimage.label(np.pad(~closed, 1, constant_values=True))
    return outside[1:-1, 1:-1, 1:-1] != outside[0, 0, 0]


def kept_by_strip(near_cavity: Volume, box: Grid, atlas_to_world: Array) -> Array:
    """Which voxels of an atlas-space box survive the strip: the brain, and the arteries below it."""
    axes = np.ogrid[tuple(slice(n) for n in box.shape)]
    reach = sum(
        ((origin + step * index - centre) / radius) ** 2
        for index, origin, step, centre, radius in zip(
            axes, box.affine[:3, 3], box.spacing_mm, SKULL_BASE_CENTRE_MM, SKULL_BASE_RADII_MM, strict=True
        )
    )
    return (resample(near_cavity, box.moved(atlas_to_world)) > 0.5) | (reach < 1)
