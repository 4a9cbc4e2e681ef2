"""From a file to the axial slices that the network reads."""

from dataclasses import dataclass, field

from thrombus.errors import InputError
from thrombus.pipeline.case import Case, CaseStep, Data, Step, as_scan, as_tensor
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample, shrink

THICKEST_SLICE_MM = 5.05  # beyond this a thin or short thrombus can fall between slices


@dataclass(frozen=True, slots=True)
class SliceStack:
    """Axial slices with square pixels. Only the parts that are asked for are ever resampled."""

    source: Volume
    grid: Grid

    @classmethod
    def of(cls, scan: Volume, *, pixel_mm: float, slice_mm: float) -> "SliceStack":
        """Thin slices are averaged, and the step is a whole multiple or fraction of the scan's own."""
        source = shrink(scan, (pixel_mm, pixel_mm, slice_mm))
        own_mm = float(source.grid.spacing_mm[2])
        step_mm = own_mm / max(1, round(own_mm / slice_mm))
        return cls(source, Grid.covering(source.grid.corners_mm, (pixel_mm, pixel_mm, step_mm)))

    def hu(self, region: tuple[slice, ...]) -> Array:
        return resample(self.source, self.grid.crop(region), outside=AIR_HU)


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
