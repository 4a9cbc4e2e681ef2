"""The mask as a DICOM SEG."""

from collections.abc import Sequence
from textwrap import shorten

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from thrombus import __version__
from thrombus.report.dicom.source import PRODUCT, artery, new_series, provenance
from thrombus.report.result import Result
from thrombus.scan.grid import LPS_TO_RAS, Volume

LONG_STRING = 64  # characters


def segmentation(result: Result, sources: Sequence[Dataset]) -> hd.seg.Segmentation:
    """On the source's own slices; or, if those were tilted or uneven, on the regular grid of the mask."""
    mask, scan = result.thrombus, result.scan
    assert mask
    assert scan
    columns, rows, slices = mask.array.shape
    marked = np.flatnonzero(mask.array.any(axis=(0, 1))).tolist()
    # highdicom passes several times over all that it is given, and stores every frame of an empty mask.
    start, stop = (marked[0], marked[-1] + 1) if marked else (slices // 2 - 1, slices // 2 + 1)
    part = mask.crop(np.s_[0:columns, 0:rows, start:stop])
    on_source_slices = not scan.resampled and len(sources) == slices
    algorithm = hd.AlgorithmIdentificationSequence(
        name=result.model["name"] if result.model else PRODUCT,
        family=codes.DCM.ArtificialIntelligence,
        version=__version__,
    )
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label="Thrombus" if marked else "Thrombus: none found",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Thrombus,
        algorithm_type="AUTOMATIC" if result.model else "MANUAL",
        algorithm_identification=algorithm if result.model else None,
        anatomic_regions=[artery(result)],
        tracking_id="Thrombus",
        tracking_uid=hd.UID(),
    )
    trained_on = f"; trained on {result.model['trained_on']}" if result.model else ""
    seg = hd.seg.Segmentation(
        segmentation_type="BINARY",
        segment_descriptions=[segment],
        content_label="THROMBUS",
        content_description=shorten(f"Research use{trained_on}", LONG_STRING, placeholder=""),
        omit_empty_frames=bool(marked),
        source_images=sources[start:stop] if on_source_slices else sources,
        pixel_array=part.array.T if on_source_slices else _slices_first(part),
        **new_series(900, "Thrombus"),
    )
    if on_source_slices:
        _refer_to_all(seg, sources)
    # highdicom copies the source's tag, which is often wrong.
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices = round(float(mask.grid.spacing_mm[2]), 6)
    measures.SliceThickness = measures.SliceThickness or measures.SpacingBetweenSlices
    seg.ImageComments = " ".join(filter(None, (result.reason, provenance(result))))
    return seg


def _slices_first(mask: Volume) -> hd.Volume:
    return hd.Volume(mask.array.T, (LPS_TO_RAS @ mask.affine)[:, [2, 1, 0, 3]], "PATIENT")


def _refer_to_all(seg: Dataset, sources: Sequence[Dataset]) -> None:
    """What `further_source_images` does, less a search of the standard for each of them."""
    references = [Dataset() for _ in sources]
    for reference, image in zip(references, sources, strict=True):
        reference.ReferencedSOPClassUID = image.SOPClassUID
        reference.ReferencedSOPInstanceUID = image.SOPInstanceUID
    seg.SourceImageSequence = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = references
