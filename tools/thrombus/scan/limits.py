"""Checks that every format shares: size limits, and values as HU."""

import re
from pathlib import Path

import numpy as np

from thrombus.errors import InputError
from thrombus.scan.grid import AIR_HU, Array, Grid

MAX_VOXELS = 2_500_000_000
MAX_EXTENT_MM = 3000
MAX_UNPACKED_BYTES = 20_000_000_000
SHARP_KERNELS = re.compile(r"bone|edge|lung|\b[BHJ]r?[6-9]\d|\bFC(3[01]|8\d)|\bY[A-F]\b", re.IGNORECASE)
MIN_VOXEL_MM3 = 1e-6  # far below any clinical scanner, so the geometry is missing or not in millimetres


def require_usable_grid(path: Path, grid: Grid) -> None:
    """Refuse from the header alone, before any pixel is read."""
    if len(grid.shape) != 3 or min(grid.shape) < 2:
        raise InputError(f"{path}: its shape is {grid.shape}, not a single 3D volume. Give one CT volume.")
    if not np.isfinite(grid.affine).all() or grid.voxel_mm3 < MIN_VOXEL_MM3:
        raise InputError(f"{path}: its voxel size or orientation is invalid. Export the scan again.")
    voxels = np.prod(grid.shape, dtype=float)
    extent_mm = (grid.spacing_mm * grid.shape).max()
    if voxels > MAX_VOXELS or extent_mm > MAX_EXTENT_MM:
        raise InputError(
            f"{path}: {voxels:,.0f} voxels spanning {extent_mm:,.0f} mm is past the limit of "
            f"{MAX_VOXELS:,} voxels and {MAX_EXTENT_MM} mm. Check its voxel size, or crop it."
        )


def as_hu(values: Array, out: Array | None = None) -> Array:
    """Whole HU as int16, with NaN and the padding outside the field of view turned into air."""
    if values.dtype.kind != "i" or values.dtype.itemsize < 2:
        values = np.rint(np.nan_to_num(values.astype(np.float32), copy=False, nan=AIR_HU))
    hu = np.empty_like(values, dtype=np.int16) if out is None else out
    return np.clip(values, AIR_HU, np.iinfo(np.int16).max, out=hu, casting="unsafe")
