"""Any supported label file to a mask."""

from pathlib import Path

import numpy as np

from thrombus.errors import InputError
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.read import read_file, reading
from thrombus.scan.resample import paste_mask


def load_label(path: str | Path, grid: Grid | None = None, value: str | None = None) -> Volume:
    """A binary mask, aligned to `grid` by world coordinates if one is given."""
    path = Path(path)
    with reading(path):
        volume, _ = read_file(path)
    mask = volume.array > 0
    values = np.unique(volume.array.T[mask.T])
    if len(values) > 1:
        raise InputError(f"{path}: it has {len(values)} classes. Save the thrombus alone, as 0 and 1.")
    if grid is None or (grid.shape == mask.shape and np.allclose(grid.affine, volume.affine, atol=1e-3)):
        return volume.with_array(mask)
    return Volume(paste_mask(volume.with_array(mask), grid).view(bool), grid.affine)
