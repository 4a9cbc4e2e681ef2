"""Finding the CT images among some files, from their headers."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from thrombus.errors import InputError, one_line
from thrombus.scan.dicom.files import File
from thrombus.scan.grid import Array

# Real headers break the standard in small ways, and these warnings quote their values.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom")

CT_IMAGE_CLASSES = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.2(\.[12])?")  # plain, enhanced, converted
LPS_SIGNS = np.array([-1.0, -1.0, 1.0])
PREAMBLE = bytes(128) + b"DICM"
BARE_STARTS = (b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")  # old exports have no preamble


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Frame:
    """One slice. An enhanced CT file holds many."""

    file: File
    dataset: pydicom.Dataset  # without its pixels
    pixels_at: int  # where in the file their element starts
    index: int
    position_mm: Array  # of the first pixel, RAS
    steps_mm: Array  # two RAS vectors: to the next column, and to the next row
    shape: tuple[int, int]  # columns, rows
    slope: float
    intercept: float
    acquisition: int
    order: tuple[str, int, int]  # of acquisition, for slices that share a position


def find_frames(files: Sequence[File]) -> tuple[list[Frame], set[str]]:
    """Every CT slice once, and what kinds of other DICOM file there were."""
    frames: dict[tuple[str, int], Frame] = {}
    others, stubs = set(), []
    for file in files:
        try:
            dataset, pixels_at = _header(file)
            if dataset is None:
                stubs += [file] if pixels_at < len(PREAMBLE) else []
            elif not _is_ct(dataset):
                others.add(str(dataset.get("Modality") or "other"))
            elif found := list(_frames_of(file, dataset, pixels_at)):
                for frame in found:
                    frames.setdefault((dataset.SOPInstanceUID, frame.index), frame)
            else:
                others.add("scout or unpositioned CT")
        except Exception as error:  # a damaged header can fail in any way
            raise _damaged(file, one_line(error)) from error
    patterns = {_pattern(frame.file) for frame in frames.values()} if stubs else set()
    for stub in stubs:  # too short to say what it is, but named as the slices beside it are
        if _pattern(stub) in patterns:
            raise _damaged(stub, "it is nearly empty")
    return list(frames.values()), others


def _damaged(file: File, cause: str) -> InputError:
    return InputError(f"{file}: it is truncated or corrupt ({cause}). Export the series again.")


def _pattern(file: File) -> tuple[str, str]:
    return str(file.parent), re.sub(r"[\d.]+|\b[0-9A-F]{8}\b", "#", file.name)


def _header(file: File) -> tuple[pydicom.Dataset | None, int]:
    """The header, or None if the file is not DICOM, and how far the file was read."""
    with file.open("rb") as stream:
        start = stream.read(len(PREAMBLE))
        bare = start.startswith(BARE_STARTS)
        if not (start[128:] == b"DICM" or bare or file.suffix.lower() == ".dcm"):
            return None, len(start)
        stream.seek(0)
        dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=bare)
        if bare:
            explicit = start[4:6].isalpha()
            dataset.file_meta.TransferSyntaxUID = (
                ExplicitVRLittleEndian if explicit else ImplicitVRLittleEndian
            )
        pixels_at = stream.tell()
        deflated = dataset.file_meta.TransferSyntaxUID == DeflatedExplicitVRLittleEndian
        if not (deflated or stream.read(1)) and _is_ct(dataset):
            raise EOFError("it has no pixels")
        return dataset, pixels_at


def _is_ct(dataset: pydicom.Dataset) -> bool:
    kind = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID", "")
    return bool(CT_IMAGE_CLASSES.fullmatch(kind))


def _frames_of(file: File, dataset: pydicom.Dataset, pixels_at: int) -> Iterator[Frame]:
    is_grey = _text(dataset, "PhotometricInterpretation").startswith("MONO")
    if "LOCALIZER" in _text(dataset, "ImageType") or not is_grey:
        return
    instance = int(_number([dataset], "InstanceNumber", default=0))
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    for index, own in enumerate(dataset.get("PerFrameFunctionalGroupsSequence") or [None]):
        # An enhanced file keeps in functional groups what a plain one keeps at the top level.
        groups = [
            item for group in (own, *shared) if group for tag in group if tag.VR == "SQ" for item in tag
        ]
        holders = [*groups, dataset]
        position, orientation, spacing = (
            _numbers(holders, keyword)
            for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
        )
        if not (position and orientation and spacing):
            continue  # a dose screen or the like
        acquisition = (
            dataset.get("AcquisitionNumber") if own is None else _first(holders, "FrameAcquisitionNumber")
        )
        yield Frame(
            file=file,
            dataset=dataset,
            pixels_at=pixels_at,
            index=index,
            position_mm=LPS_SIGNS * position,
            steps_mm=np.reshape(orientation, (2, 3)) * LPS_SIGNS * [[spacing[1]], [spacing[0]]],
            shape=(int(dataset.Columns), int(dataset.Rows)),
            slope=_number(holders, "RescaleSlope", default=1),
            intercept=_number(holders, "RescaleIntercept", default=0),
            acquisition=int(acquisition or 0),
            order=(_text(dataset, "AcquisitionTime"), instance, index),
        )


def _first(holders: list[pydicom.Dataset], keyword: str) -> Any:
    return next((value for holder in holders if (value := holder.get(keyword)) is not None), None)


def _number(holders: list[pydicom.Dataset], keyword: str, *, default: float) -> float:
    return next(iter(_numbers(holders, keyword)), float(default))


def _numbers(holders: list[pydicom.Dataset], keyword: str) -> list[float]:
    text = next((text for holder in holders if (text := _text(holder, keyword))), "")
    return [float(number) for number in text.split("\\")] if text else []


def _text(dataset: pydicom.Dataset, keyword: str) -> str:
    """An ASCII value as it is stored. Having pydicom convert each one would double the time taken."""
    value = getattr(dataset.get_item(pydicom.datadict.keyword_dict[keyword]), "value", None)
    if isinstance(value, bytes):
        return value.decode("latin-1").strip(" \0")
    return "\\".join(map(str, value)) if isinstance(value, pydicom.multival.MultiValue) else str(value or "")
