"""Decoding slices to HU."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.pixels import pixel_array
from pydicom.uid import RLELossless

from thrombus.errors import InputError, one_line
from thrombus.scan.dicom.headers import Frame
from thrombus.scan.grid import Array
from thrombus.scan.limits import as_hu


def decode(frames: list[Frame]) -> Array:
    """int16 HU, shaped (columns, rows, slices)."""
    hu = np.empty((*frames[0].shape, len(frames)), dtype=np.int16, order="F")
    by_file: dict[Path, dict[int, Frame]] = defaultdict(dict)
    for place, frame in enumerate(frames):
        by_file[frame.path][place] = frame

    def fill(path: Path) -> None:
        try:
            images = _rescaled(list(by_file[path].values()))
            for place, image in zip(by_file[path], images, strict=True):
                hu[..., place] = as_hu(image).T
        except Exception as error:  # damaged pixels can fail in any way
            raise InputError(
                f"{path}: its pixels cannot be decoded ({one_line(error)}). "
                "Export the series again, uncompressed."
            ) from error

    with ThreadPoolExecutor(sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()) as pool:
        list(pool.map(fill, by_file))
    return hu


def _rescaled(frames: list[Frame]) -> list[Array]:
    """The images of some frames of one file."""
    dataset, (columns, rows) = frames[0].dataset, frames[0].shape
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.is_compressed and syntax != RLELossless:
        # GDCM decodes every JPEG flavour without a GPL plug-in, but applies one rescale to a whole file.
        if len({(frame.slope, frame.intercept) for frame in frames}) > 1:
            raise ValueError("its compressed frames are scaled differently")
        image = sitk.ReadImage(frames[0].path, imageIO="GDCMImageIO")
        rescaled = sitk.GetArrayFromImage(image).reshape(-1, rows, columns)
        return [rescaled[frame.index] for frame in frames]
    stored = pixel_array(dataset).reshape(-1, rows, columns)
    del dataset.PixelData  # or every file would stay in memory beside the volume
    return [_apply_rescale(stored[frame.index], frame) for frame in frames]


def _apply_rescale(stored: Array, frame: Frame) -> Array:
    if frame.slope == 1 and frame.intercept.is_integer():  # nearly always, and much quicker
        return np.add(stored, int(frame.intercept), dtype=np.int32)
    return stored * np.float32(frame.slope) + np.float32(frame.intercept)
