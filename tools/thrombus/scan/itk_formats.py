"""NRRD and MetaImage."""

from itertools import count, takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from nibabel.affines import from_matvec

from thrombus.errors import InputError
from thrombus.scan.grid import LPS_TO_RAS, Grid, Volume
from thrombus.scan.limits import require_usable_grid
from thrombus.scan.worker import isolated

ANATOMICAL_NRRD_SPACES = ("left-", "right-")


def read_itk(path: Path) -> Volume:
    return isolated(_read, path, False)[0]


def read_segments(path: Path) -> dict[tuple[str, str], Volume]:
    """A mask for each number and name in one of 3D Slicer's .seg.nrrd files, whose segments may overlap."""
    volume, tags = isolated(_read, path, True)
    layers = volume.array if volume.array.ndim == 4 else volume.array[None]
    masks = {}
    for i in takewhile(lambda i: f"Segment{i}_ID" in tags, count()):
        layer, value = int(tags.get(f"Segment{i}_Layer", i)), tags.get(f"Segment{i}_LabelValue", "1")
        masks[value, tags.get(f"Segment{i}_Name", "")] = volume.with_array(layers[layer] == int(value))
    return masks or {("1", ""): volume.with_array(layers[0] > 0)}


def _read(path: Path, layered: bool) -> tuple[Volume, dict[str, str]]:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    if reader.GetDimension() != 3 or (reader.GetNumberOfComponents() != 1 and not layered):
        raise InputError(f"{path}: it is not a single 3D volume. Give one CT volume.")
    tags = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    if is_nrrd and not tags.get("NRRD_space", "").startswith(ANATOMICAL_NRRD_SPACES):
        raise InputError(
            f"{path}: it names no anatomical space, so left and right are unknown. "
            "Convert it again from the DICOM."
        )
    axes = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
    affine = LPS_TO_RAS @ from_matvec(axes, reader.GetOrigin())
    require_usable_grid(path, Grid(reader.GetSize(), affine))
    return Volume(sitk.GetArrayFromImage(reader.Execute()).T, affine), tags
