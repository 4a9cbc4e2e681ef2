"""Reading a stroke case's scans, and checking that they belong together."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.studies import cta_beside
from thrombus.errors import InputError, NoCtaError
from thrombus.nets.tensors import as_tensor
from thrombus.pipeline.steps import Data, Step, as_scan
from thrombus.scan.grid import Scan
from thrombus.scan.limits import SHARP_KERNELS
from thrombus.scan.read import load_scans
from thrombus.stroke.case import StrokeCase

# The paper's inclusion criteria.
THICK_NCCT_MM, THICKEST_CTA_MM = 4.95, 2.05


class ReadScans(Step):
    """Takes a `CaseEntry` under `entry`, or else `image` (the NCCT) with an optional `cta` and `point`."""

    stage = "read"

    def __init__(self, *, needs_cta: bool = True) -> None:
        super().__init__()
        self.needs_cta = needs_cta

    def __call__(self, data: Data) -> Data:
        entry = data.get("entry") or _hosted_entry(data)
        if entry.ncct is None:
            raise InputError(f"{entry.cta}: it has no NCCT with it. Give the unenhanced scan too.")
        scans = self._read(entry)
        case = StrokeCase(scan=scans[0], cta=scans[1] if len(scans) > 1 else None, point_mm=entry.point_mm)
        if case.cta:
            _require_one_visit(case.scan, case.cta)
            case.warnings += [f"CTA: {warning}" for warning in case.cta.warnings]
            case.details["cta_series"] = case.cta.dicom and case.cta.dicom.name
        case.choices = [scan.chosen_as for scan in scans if scan.chosen_as]
        case.doubts += _outside_papers_range(case)
        case.details |= {"side": None, "site": None, "point_ras_mm": None}
        return {**data, "image": as_tensor(case.scan.array[None], case.scan.affine, case)}

    def _read(self, entry: Any) -> list[Scan]:
        ncct, cta = entry.ncct, entry.cta
        try:
            if cta is None:
                raise NoCtaError(f"{ncct}: it has no CTA with it. Give one, or use the model ncct_only.")
            if isinstance(cta, Path) and cta == ncct:  # a whole study
                return load_scans(ncct, {"NCCT": entry.ncct_series, "CTA": entry.cta_series})
        except NoCtaError:
            if self.needs_cta:
                raise
            return [as_scan(ncct, entry.ncct_series, "NCCT")]
        with ThreadPoolExecutor(1) as pool:
            reading_cta = pool.submit(as_scan, cta, entry.cta_series, "CTA")
            return [as_scan(ncct, entry.ncct_series, "NCCT"), reading_cta.result()]


def _hosted_entry(data: Data) -> CaseEntry:
    ncct, cta = data["image"], data.get("cta")
    if cta is None and isinstance(ncct, str | Path):
        cta = cta_beside(Path(ncct))
    return CaseEntry(name="", ncct=ncct, cta=cta, point_mm=data.get("point"))


def _require_one_visit(ncct: Scan, cta: Scan) -> None:
    if not (ncct.dicom and cta.dicom):
        return
    if len(ncct.dicom.patients | cta.dicom.patients) > 1:
        raise InputError(
            f"{cta.source}: it is not of the same patient as {ncct.source}. Give one patient's scans."
        )
    if ncct.dicom.acquired and cta.dicom.acquired and not ncct.dicom.of_one_visit_with(cta.dicom):
        raise InputError(
            f"{cta.source}: it is not of the same visit as {ncct.source}. Give one visit's scans."
        )


def _outside_papers_range(case: StrokeCase) -> list[str]:
    doubts = []
    if case.scan.coarsest_mm >= THICK_NCCT_MM:
        doubts.append(f"The NCCT's slices are {case.scan.coarsest_mm:.1f} mm apart; use slices under 5 mm.")
    if case.cta and case.cta.coarsest_mm > THICKEST_CTA_MM:
        doubts.append(f"The CTA's slices are {case.cta.coarsest_mm:.1f} mm apart; use 2 mm or less.")
    for name, scan in case.scans.items():
        if SHARP_KERNELS.search(scan.kernel or ""):
            doubts.append(f"The {name} has a sharp kernel ({scan.kernel}); use a soft-tissue reconstruction.")
    return doubts
