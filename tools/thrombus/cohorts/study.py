"""What one DICOM study holds, for a user who must name a series."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thrombus.cohorts.listing import SCANS_OF
from thrombus.errors import InputError
from thrombus.scan.dicom.choice import Role, choose, unfitness
from thrombus.scan.dicom.read import open_stacks
from thrombus.scan.dicom.stacks import Stack
from thrombus.scan.read import reading


def describe_study(source: Path) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """A row for each CT volume; and, if they are one patient's, which of them each task would take."""
    with reading(source), open_stacks(source) as stacks:
        patients = sorted({patient for stack in stacks for patient in stack.patients})
        ordered = sorted(stacks, key=lambda s: (min(s.patients), len(s.name) - len(s.phase), s.name))
        rows = [_row(stack, patients.index(min(stack.patients)) + 1) for stack in ordered]
        if len(patients) > 1:
            return rows, {}
        return rows, {task: _choice(stacks, source, roles) for task, roles in SCANS_OF.items()}


def _row(stack: Stack, patient: int) -> dict[str, Any]:
    return {
        "Series": stack.name,
        "Patient": patient,
        "Acquired": f"{stack.acquired:%Y-%m-%d %H:%M}" if stack.acquired else "",
        "Description": stack.tag("SeriesDescription"),
        "Slices": len(stack.frames),
        "Apart, mm": f"{stack.step_mm:.2f}",
        "Kernel": stack.tag("ConvolutionKernel"),
        "Passed over as": (unfitness(stack, "NCCT") and unfitness(stack, "aortic CTA")) or "",
    }


def _choice(stacks: Sequence[Stack], source: Path, roles: Sequence[Role]) -> str:
    try:
        chosen = choose(stacks, source, dict.fromkeys(roles))
    except InputError as error:
        return str(error).removeprefix(f"{source}: ").partition(":")[0] + "."
    return " ".join(choice.why or f"{role}: series {choice.stack}." for role, choice in chosen.items())
