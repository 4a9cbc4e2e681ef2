"""Everything that would stop training on a cohort or spoil it, found beforehand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from thrombus.aorta.preprocessing import ReadCta
from thrombus.cohorts.sacs import split_sac
from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.splits import split_problems
from thrombus.errors import InputError, ThrombusError
from thrombus.overlap import overlapped
from thrombus.pipeline.case import Case
from thrombus.pipeline.runner import Attempt
from thrombus.report.views import SOFT_TISSUE_HU, Cut, Layer, Picture, middle_of, pictures
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label, onto_scan_grid
from thrombus.scan.resample import points_of, tight
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.display import BOTH_SIDES_MM, stroke_layers
from thrombus.stroke.labelled import clot_points_mm
from thrombus.stroke.preprocessing import aligning_steps


@dataclass
class Checked:
    name: str
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def check_cases(entries: Sequence[CaseEntry]) -> Iterator[Checked]:
    splits = {entry.name: problem for entry, problem in split_problems(entries)}
    needs_cta = any(entry.cta for entry in entries)
    return overlapped(lambda entry: _check(entry, splits.get(entry.name), needs_cta=needs_cta), entries)


def _check(entry: CaseEntry, split_problem: str | None, *, needs_cta: bool) -> Checked:
    checked = Checked(entry.name, [split_problem] if split_problem else [])
    attempt = Attempt({"entry": entry})
    try:
        attempt.apply(aligning_steps(needs_cta=needs_cta) if entry.ncct else [ReadCta()])
    except ThrombusError as error:
        checked.problems.append(str(error))
    case = attempt.case
    try:
        label = _label(entry, case, checked)
    except InputError as error:
        label = None
        checked.problems.append(str(error))
    if case:
        checked.notes += [*case.scan.warnings, *case.doubts, *case.warnings]
        checked.pictures = _pictures(case, label)
    return checked


def _label(entry: CaseEntry, case: Case | None, checked: Checked) -> Volume | None:
    if entry.label is None:
        return None
    own = load_label(entry.label, value=entry.label_value)
    if not own.array.any():
        checked.problems.append(
            f"{entry.label}: it is empty. That is right only if the case has no thrombus."
        )
    if case is None or not own.array.any():
        return None
    label = onto_scan_grid(own, case.scan.grid, entry.label)
    if not own.grid.matches(case.scan.grid):
        checked.notes.append("The label is off the scan's grid, and is aligned by world coordinates.")
    if isinstance(case, StrokeCase):
        if case.is_aligned:
            clot_points_mm(case, label, entry)
    elif split_sac(label, case.scan):
        checked.problems.append(f"{entry.label}: it includes the lumen. thrombus import separates the two.")
    return label


def _pictures(case: Case, label: Volume | None) -> list[Picture]:
    layers = [Layer("CT", case.scan, SOFT_TISSUE_HU)]
    if isinstance(case, StrokeCase) and case.is_aligned:
        layers = stroke_layers(case)
    centre_mm = middle_of(points_of(tight(label))) if label else case.scan.grid.corners_mm.mean(axis=0)
    width_mm, outlines = (BOTH_SIDES_MM, {"thrombus": label}) if label else (2 * BOTH_SIDES_MM, {})
    cuts = [Cut(view=view, centre_mm=centre_mm, width_mm=width_mm) for view in ("axial", "coronal")]
    return [picture for cut in cuts for picture in pictures(layers, cut, outlines)]
