"""Any supported label file to a mask."""

import re
from pathlib import Path

import numpy as np

from thrombus.errors import InputError
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.itk_formats import read_segments
from thrombus.scan.read import ITK_SUFFIXES, NIFTI_SUFFIXES, read_file, reading
from thrombus.scan.resample import paste_mask

THROMBUS_NAMES = re.compile(r"thromb|clot|\bilt\b", re.IGNORECASE)
MAX_CLASSES = 50  # more values than this are a soft mask, or an image
MIN_SHARE_ON_GRID = 0.5


def load_label(path: str | Path, grid: Grid | None = None, value: str | None = None) -> Volume:
    """A binary mask, aligned to `grid` by world coordinates if one is given.

    Of several classes, `value` gives the thrombus's number or name, unless one is named so itself.
    """
    path = Path(path)
    with reading(path):
        mask = _choose(path, _classes(path), value)
    return onto_scan_grid(mask, grid, path) if grid else mask


def onto_scan_grid(mask: Volume, grid: Grid, path: Path) -> Volume:
    if grid.matches(mask.grid):
        return mask
    pasted = paste_mask(mask, grid)
    own_voxels = np.count_nonzero(mask.array) * mask.grid.voxel_mm3 / grid.voxel_mm3
    if np.count_nonzero(pasted) < MIN_SHARE_ON_GRID * own_voxels - 1:
        raise InputError(f"{path}: most of it lies outside its scan. Check that it was drawn on this scan.")
    return Volume(pasted.view(bool), grid.affine)


def _classes(path: Path) -> dict[tuple[str, str], Volume]:
    """A mask for each class's number and name. An empty file has one class, which is empty."""
    name = path.name.lower()
    if name.endswith(".seg.nrrd"):
        return read_segments(path)
    if not name.endswith(NIFTI_SUFFIXES + ITK_SUFFIXES):
        from thrombus.scan.dicom.segmentation import read_seg

        return read_seg(path)
    volume, _ = read_file(path)
    values = _values(volume.array)
    if volume.array.dtype.kind == "f" and len(values) > 1 and values[-1] <= 1:
        return {("1", ""): volume.with_array(volume.array >= 0.5)}
    if len(values) > MAX_CLASSES:
        raise InputError(
            f"{path}: it has {len(values)} values, so it is not a label. Give a mask of 0 and 1."
        )
    return {(f"{value:g}", ""): volume.with_array(volume.array == value) for value in values.tolist() or [1]}


def _values(array: Array) -> Array:
    flat = array.ravel(order="K")
    return np.unique(flat[flat > 0])


def _choose(path: Path, classes: dict[tuple[str, str], Volume], value: str | None) -> Volume:
    if value is not None:
        wanted = re.sub(r"[.,]0+$", "", value).casefold()
        fitting = [key for key in classes if wanted in (key[0], key[1].casefold())]
        if not fitting and wanted.isdigit() and not any(name for _, name in classes):
            other = next(iter(classes.values()))  # a case of a multi-class set that has no thrombus
            return other.with_array(np.zeros_like(other.array))
    else:
        fitting = [key for key in classes if len(classes) == 1 or THROMBUS_NAMES.search(key[1])]
    if len(fitting) != 1:
        listing = ", ".join(" ".join(key).strip() for key in classes)
        raise InputError(
            f"{path}: it has {len(classes)} classes ({listing}). Name the thrombus as the label value."
        )
    return classes[fitting[0]]
