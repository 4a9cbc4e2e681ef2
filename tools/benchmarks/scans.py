"""The benchmark's inputs: a small and a large one for each task, from a seed that nothing was tuned on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from pydicom.uid import generate_uid

from thrombus.datasets.cases import CaseEntry, read_cases
from thrombus.report.tables import write_csv
from thrombus.scan.grid import AIR_HU, Grid, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.resample import paste_mask, resample
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import SimulatedCase, case_rng
from thrombus.simulate.dicom import write_series
from thrombus.simulate.head.background import procedural_background
from thrombus.simulate.head.case import scan_patient
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import random_protocols

SEED = 8
LONG_GRID = Grid((512, 512, 600), from_matvec(np.diag([0.78, 0.78, 0.7]), (-200, -185, -219)))


@dataclass(frozen=True)
class Input:
    """One labelled case, as NIfTI files in a list of its own and as a DICOM study."""

    folder: Path
    task: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.task} {'x'.join(map(str, self.shape))}"

    @property
    def bundle(self) -> str:
        return "weighted_sum" if self.task == "stroke" else "aaa"

    @property
    def cases(self) -> Path:
        return self.folder / "cases.csv"

    @property
    def entry(self) -> CaseEntry:
        return read_cases(self.cases)[0]

    @property
    def study(self) -> Path:
        return self.folder / "archive" / "study"

    def repeated(self, count: int) -> Path:
        """A list that names this case many times."""
        entry, path = self.entry, self.folder / f"{count}_cases.csv"
        files = {"ncct": entry.ncct, "cta": entry.cta, "label": entry.label}
        write_csv(path, [{"case": f"copy{number}"} | files for number in range(count)])
        return path


def write_inputs(folder: Path) -> dict[str, Input]:
    abdomen = simulate_aaa(case_rng(SEED, 0), kind="channel")
    return {
        "small head": _write(folder / "small_head", _head((256, 256, 100), (0.9, 0.9, 1.6))),
        "large head": _write(folder / "large_head", _head((512, 512, 250), (0.45, 0.45, 0.625))),
        "small abdomen": _write(folder / "small_abdomen", abdomen),
        "large abdomen": _write(folder / "large_abdomen", _lengthened(abdomen)),
    }


def _head(shape: tuple[int, ...], spacing_mm: tuple[float, ...]) -> SimulatedCase:
    rng = case_rng(SEED, 0)
    patient = HeadPatient(rng, procedural_background(), has_clot=True)
    scans = []
    for protocol in random_protocols(rng):
        origin_mm = apply_affine(protocol.atlas_to_world, (0, -18, 5)) - np.multiply(spacing_mm, shape) / 2
        grid = Grid(shape, from_matvec(np.diag(spacing_mm), origin_mm))
        scans.append((replace(protocol, pixel_mm=spacing_mm[0], slice_mm=spacing_mm[2]), grid))
    return scan_patient(rng, patient, scans)


def _lengthened(case: SimulatedCase) -> SimulatedCase:
    """On thin slices, with its normal top repeated."""
    cta = case.volumes["cta"]
    upper = cta.array[..., -cta.array.shape[2] // 4 :]
    taller = cta.with_array(np.concatenate([cta.array, *[upper[..., ::-1], upper] * 2], axis=2))
    hu, label = (
        as_hu(resample(taller, LONG_GRID, outside=AIR_HU)),
        paste_mask(case.volumes["label"], LONG_GRID),
    )
    return SimulatedCase(
        volumes={"cta": Volume(hu, LONG_GRID.affine), "label": Volume(label, LONG_GRID.affine)}
    )


def _write(folder: Path, case: SimulatedCase) -> Input:
    """Without the simulator's point, so that the locator runs."""
    given = Input(folder, "stroke" if "ncct" in case.volumes else "aaa", case.volumes["cta"].array.shape)
    write_csv(given.cases, [replace(case, facts={}).save(folder, "case")])
    uid = generate_uid()
    for number, name in enumerate(sorted(case.volumes.keys() - {"label"}), start=1):
        tags = {"StudyInstanceUID": uid, "SeriesNumber": number, "SeriesDescription": name}
        write_series(given.study / name, case.volumes[name], **tags)
    return given
