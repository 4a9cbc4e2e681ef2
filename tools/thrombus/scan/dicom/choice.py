"""Which volume of a study fits a job, and why."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from thrombus.errors import InputError, NoCtaError
from thrombus.scan.contrast import vessel_dots
from thrombus.scan.dicom.pixels import decode
from thrombus.scan.dicom.stacks import Stack
from thrombus.scan.limits import SHARP_KERNELS

type Role = Literal["NCCT", "CTA", "aortic CTA", "scan"]

PERFUSION = re.compile(r"perf|\b(v?p?ctp|vpct|tmax|cb[fv]|mtt|ttp)\b", re.IGNORECASE)
PROJECTION = re.compile(r"\b(mip|minip|vrt|sub(traction)?|monitoring|tracker|smart prep)\b", re.IGNORECASE)
UNENHANCED = re.compile(
    r"\b(ncct|nect|nativ\w*|plain|unenhanced|non ?con\w*|without|w/?o|pre ?con\w*|ohne|sans)\b", re.IGNORECASE
)
ANGIOGRAM = re.compile(r"\b(m?cta|angio\w*|arteri\w*|cow|carotid\w*)\b", re.IGNORECASE)
TRUNK = re.compile(r"chest|thora|abd|pelvi|spine", re.IGNORECASE)
HEAD = re.compile(r"head|brain|skull", re.IGNORECASE)
MIN_PERFUSION_PHASES = 6
ONE_PASS_S = 5  # reconstructions of one pass state nearly the same time
SHORTEST_MM = 50
WIDEST_HEAD_FIELD_MM = 360
THIN_CTA_MM = {"CTA": 2.05, "aortic CTA": 3.05}
PROBED_SLICES = 16
MIN_VESSELS = 0.6  # in a probed slice, on average; the pineal gland and choroid plexus stay under it


@dataclass(frozen=True, slots=True)
class Choice:
    stack: Stack
    why: str | None  # None if there was no choice to make


def choose(stacks: Sequence[Stack], source: Path, wanted: Mapping[Role, str | None]) -> dict[Role, Choice]:
    """A volume for each role, all from one visit. A role's value is the series that the user named."""
    pools = {
        role: [s for s in stacks if series is None or s.is_called(series)] for role, series in wanted.items()
    }
    for role, pool in pools.items():
        if not pool:
            raise _refusal(source, f"it has no series {wanted[role]}, only these", stacks)
    open_roles = [
        role for role, pool in pools.items() if len(pool) > 1 or (len(wanted) > 1 and not wanted[role])
    ]
    if "scan" in open_roles:
        raise _refusal(source, f"it holds {len(pools['scan'])} volumes", pools["scan"])
    for role in open_roles:
        pools[role] = [stack for stack in pools[role] if not unfitness(stack, role)]
    if open_roles:
        enhanced = enhancement(_in_any(pools), head="aortic CTA" not in wanted)
        for role in open_roles:
            fitting = [stack for stack in pools[role] if enhanced[stack] == (role != "NCCT")]
            # A scan on its own has its contrast checked later, so the phases of a CTA need not differ.
            several_series = len({stack.series_uid for stack in pools[role]}) > 1
            if wanted[role] is None and (len(wanted) > 1 or (fitting and several_series)):
                pools[role] = fitting
            if not pools[role]:
                kind = NoCtaError if role == "CTA" and len(wanted) > 1 else InputError
                raise _refusal(source, f"none of its volumes is clearly the {role}", stacks, kind)
    pools = _of_one_visit(pools, source, stacks)
    return {
        role: _best(pool, role, source) if role in open_roles else Choice(pool[0], None)
        for role, pool in pools.items()
    }


def unfitness(stack: Stack, role: Role) -> str | None:
    """Why a volume cannot serve in a role, whether it has contrast or not."""
    head = role != "aortic CTA"
    wide = role == "NCCT" and stack.field_mm > WIDEST_HEAD_FIELD_MM
    flaws = {
        "perfusion": stack.phases >= MIN_PERFUSION_PHASES or PERFUSION.search(stack.words),
        "a projection or subtraction": PROJECTION.search(f"{stack.words} {stack.tag('ImageType')}"),
        "too short": stack.extent_mm < SHORTEST_MM and stack.phases == 1,
        "not of the head": head and (TRUNK.search(stack.words) or wide) and not HEAD.search(stack.words),
        "of the head": not head and HEAD.search(stack.words),
    }
    return next((flaw for flaw, found in flaws.items() if found), None)


