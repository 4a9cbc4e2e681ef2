"""Finding the CT images in a folder, from their headers."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom

from thrombus.errors import InputError, one_line
from thrombus.scan.grid import Array

CT_IMAGE_CLASSES = "1.2.840.10008.5.1.4.1.1.2"  # plain CT; enhanced and converted CT extend it
LPS_SIGNS = np.array([-1.0, -1.0, 1.0])


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Frame:
    """One slice. An enhanced CT file holds many."""

    path: Path
    dataset: pydicom.Dataset  # its pixels are still on disk
    index: int
    position_mm: Array  # of the first pixel, RAS
    steps_mm: Array  # two RAS vectors: to the next column, and to the next row
    shape: tuple[int, int]  # columns, rows
    slope: float
    intercept: float
    acquisition: int
    order: tuple[str, int, int]  # of acquisition, for slices that share a position


def find_frames(folder: Path, source: Path) -> list[Frame]:
    """Every CT slice under `folder`, once. Messages name `source`, which may be the zip it came from."""
    frames: dict[tuple[str, int], Frame] = {}
    other_modalities = set()
    for path in sorted(folder.rglob("*")):
        if not path.is_file() or path.name.startswith("."):
            continue
        try:
            if not is_dicom(path) and path.suffix.lower() != ".dcm":
                continue
            with warnings.catch_warnings(action="ignore"):  # real headers break the standard in small ways
                dataset = pydicom.dcmread(path, defer_size=4096)
                if not dataset.file_meta.MediaStorageSOPClassUID.startswith(CT_IMAGE_CLASSES):
                    other_modalities.add(str(dataset.get("Modality", "other")))
                    continue
                for frame in _frames_of(path, dataset):
                    frames.setdefault((dataset.SOPInstanceUID, frame.index), frame)
        except Exception as error:  # a damaged header can fail in any way
            raise InputError(
                f"{source / path.relative_to(folder)}: it is truncated or corrupt ({one_line(error)}). "
                "Export the series again."
            ) from error
    if not frames:
        found = f", only {', '.join(sorted(other_modalities))} files" if other_modalities else ""
        raise InputError(f"{source}: it holds no CT slices{found}. Give a CT series, or a NIfTI file.")
    if len({str(frame.dataset.get("PatientID", "")) for frame in frames.values()}) > 1:
        raise InputError(f"{source}: it holds scans of more than one patient. Give one patient's folder.")
    return list(frames.values())


def _frames_of(path: Path, dataset: pydicom.Dataset) -> Iterator[Frame]:
    if "PixelData" not in dataset:
        raise EOFError("it has no pixels")
    if "LOCALIZER" in dataset.get("ImageType", ()):
        return
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    for index, own in enumerate(dataset.get("PerFrameFunctionalGroupsSequence") or [None]):
        # An enhanced file keeps in functional groups what a plain one keeps at the top level.
        groups = [
            item for group in (own, *shared) if group for tag in group if tag.VR == "SQ" for item in tag
        ]
        holders = [*groups, dataset]
        position = _first(holders, "ImagePositionPatient")
        orientation = _first(holders, "ImageOrientationPatient")
        spacing = _first(holders, "PixelSpacing")
        if not (position and orientation and spacing):
            continue  # a dose screen or the like
        directions = np.reshape(np.array(orientation, dtype=float), (2, 3)) * LPS_SIGNS
        yield Frame(
            path=path,
            dataset=dataset,
            index=index,
            position_mm=np.array(position, dtype=float) * LPS_SIGNS,
            steps_mm=directions * np.array(spacing, dtype=float)[::-1, None],
            shape=(int(dataset.Columns), int(dataset.Rows)),
            slope=float(_first(holders, "RescaleSlope") or 1),
            intercept=float(_first(holders, "RescaleIntercept") or 0),
            acquisition=int(
                _first(holders, "FrameAcquisitionNumber") or dataset.get("AcquisitionNumber") or 0
            ),
            order=(str(dataset.get("AcquisitionTime") or ""), int(dataset.get("InstanceNumber") or 0), index),
        )


def _first(holders: list[pydicom.Dataset], keyword: str) -> Any:
    return next((value for holder in holders if (value := holder.get(keyword)) is not None), None)
