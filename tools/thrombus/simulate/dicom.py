"""Writing simulated scans as DICOM, to try a reader or a deployment without patient data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from thrombus.scan.grid import AIR_HU, LPS_TO_RAS, Volume


def ct_slices(volume: Volume, **tags: Any) -> Iterator[Dataset]:
    """A CT image for each slice of a volume in HU. A sheared affine comes out as gantry tilt."""
    to_lps = LPS_TO_RAS @ volume.affine
    column_mm, row_mm, slice_mm = volume.grid.spacing_mm
    shared: dict[Any, Any] = {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "PatientID": "simulated",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "SeriesNumber": 1,
        "ImageOrientationPatient": np.r_[to_lps[:3, 0] / column_mm, to_lps[:3, 1] / row_mm].round(6).tolist(),
        "PixelSpacing": np.round([row_mm, column_mm], 6).tolist(),
        "SliceThickness": round(float(slice_mm), 4),
        "RescaleSlope": 1,
        "RescaleIntercept": AIR_HU,
    }
    for k in range(volume.array.shape[2]):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        position_mm = (to_lps @ (0, 0, k, 1))[:3].round(4).tolist()
        own: dict[Any, Any] = {**shared, "InstanceNumber": k + 1, "ImagePositionPatient": position_mm, **tags}
        image.update(own)
        stored = np.maximum(volume.array[..., k].T - AIR_HU, 0).astype(np.uint16, order="C")
        image.set_pixel_data(stored, "MONOCHROME2", bits_stored=16)
        yield image


def write_series(folder: Path, volume: Volume, **tags: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for image in ct_slices(volume, **tags):
        image.save_as(folder / f"{image.InstanceNumber:04d}.dcm", enforce_file_format=True)
    return folder
