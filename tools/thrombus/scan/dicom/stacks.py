"""Sorting slices into volumes. Series and phases are never merged."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import combinations
from string import ascii_lowercase

import numpy as np
from pydicom.multival import MultiValue

from thrombus.scan.dicom.headers import Frame
from thrombus.scan.grid import Array

VISIT = timedelta(hours=12)
SAME_POSITION_MM = 0.02
SAME_STEP_MM = 0.002  # between pixel steps; rounded direction cosines differ by less
MIN_VOLUME_SLICES = 4  # fewer, beside a real volume, are scouts or bolus tracking


@dataclass(frozen=True, eq=False)
class Stack:
    frames: list[Frame]  # in order along their normal
    phase: str = ""  # "a", "b", ... in order of acquisition, if the series has several
    phases: int = 1

    def tag(self, keyword: str) -> str:
        value = self.frames[0].dataset.get(keyword)
        return " ".join(map(str, value) if isinstance(value, MultiValue) else str(value or "").split())

    @property
    def series_uid(self) -> str:
        return self.tag("SeriesInstanceUID")

    @property
    def name(self) -> str:
        return (self.tag("SeriesNumber") or "0") + self.phase

    def is_called(self, series: str) -> bool:
        """`series` is a series number or UID, with or without a phase's letter."""
        names = (self.name.removesuffix(self.phase), self.series_uid)
        return series.lower() in (*names, *(name + self.phase for name in names))

    @property
    def words(self) -> str:
        return re.sub(r"[_^.-]", " ", self.tag("SeriesDescription"))

    @property
    def patients(self) -> set[str]:
        ends = (self.frames[0].dataset, self.frames[-1].dataset)
        return {str(header.get("PatientID") or header.get("PatientName") or "") for header in ends}

    @cached_property
    def acquired(self) -> datetime | None:
        for prefix in ("Acquisition", "Series", "Study"):
            times = (
                [frame.order[0] for frame in self.frames]
                if prefix == "Acquisition"
                else [self.tag(f"{prefix}Time")]
            )
            date = self.tag(f"{prefix}Date") or (min(times) and self.tag("StudyDate"))
            with suppress(ValueError):
                return datetime.strptime(f"{date:x<8}{min(times)[:6]:0<6}+0000", "%Y%m%d%H%M%S%z")
        return None

    def of_one_visit_with(self, other: "Stack") -> bool:
        """Hospitals often file one visit's NCCT and CTA as two studies, so time decides where it can."""
        if self.acquired and other.acquired:
            return abs(self.acquired - other.acquired) < VISIT
        return any(self.tag(uid) == other.tag(uid) for uid in ("StudyInstanceUID", "SeriesInstanceUID"))

    @cached_property
    def extent_mm(self) -> float:
        return float(np.ptp(heights_mm(self.frames)))

    @property
    def step_mm(self) -> float:
        return self.extent_mm / max(len(self.frames) - 1, 1)

    @property
    def field_mm(self) -> float:
        return float((np.linalg.norm(self.frames[0].steps_mm, axis=1) * self.frames[0].shape).max())

    @property
    def axial(self) -> bool:
        return bool(np.abs(normal_of(self.frames[0])).argmax() == 2)

    def __str__(self) -> str:
        description = self.tag("SeriesDescription") or "unnamed"
        return f"{self.name} ({description}, {len(self.frames)} slices {self.step_mm:.2g} mm apart)"


def normal_of(frame: Frame) -> Array:
    normal = np.cross(*frame.steps_mm)
    return normal / np.linalg.norm(normal)


def heights_mm(frames: list[Frame]) -> Array:
    return np.array([frame.position_mm for frame in frames]) @ normal_of(frames[0])


def find_stacks(frames: list[Frame]) -> list[Stack]:
    by_series: dict[tuple[str, tuple[int, int]], list[list[Frame]]] = defaultdict(list)
    for frame in frames:
        groups = by_series[frame.dataset.get("SeriesInstanceUID", ""), frame.shape]
        alike = (group for group in groups if np.abs(group[0].steps_mm - frame.steps_mm).max() < SAME_STEP_MM)
        if group := next(alike, None):
            group.append(frame)
        else:
            groups.append([frame])
    stacks = []
    for group in (group for groups in by_series.values() for group in groups):
        phases = _phases([group[i] for i in np.argsort(heights_mm(group))])
        letters = ascii_lowercase if len(phases) > 1 else [""]
        stacks += [Stack(phase, letter, len(phases)) for phase, letter in zip(phases, letters, strict=False)]
    return [stack for stack in stacks if len(stack.frames) >= MIN_VOLUME_SLICES] or stacks


def _phases(frames: list[Frame]) -> list[list[Frame]]:
    """AcquisitionNumber also changes within one volume, so it marks phases only where they overlap."""
    heights = heights_mm(frames)
    numbers = np.array([frame.acquisition for frame in frames])
    acquisitions = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    spans = [(heights[members[0]], heights[members[-1]]) for members in acquisitions]
    if any(
        min(a[1], b[1]) - max(a[0], b[0]) > 0.5 * min(a[1] - a[0], b[1] - b[0]) > 0
        for a, b in combinations(spans, 2)
    ):
        return [phase for members in acquisitions for phase in _phases([frames[i] for i in members])]
    places = np.split(np.arange(len(frames)), np.flatnonzero(np.diff(heights) > SAME_POSITION_MM) + 1)
    repeats = [sorted((frames[i] for i in place), key=lambda f: (f.acquisition, f.order)) for place in places]
    return [
        [repeat[rank] for repeat in repeats if rank < len(repeat)] for rank in range(max(map(len, repeats)))
    ]
