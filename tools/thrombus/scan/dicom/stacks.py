"""Sorting slices into volumes, and choosing one. Series and phases are never merged."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from thrombus.errors import InputError
from thrombus.scan.dicom.headers import Frame
from thrombus.scan.grid import Array

SAME_POSITION_MM = 0.02
SAME_STEP_MM = 0.002  # between pixel steps; rounded direction cosines differ by less
MIN_VOLUME_SLICES = 4  # fewer, beside a real volume, are scouts or bolus tracking


@dataclass(frozen=True, slots=True)
class Stack:
    frames: list[Frame]  # in order along their normal
    phase: str  # "a", "b", ... in order of acquisition, if the series has several

    @property
    def series_uid(self) -> str:
        return str(self.frames[0].dataset.get("SeriesInstanceUID", ""))

    @property
    def number(self) -> str:
        return str(self.frames[0].dataset.get("SeriesNumber") or 0)

    def __str__(self) -> str:
        description = " ".join(str(self.frames[0].dataset.get("SeriesDescription", "")).split())
        return f"{self.number}{self.phase} ({description or 'unnamed'}, {len(self.frames)} slices)"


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
        stacks += [Stack(phase, letter) for phase, letter in zip(phases, letters, strict=False)]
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


def choose_stack(stacks: list[Stack], source: Path, series: str | None, *, first_phase: bool) -> Stack:
    """`series` is a series number or UID, with a phase's letter where there are several."""
    fitting = [
        stack
        for stack in stacks
        if series is None
        or series
        in (stack.number, stack.series_uid, stack.number + stack.phase, stack.series_uid + stack.phase)
    ]
    first_phases = [stack for stack in fitting if stack.phase in ("", "a")]
    if len(fitting) == 1 or (first_phase and len(first_phases) == 1):
        return fitting[0]
    problem = f"it holds {len(fitting)} volumes" if fitting else f"it has no series {series}, only these"
    listing = "; ".join(str(stack) for stack in fitting or stacks)
    raise InputError(
        f"{source}: {problem}: {listing}. Choose one with the series option, or give its own folder."
    )
