"""The finding and its measurements as a TID 1500 structured report."""

from collections.abc import Sequence
from typing import Any

import highdicom as hd
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from thrombus.report.dicom.source import PRODUCT, artery, new_series, provenance
from thrombus.report.pages import finding
from thrombus.report.quantities import QUANTITIES
from thrombus.report.result import Result

PRIVATE_SCHEME = "99THROMBUS"
CT_PROCEDURE = Code("25045-6", "LN", "CT unspecified body region")
UNITS = {
    "mm³": Code("mm3", "UCUM", "cubic millimeter"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "HU": Code("[hnsf'U]", "UCUM", "Hounsfield unit"),
    "%": Code("%", "UCUM", "percent"),
    "": Code("{ratio}", "UCUM", "ratio"),
}
CONCEPTS: dict[str, dict[str, Any] | str] = {  # a standard code, or a value in the private scheme
    "volume_mm3": {"name": codes.SCT.Volume, "method": codes.DCM.SumOfSegmentedVoxelMethodForVolume},
    "density_hu": {"name": codes.DCM.AttenuationCoefficient, "derivation": codes.SCT.Mean},
    "length_mm": {"name": codes.SCT.Length},
    "ica_t_distance_mm": {"name": codes.DCM.Distance},
    "max_diameter_mm": {"name": codes.SCT.Diameter, "derivation": codes.SCT.Maximum},
    "relative_density_ratio": "RELDENSITY",
    "attenuation_increase_hu": "TAI",
    "void_fraction_percent": "VOIDFRACTION",
    "lumen_volume_mm3": "LUMENVOLUME",
    "sac_volume_mm3": "SACVOLUME",
    "max_diameter_level_mm": "DIAMETERLEVEL",
    "axial_diameter_mm": "AXIALDIAMETER",
    "max_thickness_mm": "THICKNESS",
    "top_level_mm": "TOPLEVEL",
    "bottom_level_mm": "BOTTOMLEVEL",
}


def measurement_report(result: Result, sources: Sequence[Dataset], seg: Dataset | None) -> Dataset:
    side = {"left": codes.SCT.Left, "right": codes.SCT.Right}.get(result.details.get("side", ""))
    described: dict[str, Any] = {
        "tracking_identifier": sr.TrackingIdentifier(
            seg.SegmentSequence[0].TrackingUID if seg else hd.UID(), "Thrombus"
        ),
        "finding_type": codes.SCT.Thrombus if result.status == "thrombus" else None,
        "finding_sites": [sr.FindingSite(artery(result), side)],
        "measurements": [_measurement(*item) for item in result.measurements.items() if item[1] is not None],
    }
    if seg:
        series = sr.SourceSeriesForSegmentation(sources[0].SeriesInstanceUID)
        segment = sr.ReferencedSegment(seg.SOPClassUID, seg.SOPInstanceUID, 1, source_series=series)
        group: Any = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            referenced_segment=segment, **described
        )
    else:
        group = sr.MeasurementsAndQualitativeEvaluations(**described)
    for line in filter(None, (finding(result.record), result.reason, *result.warnings, provenance(result))):
        text = line.replace("³", "3").encode("ascii", "replace").decode()  # the source sets the character set
        group[0].ContentSequence.append(sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS"))
    device = sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=[PRODUCT]), PRODUCT)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=CT_PROCEDURE,
        imaging_measurements=[group],
        title=codes.DCM.ImagingMeasurementReport,
    )
    return sr.ComprehensiveSR(
        evidence=[*sources, *([seg] if seg else [])],
        content=content,
        is_complete=True,
        coding_schemes=[CodingSchemeIdentificationItem(PRIVATE_SCHEME, PRODUCT)],
        **new_series(901, "Thrombus measurements"),
    )


def _measurement(name: str, value: Any) -> sr.Measurement:
    quantity, concept = QUANTITIES[name], CONCEPTS[name]
    if isinstance(concept, str):
        concept = {"name": Code(concept, PRIVATE_SCHEME, quantity.title)}
    return sr.Measurement(value=value, unit=UNITS[quantity.unit], **concept)
