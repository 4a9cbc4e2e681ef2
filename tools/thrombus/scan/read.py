"""Any supported path to a scan in HU."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from isal.igzip_lib import IsalError
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from thrombus.errors import InputError, one_line
from thrombus.scan.grid import Array, Scan, Volume
from thrombus.scan.itk_formats import read_itk
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import read_nifti

if TYPE_CHECKING:
    from thrombus.scan.dicom.choice import Role

NIFTI_SUFFIXES = (".nii", ".nii.gz")
ITK_SUFFIXES = (".nrrd", ".nhdr", ".mha", ".mhd")
FAT_OR_AIR_HU = -50  # every CT of a body has something darker, unless its values were shifted or scaled
CLIPPED_BELOW_HU = 500  # bone reaches well above this

_DAMAGE: tuple[Any, ...] = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    IsalError,
    BadZipFile,
    HeaderDataError,
    WrapStructError,
)


def scan_name(path: str | Path) -> str:
    """A file's name without its format's suffix, or a folder's name."""
    name = Path(path).absolute().name
    suffixes = (*NIFTI_SUFFIXES, *ITK_SUFFIXES, ".zip", ".dcm")
    return next((name[: -len(suffix)] for suffix in suffixes if name.lower().endswith(suffix)), name)


def load_scan(path: str | Path, series: str | None = None, role: "Role" = "scan") -> Scan:
    """Read a DICOM folder or zip, or a NIfTI, NRRD or MetaImage file.

    Of several DICOM volumes, `series` picks one, or else the one that clearly fits the `role` is taken.
    """
    return load_scans(path, {role: series})[0]


def load_scans(path: str | Path, wanted: Mapping["Role", str | None]) -> list[Scan]:
    path = Path(path)
    with reading(path):
        if is_dicom_source(path):
            from thrombus.scan.dicom.read import read_dicom  # pydicom is needed for nothing else

            return [checked_as_hu(scan) for scan in read_dicom(path, wanted)]
        volume, qform = read_file(path)
    in_place = volume.array.dtype == np.int16 and volume.array.flags.writeable  # as nearly every CT is
    hu = as_hu(volume.array, out=volume.array if in_place else None)
    scan = checked_as_hu(Scan(hu, volume.affine, source=str(path), qform=qform))
    return [scan for _ in wanted]


def is_dicom_source(path: Path) -> bool:
    """Anything without the suffix of another format, since DICOM files often have none."""
    return path.is_dir() or not path.name.lower().endswith(NIFTI_SUFFIXES + ITK_SUFFIXES)


def checked_as_hu(scan: Scan) -> Scan:
    sparse = scan.array[::3, ::3]
    low, high = int(sparse.min()), int(sparse.max())
    if low > FAT_OR_AIR_HU:
        raise InputError(
            f"{scan.source}: its values run from {low} to {high}, so they are not HU. "
            "Give the CT as the scanner wrote it, before any windowing or normalisation."
        )
    if high < CLIPPED_BELOW_HU:
        return replace(scan, warnings=(*scan.warnings, f"The scan seems to be clipped at {high} HU."))
    return scan


def read_file(path: Path) -> tuple[Volume, Array | None]:
    return read_nifti(path) if path.name.lower().endswith(NIFTI_SUFFIXES) else (read_itk(path), None)


def require_exists(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    require_exists(path)
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"{path}: it cannot be read, and may be truncated or corrupt ({one_line(error)}). "
            "Copy or export it again."
        ) from error
