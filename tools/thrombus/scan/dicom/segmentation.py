"""Reading a DICOM SEG as labels."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from nibabel.affines import from_matvec

from thrombus.errors import InputError
from thrombus.scan.dicom.headers import LPS_SIGNS
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.limits import require_usable_grid

OFF_LATTICE_SLICES = 0.1


def read_seg(path: Path) -> dict[tuple[str, str], Volume]:
    """A mask for each segment's number and name, on the regular grid that its frames lie on."""
    dataset = pydicom.dcmread(path, force=True)
    if dataset.get("Modality") != "SEG":
        raise InputError(f"{path}: it is not a label. Give a NIfTI, NRRD, MetaImage or DICOM SEG file.")

    def per_frame(sequence: str) -> list[Any]:
        shared = dataset.SharedFunctionalGroupsSequence[0]
        return [
            (own.get(sequence) or shared.get(sequence) or [None])[0]
            for own in dataset.PerFrameFunctionalGroupsSequence
        ]

    measures = per_frame("PixelMeasuresSequence")[0]
    orientation = per_frame("PlaneOrientationSequence")[0].ImageOrientationPatient
    positions = [item.ImagePositionPatient for item in per_frame("PlanePositionSequence")]
    row, column = np.array(orientation, float).reshape(2, 3) * LPS_SIGNS
    positions_mm = np.array(positions, float) * LPS_SIGNS
    normal = np.cross(row, column)
    heights_mm = positions_mm @ normal
    gaps_mm = np.diff(np.unique(heights_mm.round(2)))
    stated_mm = abs(float(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 1))
    # Empty frames are usually left out, so the nearest two may be several slices apart.
    step_mm = gaps_mm.min() / max(1, np.floor(gaps_mm.min() / stated_mm + 0.1)) if len(gaps_mm) else stated_mm
    lowest, highest = positions_mm[heights_mm.argmin()], positions_mm[heights_mm.argmax()]
    steps = round(np.ptp(heights_mm) / step_mm)
    along = (highest - lowest) / steps if steps else normal * step_mm  # slants with a tilted gantry
    levels = (heights_mm - heights_mm.min()) / (along @ normal)
    if np.abs(levels - levels.round()).max() > OFF_LATTICE_SLICES:
        raise InputError(f"{path}: its frames are unevenly spaced. Save the label as NIfTI or NRRD.")
    row_mm, column_mm = map(float, measures.PixelSpacing)
    affine = from_matvec(np.column_stack([row * column_mm, column * row_mm, along]), lowest - along)
    grid = Grid((dataset.Columns, dataset.Rows, steps + 3), affine)
    require_usable_grid(path, grid)
    frames = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    owners = per_frame("SegmentIdentificationSequence")
    masks = {}
    for segment in dataset.SegmentSequence:
        number, mask = segment.SegmentNumber, np.zeros(grid.shape, dtype=bool, order="F")
        for frame, owner, level in zip(frames, owners, levels.round().astype(int), strict=True):
            if owner is None:  # a label map
                mask[..., level + 1] = number == frame.T
            elif owner.ReferencedSegmentNumber == number:
                mask[..., level + 1] = dataset.get("MaximumFractionalValue", 0) / 2 < frame.T
        if number:
            masks[str(number), str(segment.SegmentLabel)] = Volume(mask, affine)
    return masks
