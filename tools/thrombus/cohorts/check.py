"""Everything that would stop training on a cohort or spoil it, found beforehand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from thrombus.aorta.preprocessing import ReadCta
from thrombus.cohorts.sacs import split_sac
from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.splits import split_problems
from thrombus.errors import InputError, ThrombusError
from thrombus.pipeline.case import Case, case_of
from thrombus.pipeline.runner import Attempt
from thrombus.report.views import SOFT_TISSUE_HU, Cut, Layer, Picture, middle_of, pictures
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label
from thrombus.scan.resample import points_of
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
    for entry in entries:
        checked = Checked(entry.name, [splits[entry.name]] if entry.name in splits else [])
        attempt = Attempt({"entry": entry})
        try:
            attempt.apply(aligning_steps(needs_cta=needs_cta) if entry.ncct else [ReadCta()])
        except ThrombusError as error:
            checked.problems.append(str(error))
        case = case_of(attempt.data["image"]) if "image" in attempt.data else None
        try:
            label = _label(entry, case, checked)
        except InputError as error:
            label = None
            checked.problems.append(str(error))
        if case:
            checked.notes += [*case.scan.warnings, *case.doubts, *case.warnings]
            checked.pictures = _pictures(case, label)
        yield checked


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
    label = load_label(entry.label, case.scan.grid, entry.label_value)
    if own.array.shape != label.array.shape or not np.allclose(own.affine, label.affine):
        checked.notes.append("The label is off the scan's grid, and is aligned by world coordinates.")
    if isinstance(case, StrokeCase):
        if hasattr(case, "aligned"):
            clot_points_mm(case, label, entry)
    elif split_sac(label, case.scan):
        checked.problems.append(f"{entry.label}: it includes the lumen. thrombus import separates the two.")
    return label


def _pictures(case: Case, label: Volume | None) -> list[Picture]:
    layers = (
        stroke_layers(case)
        if isinstance(case, StrokeCase) and hasattr(case, "aligned")
        else [Layer("CT", case.scan, SOFT_TISSUE_HU)]
    )
    centre_mm = middle_of(points_of(label)) if label else case.scan.grid.corners_mm.mean(axis=0)
    cuts = [
        Cut(view=view, centre_mm=centre_mm, width_mm=BOTH_SIDES_MM * (1 if label else 2))
        for view in ("axial", "coronal")
    ]
    return [
        picture for cut in cuts for picture in pictures(layers, cut, {"thrombus": label} if label else {})
    ]
