"""Where a clot lies in a vessel tree, and which arteries it cuts off."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from thrombus.scan.grid import Array
from thrombus.simulate.head.vessels import Vessel

SITE_SHARES = {"ICA-T": 0.25, "M1": 0.53, "M2": 0.22}


@dataclass(frozen=True, slots=True, kw_only=True)
class Clot:
    side: str
    site: str
    proximal_mm: Array
    inside: dict[Vessel, Array]  # which of each vessel's points are clot
    beyond_mm: dict[Vessel, Array]  # how far past the clot each point lies; negative where blood flows freely

    @property
    def centreline_mm(self) -> Array:
        return np.vstack([vessel.points_mm[inside] for vessel, inside in self.inside.items()])


def place_clot(rng: Generator, arteries: list[Vessel]) -> Clot:
    side = int(rng.choice([1, -1]))
    site = str(rng.choice(list(SITE_SHARES), p=list(SITE_SHARES.values())))
    branches = [vessel for vessel in arteries if vessel.name == "M2" and vessel.side == side]
    m2 = branches[rng.integers(len(branches))]
    m1 = m2.parent
    assert m1 is not None
    assert m1.parent is not None
    route = (m1.parent, m1, m2)
    terminus_mm, division_mm = m1.path_mm[0], m2.path_mm[0]
    if site == "ICA-T":
        first, start_mm = route[0], terminus_mm - rng.triangular(1, 5, 32)
        end_mm = min(terminus_mm + rng.uniform(3, 36), start_mm + 60)
    elif site == "M1":
        first, start_mm = m1, rng.uniform(terminus_mm + 2, max(division_mm - 2, terminus_mm + 3))
        end_mm = start_mm + rng.triangular(5, 13, 48)
    else:
        first, start_mm = m2, division_mm + rng.triangular(1.5, 3, 24)
        end_mm = start_mm + rng.triangular(5, 9, 30)
    start_mm = min(start_mm, first.path_mm[-1])  # an M1 can divide almost at once

    ends_mm: dict[Vessel, float] = {}  # only vessels that the clot obstructs; parents come first
    for vessel in arteries:
        origin_mm = vessel.path_mm[0]
        if vessel is first:
            ends_mm[vessel] = end_mm
        elif vessel.parent in ends_mm and origin_mm >= start_mm:
            enters = vessel in route or rng.random() < (0.5 if vessel.name == "M2" else 0.3)
            reach_mm = np.inf if vessel in route else rng.uniform(2, 14) if enters else 0.8
            ends_mm[vessel] = min(ends_mm[vessel.parent], origin_mm + reach_mm)
    # The circle of Willis usually refills these from the other side.
    refilled = {"ACA", "PCom"} if rng.random() < 0.75 else set()
    return Clot(
        side="right" if side > 0 else "left",
        site=site,
        proximal_mm=first.points_mm[min(np.searchsorted(first.path_mm, start_mm), len(first.path_mm) - 1)],
        inside={v: (v.path_mm >= start_mm) & (v.path_mm < end) for v, end in ends_mm.items()},
        beyond_mm={v: v.path_mm - end for v, end in ends_mm.items() if v.name not in refilled},
    )
