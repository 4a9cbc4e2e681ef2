"""NIfTI in and out."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from thrombus.errors import InputError
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.limits import require_usable_grid

MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def _open(path: Path, mode: str) -> Any:
    # ISA-L inflates about three times as fast as zlib, and that is most of the time a read takes.
    compressed = path.suffix.lower() == ".gz"
    return igzip.IGzipFile(path, mode, compresslevel=1, mtime=0) if compressed else path.open(mode)


def read_nifti(path: Path) -> tuple[Volume, Array | None]:
    """The volume, and its qform where that disagrees with the sform, which wins."""
    with _open(path, "rb") as stream:
        is_version_2 = nib.Nifti2Header.may_contain_header(stream.read(nib.Nifti2Header.sizeof_hdr))
        stream.seek(0)
        kind = nib.Nifti2Image if is_version_2 else nib.Nifti1Image
        image = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
        header = image.header
        if not header["sform_code"] and not header["qform_code"]:
            raise InputError(
                f"{path}: it has neither a qform nor a sform, so left and right are unknown. "
                "Convert it again from the DICOM, or give the DICOM folder."
            )
        to_mm = np.diag([MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)] * 3 + [1.0])
        affine = to_mm @ header.get_best_affine()
        shape = image.shape[:3] if all(n == 1 for n in image.shape[3:]) else image.shape
        require_usable_grid(path, Grid(shape, affine))
        array = np.asarray(image.dataobj).reshape(shape, order="F")
        stream.read(1)  # gzip verifies its checksum only at the end of the stream
    qform = to_mm @ header.get_qform() if header["qform_code"] else affine
    return Volume(array, affine), None if np.allclose(qform, affine, atol=1e-3) else qform


def write_nifti(path: Path, volume: Volume, *, qform: Array | None = None) -> None:
    image = nib.Nifti1Image(volume.array, volume.affine)
    image.header.set_xyzt_units("mm")
    image.header.set_sform(volume.affine, code="scanner")
    image.header.set_qform(volume.affine if qform is None else qform, code="scanner")
    with _open(path, "wb") as stream:
        nib.Nifti1Image(volume.array, None, image.header).to_stream(stream)
