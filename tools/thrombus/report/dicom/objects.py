"""Which DICOM objects a result gets."""

from pydicom import Dataset

from thrombus.report.dicom.measurements import measurement_report
from thrombus.report.dicom.segmentation import segmentation
from thrombus.report.dicom.source import source_images
from thrombus.report.folder import SEG_FILE, SR_FILE
from thrombus.report.result import Result


def dicom_objects(result: Result) -> dict[str, Dataset]:
    """By file name. A case without an answer gets only an SR, since an empty SEG would read as a negative."""
    assert result.scan
    assert result.scan.dicom
    sources = source_images(result.scan.dicom)
    seg = segmentation(result, sources) if result.thrombus else None
    return ({SEG_FILE: seg} if seg else {}) | {SR_FILE: measurement_report(result, sources, seg)}
