"""From a file to the axial slices that the network reads."""

from dataclasses import dataclass, field

from thrombus.aorta.slices import SliceStack
from thrombus.errors import InputError
from thrombus.nets.tensors import as_tensor
from thrombus.pipeline.case import Case
from thrombus.pipeline.steps import CaseStep, Data, Step, as_scan

THICKEST_SLICE_MM = 5.05  # beyond this a thin or short thrombus can fall between slices


@dataclass(kw_only=True)
class AortaCase(Case):
    slices: SliceStack = field(init=False)


class ReadCta(Step):
    """Takes a `CaseEntry` under `entry`, or else a path or tensor under `image`."""

    stage = "read"

    def __call__(self, data: Data) -> Data:
        entry = data.get("entry")
        source, series = (entry.cta, entry.cta_series) if entry else (data["image"], None)
        if source is None:
            raise InputError("The case has no CTA. Give its path in the cta column.")
        case = AortaCase(scan=as_scan(source, series, "aortic CTA"))
        case.choices = [case.scan.chosen_as] if case.scan.chosen_as else []
        if case.scan.coarsest_mm > THICKEST_SLICE_MM:
            case.doubts.append(f"The slices are {case.scan.coarsest_mm:.1f} mm apart; use 5 mm or less.")
        return {**data, "image": as_tensor(case.scan.array[None], case.scan.affine, case)}


class ToSlices(CaseStep):
    stage = "slices"

    def __init__(self, *, pixel_mm: float, slice_mm: float) -> None:
        super().__init__()
        self.pixel_mm, self.slice_mm = pixel_mm, slice_mm

    def apply(self, case: AortaCase) -> None:
        case.slices = SliceStack.of(case.scan, pixel_mm=self.pixel_mm, slice_mm=self.slice_mm)
