"""The change in an aneurysm between two visits."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from nibabel.affines import apply_affine
from scipy.spatial import KDTree

from thrombus.aorta.spine import match_spines
from thrombus.errors import InconclusiveError, InputError
from thrombus.files import write_text
from thrombus.report.folder import REPORT_FILE, read_record
from thrombus.report.pages import Record, render
from thrombus.scan.grid import Array, Volume
from thrombus.scan.nifti import read_nifti
from thrombus.scan.read import reading

COMPARISON_FILE = "comparison.json"
DIAMETER_LIMIT_MM, VOLUME_LIMIT_PERCENT = 5, 5  # the usual limits after endovascular repair
COVERAGE_SLACK_MM = 5


@dataclass(frozen=True, slots=True)
class Visit:
    record: Record
    spine: Volume

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = read_record(folder)
        if record["status"] in ("failed", "inconclusive"):
            raise (InputError if record["status"] == "failed" else InconclusiveError)(record["reason"])
        if "profile" not in record:
            raise InputError(f"{folder}: it has no diameters of an aorta. Give an aneurysm's scan or result.")
        with reading(folder / "spine.nii.gz"):
            return cls(record, read_nifti(folder / "spine.nii.gz")[0])

    def along(self, name: str) -> Array:
        return np.array(self.record["profile"][name])

    @property
    def sac_ends_mm(self) -> Array:
        """The points of the centreline at the sac's top and bottom."""
        centres_mm, measured = self.along("centres_mm"), self.record["measurements"]
        levels_mm = [[measured["top_level_mm"]], [measured["bottom_level_mm"]]]
        return centres_mm[np.abs(centres_mm[:, 2] - levels_mm).argmin(axis=1)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    earlier: float | None = None
    later: float | None = None
    change: float | None = None
    verdict: str | None = None  # growth, stable or shrinkage
    reason: str | None = None  # why there is none


def _change(earlier: float, later: float, change: float, limit: float) -> Change:
    verdict = "growth" if change > limit else "shrinkage" if change < -limit else "stable"
    return Change(earlier=round(earlier, 1), later=round(later, 1), change=round(change, 1), verdict=verdict)


def remove_old_verdict(directory: Path) -> None:
    """Before a comparison starts, so that a failure cannot pass for the answer of an earlier one."""
    if (directory / REPORT_FILE).exists() and not (directory / COMPARISON_FILE).exists():
        raise InputError(f"{directory / REPORT_FILE}: it would be replaced. Choose another output folder.")
    for name in (REPORT_FILE, COMPARISON_FILE):
        (directory / name).unlink(missing_ok=True)


def compare_visits(earlier: Visit, later: Visit, directory: Path) -> dict[str, Change]:
    """Write comparison.json and report.html, and return the change in `diameter_mm` and `volume_percent`."""
    visits, offset_mm = (earlier, later), 0.0
    before_mm, after_mm = (visit.record["measurements"]["max_diameter_mm"] for visit in visits)
    diameter = _change(before_mm, after_mm, after_mm - before_mm, DIAMETER_LIMIT_MM)
    to_later, correlation = match_spines(
        earlier.spine, later.spine, earlier.along("centres_mm"), later.along("centres_mm")
    )
    if to_later is None:
        volume = Change(
            reason="The two spines could not be matched. Check that both scans are of one patient."
        )
    else:
        moves = (to_later, np.eye(4))
        lines_mm = [apply_affine(move, v.along("centres_mm")) for move, v in zip(moves, visits, strict=True)]
        ends_mm = np.vstack(
            [apply_affine(move, v.sac_ends_mm) for move, v in zip(moves, visits, strict=True)]
        )
        volume = _volume_change(visits, lines_mm, ends_mm[:, 2].min(), ends_mm[:, 2].max())
        gaps_mm, nearest = KDTree(lines_mm[1]).query(lines_mm[0])
        offset_mm = (
            later.along("distance_mm")[nearest[gaps_mm.argmin()]]
            - earlier.along("distance_mm")[gaps_mm.argmin()]
        )
        widest_mm = [
            line[v.along("diameter_mm").argmax(), 2] for line, v in zip(lines_mm, visits, strict=True)
        ]
        if not all(_covers(line, min(widest_mm), max(widest_mm)) for line in lines_mm):
            diameter = Change(reason="One scan does not reach the level at which the other is widest.")
    changes = {"diameter_mm": diameter, "volume_percent": volume}
    summary = {
        "format": 1,
        **{name: asdict(change) for name, change in changes.items()},
        "spine_correlation": round(correlation, 3),
        "earlier_to_later": None if to_later is None else to_later.round(5).tolist(),
        "warnings": [
            f"{when}: {warning}"
            for when, visit in zip(("Earlier", "Later"), visits, strict=True)
            for warning in visit.record["warnings"]
        ],
        "trained_on": sorted({v.record["model"]["trained_on"] for v in visits if v.record["model"]}),
    }
    curves = {
        "Later diameter, mm": (later.along("distance_mm") + max(-offset_mm, 0), later.along("diameter_mm")),
        "Earlier diameter, mm": (
            earlier.along("distance_mm") + max(offset_mm, 0),
            earlier.along("diameter_mm"),
        ),
    }
    write_text(directory / COMPARISON_FILE, json.dumps(summary, indent=2))
    write_text(directory / REPORT_FILE, render("comparison.html", curves=curves, **summary))
    return changes


def _covers(line_mm: Array, bottom_mm: float, top_mm: float) -> bool:
    return line_mm[-1, 2] - COVERAGE_SLACK_MM <= bottom_mm and top_mm <= line_mm[0, 2] + COVERAGE_SLACK_MM


def _volume_change(
    visits: tuple[Visit, Visit], lines_mm: list[Array], bottom_mm: float, top_mm: float
) -> Change:
    """Areas across the centreline are summed along it. Axial slabs would depend on the pose."""
    if not all(_covers(line, bottom_mm, top_mm) for line in lines_mm):
        return Change(reason="One scan does not cover the whole sac.")
    bottom_mm = max(bottom_mm, *(line[-1, 2] for line in lines_mm))
    top_mm = min(top_mm, *(line[0, 2] for line in lines_mm))
    volumes_mm3 = []
    for visit, line in zip(visits, lines_mm, strict=True):
        above_mm3 = np.cumsum(visit.along("area_mm2") * np.gradient(visit.along("distance_mm")))
        volumes_mm3.append(float(np.ptp(np.interp([-top_mm, -bottom_mm], -line[:, 2], above_mm3))))
    before, after = volumes_mm3
    return _change(before, after, 100 * (after - before) / before, VOLUME_LIMIT_PERCENT)
