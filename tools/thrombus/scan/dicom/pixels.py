"""Decoding slices to HU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, RLELossless

from thrombus.errors import InputError, one_line
from thrombus.scan.dicom.headers import Frame
from thrombus.scan.grid import Array
from thrombus.scan.limits import as_hu
from thrombus.scan.worker import isolated

ELEMENT_HEADER_BYTES = {ImplicitVRLittleEndian: 8, ExplicitVRLittleEndian: 12}
MAX_DECODERS = 8


def decode(frames: Sequence[Frame]) -> Array:
    """int16 HU, shaped (columns, rows, slices)."""
    hu = np.empty((*frames[0].shape, len(frames)), dtype=np.int16, order="F")
    by_file: dict[int, dict[int, Frame]] = defaultdict(dict)
    for place, frame in enumerate(frames):
        by_file[id(frame.dataset)][place] = frame

    def fill(placed: dict[int, Frame]) -> None:
        try:
            for place, image in zip(placed, _rescaled(list(placed.values())), strict=True):
                as_hu(image, out=hu[..., place].T)
        except Exception as error:  # damaged pixels can fail in any way
            raise InputError(
                f"{next(iter(placed.values())).file}: its pixels cannot be decoded ({one_line(error)}). "
                "Export the series again, uncompressed."
            ) from error

    with ThreadPoolExecutor(min(sitk.ProcessObject.GetGlobalDefaultNumberOfThreads(), MAX_DECODERS)) as pool:
        list(pool.map(fill, by_file.values()))
    return hu


def _rescaled(frames: list[Frame]) -> Iterator[Array]:
    """The images of some frames of one file."""
    first, content = frames[0], frames[0].file.read_bytes()
    header, syntax = first.dataset, first.dataset.file_meta.TransferSyntaxUID
    shape = (int(header.get("NumberOfFrames") or 1), *first.shape[::-1])
    if syntax in ELEMENT_HEADER_BYTES and header.BitsAllocated == 16:  # nearly always, and much quicker
        kind = "<i2" if header.PixelRepresentation else "<u2"
        start = first.pixels_at + ELEMENT_HEADER_BYTES[syntax]
        if len(content) < start + 2 * np.prod(shape):
            raise EOFError("the file is truncated")
        stored = np.frombuffer(content, kind, np.prod(shape), start)
        if unused_bits := 16 - header.BitsStored:
            stored = stored << unused_bits >> unused_bits
    else:
        dataset = pydicom.dcmread(BytesIO(content), force=True)
        if "PixelData" not in dataset:
            raise EOFError("the file is truncated")
        is_jpeg = syntax.is_compressed and syntax != RLELossless
        stored = isolated(_with_gdcm, dataset) if is_jpeg else dataset.pixel_array
    return (_apply_rescale(stored.reshape(shape)[frame.index], frame) for frame in frames)


def _with_gdcm(dataset: pydicom.Dataset) -> Array:
    """Stored values. GDCM decodes every JPEG flavour without a GPL plug-in, but reads only files.

    Its file holds nothing but the pixels: no patient, and no rescale for it to apply to all frames alike.
    """
    bare = dataset.group_dataset(0x0028)
    for keyword in ("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"):
        bare.pop(keyword, None)
    bare.add(dataset["PixelData"])
    bare.PhotometricInterpretation = "MONOCHROME2"  # or ITK would invert the values
    bare.SOPClassUID = pydicom.uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = "1.2"
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with TemporaryDirectory() as folder:
        bare.save_as(path := Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))


def _apply_rescale(stored: Array, frame: Frame) -> Array:
    if frame.slope == 1 and frame.intercept.is_integer():
        return np.add(stored, int(frame.intercept), dtype=np.int32)
    return stored * np.float32(frame.slope) + np.float32(frame.intercept)
