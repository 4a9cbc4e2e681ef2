"""Placing slices by their own positions. The tilt and spacing tags are often wrong, and are never read."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec

from thrombus.errors import InputError
from thrombus.scan.dicom.headers import Frame
from thrombus.scan.dicom.stacks import normal_of
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample

ON_GRID_MM = 0.16  # positions rounded to 0.1 mm stay within this of a regular grid
GAP_RATIO = 1.6  # one missing slice doubles a step
MIN_STEPS_OF_NEW_SPACING = 3  # fewer wide steps than this are a gap, not a change of protocol


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    grid: Grid  # regular, with axes at right angles
    origins: Array  # where each slice's first pixel lies, as an index into the grid
    regular: bool  # the slices already are that grid's
    widest_step_mm: float


def lay_out(frames: list[Frame], source: Path) -> Layout:
    if len(frames) < 2:
        raise InputError(f"{source}: it holds a single slice. Give the folder of the whole series.")
    first = frames[0]
    pixel_mm = np.linalg.norm(first.steps_mm, axis=1)
    left, _, right = np.linalg.svd(np.column_stack([*(first.steps_mm / pixel_mm[:, None]), normal_of(first)]))
    axes = left @ right  # the nearest true rotation, since direction cosines are rounded
    offsets_mm = (np.array([frame.position_mm for frame in frames]) - first.position_mm) @ axes
    steps_mm = np.diff(offsets_mm[:, 2])
    _refuse_gaps(steps_mm, frames, source)
    evenly_mm = np.outer(np.arange(len(frames)), (0, 0, steps_mm.mean()))
    regular = bool(np.abs(offsets_mm - evenly_mm).max() < ON_GRID_MM)
    length_mm = offsets_mm[-1, 2]
    slices = len(frames) if regular else round(length_mm / np.quantile(steps_mm, 0.25)) + 1
    spacing_mm = np.array([*pixel_mm, length_mm / (slices - 1)])
    origins = (evenly_mm if regular else offsets_mm) / spacing_mm
    low, high = np.floor(origins.min(axis=0) + 1e-3), np.ceil(origins.max(axis=0) - 1e-3)
    shape = (*(int(n) for n in first.shape + (high - low)[:2]), slices)
    affine = from_matvec(axes * spacing_mm, first.position_mm + axes @ (low * spacing_mm))
    widest_mm = steps_mm.mean() if regular else steps_mm.max()
    return Layout(
        grid=Grid(shape, affine), origins=origins - low, regular=regular, widest_step_mm=float(widest_mm)
    )


def _refuse_gaps(steps_mm: Array, frames: list[Frame], source: Path) -> None:
    changes = np.flatnonzero(np.abs(np.log(steps_mm[1:] / steps_mm[:-1])) > np.log(GAP_RATIO)) + 1
    runs = np.split(np.arange(len(steps_mm)), changes)
    for run in runs:
        beside = [steps_mm[i] for i in (run[0] - 1, run[-1] + 1) if 0 <= i < len(steps_mm)]
        if beside and len(run) < MIN_STEPS_OF_NEW_SPACING and steps_mm[run].min() > GAP_RATIO * max(beside):
            before, after = frames[run[0]].file.name, frames[run[0] + 1].file.name
            raise InputError(
                f"{source}: slices are missing between {before} and {after}, which are "
                f"{steps_mm[run[0]]:.1f} mm apart where their neighbours are {max(beside):.1f}. "
                "Export the whole series again."
            )


def onto_grid(hu: Array, layout: Layout) -> Array:
    """Resample tilted or uneven slices, each from where it truly lies."""
    plane = Grid((*layout.grid.shape[:2], 1), np.eye(4))

    @lru_cache(maxsize=2)
    def shifted(index: int) -> Array:
        placed = Volume(hu[..., index : index + 1], from_matvec(np.eye(3), (*layout.origins[index, :2], 0)))
        return resample(placed, plane, outside=AIR_HU)[..., 0]

    result = np.empty(layout.grid.shape, dtype=np.int16, order="F")
    places = np.interp(np.arange(result.shape[2]), layout.origins[:, 2], np.arange(hu.shape[2]))
    for k, place in enumerate(places):
        below = min(int(place), hu.shape[2] - 2)
        share = np.float32(place - below)
        result[..., k] = np.rint((1 - share) * shifted(below) + share * shifted(below + 1))
    return result
