"""What a SEG and an SR take from the source series, and say about themselves."""

import warnings
from typing import Any

from highdicom import UID
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from thrombus import __version__
from thrombus.report.result import Result
from thrombus.scan.dicom.stacks import Stack

# It would print the name of any patient whose name has no ^ in it.
warnings.filterwarnings("ignore", message=".*intended person name", module="highdicom")

PRODUCT = "thrombus-bundles"
MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "SliceThickness",
)


def source_images(stack: Stack) -> list[Dataset]:
    """The header of each file in slice order, with what anonymisers remove and highdicom needs put back."""
    images = list({id(frame.dataset): frame.dataset for frame in stack.frames}.values())
    frame_of_reference = generate_uid(entropy_srcs=[stack.series_uid])
    for image in images:
        for keyword in MAY_BE_EMPTY:
            if keyword not in image:
                setattr(image, keyword, None)
        if not image.get("FrameOfReferenceUID"):
            image.FrameOfReferenceUID = frame_of_reference
    return images


def new_series(number: int, content: str) -> dict[str, Any]:
    return {
        "series_instance_uid": UID(),
        "series_number": number,
        "series_description": f"{content}, for research use only",
        "sop_instance_uid": UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "0",
    }


def provenance(result: Result) -> str:
    made = (
        f"The weights were trained on {result.model['trained_on']}."
        if result.model
        else "No network drew it."
    )
    return f"For research use only; not a medical device. {made}".encode("ascii", "replace").decode()


def artery(result: Result) -> Code:
    if "side" not in result.details:
        return codes.SCT.AbdominalAorta
    site = result.details["site"]
    if site in ("M1", "M2"):
        return codes.SCT.MiddleCerebralArtery
    return codes.SCT.InternalCarotidArtery if site == "ICA-T" else codes.SCT.Brain
