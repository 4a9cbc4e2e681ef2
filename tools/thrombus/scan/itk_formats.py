"""NRRD and MetaImage."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from nibabel.affines import from_matvec

from thrombus.errors import InputError
from thrombus.scan.grid import LPS_TO_RAS, Grid, Volume
from thrombus.scan.limits import require_usable_grid

ANATOMICAL_NRRD_SPACES = ("left-", "right-")


def read_itk(path: Path) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1:
        raise InputError(f"{path}: it is not a single 3D volume. Give one CT volume.")
    space = reader.GetMetaData("NRRD_space") if reader.HasMetaDataKey("NRRD_space") else ""
    if path.suffix.lower() in (".nrrd", ".nhdr") and not space.startswith(ANATOMICAL_NRRD_SPACES):
        raise InputError(
            f"{path}: it names no anatomical space, so left and right are unknown. "
            "Convert it again from the DICOM."
        )
    axes = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
    affine = LPS_TO_RAS @ from_matvec(axes, reader.GetOrigin())
    require_usable_grid(path, Grid(reader.GetSize(), affine))
    return Volume(sitk.GetArrayFromImage(reader.Execute()).T, affine)