def stated_contrast(stack: Stack) -> bool | None:
    """By the description first, since some scanners name the agent in every series of a study."""
    if UNENHANCED.search(stack.words):
        return False
    names_an_agent = stack.tag("ContrastBolusAgent").lower() not in ("", "none")
    return True if ANGIOGRAM.search(stack.words) or names_an_agent else None


def enhancement(stacks: Sequence[Stack], *, head: bool) -> dict[Stack, bool]:
    """From the headers where they tell two kinds apart, and otherwise from the pixels."""
    stated = {stack: stated_contrast(stack) for stack in stacks}
    described = all(UNENHANCED.search(s.words) or ANGIOGRAM.search(s.words) for s in stacks)
    if len(stacks) == 1 or described or (True in stated.values() and not all(stated.values())):
        return {stack: bool(contrast) for stack, contrast in stated.items()}
    found = {stack: _vessels(stack, head=head) for stack in stacks}
    limit = max(MIN_VESSELS, 2 * min(found.values(), default=0))
    return {stack: stated[stack] is not False and count > limit for stack, count in found.items()}


def _vessels(stack: Stack, *, head: bool) -> float:
    """What looks enhanced in a slice: bright dots amid the brain, or square centimetres of a trunk."""
    levels = np.linspace(0.2, 0.8, PROBED_SLICES) * (len(stack.frames) - 1)
    pixel_mm = stack.field_mm / max(stack.frames[0].shape)
    hu = decode([stack.frames[round(level)] for level in levels])
    if head:
        return float(np.count_nonzero(vessel_dots(hu, pixel_mm)) / PROBED_SLICES)
    hu = ndimage.uniform_filter(hu, max(1, round(1.5 / pixel_mm)), axes=(0, 1))
    solid = ndimage.maximum_filter((hu > 600) | (hu < -300), round(10 / pixel_mm), axes=(0, 1))
    return float(np.count_nonzero((hu > 110) & ~solid) * pixel_mm**2 / 100 / PROBED_SLICES)


def visits_of(stacks: Sequence[Stack]) -> list[list[Stack]]:
    visits: list[list[Stack]] = []
    for stack in sorted(stacks, key=lambda stack: str(stack.acquired)):
        if visit := next((visit for visit in visits if stack.of_one_visit_with(visit[0])), None):
            visit.append(stack)
        else:
            visits.append([stack])
    return visits


def _in_any(pools: Mapping[Role, list[Stack]]) -> list[Stack]:
    return list(dict.fromkeys(stack for pool in pools.values() for stack in pool))


def _of_one_visit(
    pools: dict[Role, list[Stack]], source: Path, stacks: Sequence[Stack]
) -> dict[Role, list[Stack]]:
    complete = [
        {role: [stack for stack in pool if stack in visit] for role, pool in pools.items()}
        for visit in visits_of(_in_any(pools))
        if all(set(pool) & set(visit) for pool in pools.values())
    ]
    if len(complete) != 1:
        problem = (
            f"it holds {len(complete)} visits" if complete else "its NCCT and CTA are of different visits"
        )
        raise _refusal(source, problem, stacks)
    return complete[0]


def _best(pool: list[Stack], role: Role, source: Path) -> Choice:
    def rank(stack: Stack) -> tuple[object, ...]:
        sharp = bool(SHARP_KERNELS.search(f"{stack.tag('ConvolutionKernel')} {stack.words}"))
        started = stack.acquired.timestamp() // ONE_PASS_S if stack.acquired else 0
        if role == "NCCT":
            return sharp, not stack.axial, round(stack.step_mm, 1), started, stack.phase
        thick, unnamed = stack.step_mm > THIN_CTA_MM[role], not ANGIOGRAM.search(stack.words)
        return sharp, not stack.axial, thick, unnamed, started, stack.phase, round(stack.step_mm, 1)

    first, *others = sorted(pool, key=rank)
    if others and rank(others[0]) == rank(first):
        raise _refusal(source, f"it holds {len(pool)} volumes that could be the {role}", pool)
    merit = (
        "thinnest soft-tissue volume without contrast" if role == "NCCT" else "first thin phase with contrast"
    )
    return Choice(first, f"{role}: series {first}, as the {merit if others else 'only volume that fits'}.")


def _refusal(
    source: Path, problem: str, stacks: Sequence[Stack], kind: type[InputError] = InputError
) -> InputError:
    listing = "; ".join(map(str, stacks))
    return kind(
        f"{source}: {problem}: {listing}. Choose with the series option, or give a series' own folder."
    )
