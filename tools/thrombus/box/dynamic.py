"""The initial, moving and flexible boxes. The occlusion point is voxel (0, 0, 0)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from thrombus.box.geometry import Box, Mask

type Segment = Callable[[Sequence[Box]], Sequence[Mask]]


@dataclass(frozen=True, slots=True)
class Trial:
    step: str  # "initial", "moving" or "flexible"
    box: Box
    voxels: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    box: Box
    mask: Mask
    trials: tuple[Trial, ...]

    @property
    def truncated(self) -> bool:
        """The mask touches the box, so the clot may go on outside it."""
        return any(self.mask.take([0, -1], axis=axis).any() for axis in range(3))


@dataclass(frozen=True, slots=True, kw_only=True)
class DynamicBox:
    """The defaults are the paper's."""

    below: Sequence[int] = (24, 24, 65)  # voxels to the left of, behind and under the point
    above: Sequence[int] = (24, 24, 15)
    moving: bool = True
    move_under_voxels: int = 100
    move_share: float = 2 / 3
    flexible: bool = True
    edge_voxels: int = 5
    growth_voxels: int = 10
    max_growths: int = 5

    def search(self, segment: Segment) -> Search:
        """`segment` takes boxes of one shape, so that it can batch them, and returns a mask of each."""
        trials: list[Trial] = []

        def attempt(step: str, boxes: Sequence[Box]) -> list[tuple[Box, Mask]]:
            results = list(zip(boxes, segment(boxes), strict=True))
            trials.extend(Trial(step, box, int(mask.sum())) for box, mask in results)
            return results

        [(box, mask)] = attempt("initial", [Box.between(np.negative(self.below), self.above)])
        if self.moving and mask.sum() < self.move_under_voxels:
            shifts = np.diag(np.rint(self.move_share * np.array(box.shape)))
            candidates = attempt(
                "moving", [box.shifted(sign * shift) for shift in shifts for sign in (-1, 1)]
            )
            box, mask = max([(box, mask), *candidates], key=lambda result: result[1].sum())
        for _ in range(self.max_growths if self.flexible else 0):
            if not mask.any():
                break
            tight = Box.around(mask)
            near = np.array([tight.start, np.subtract(box.shape, tight.stop)]) <= self.edge_voxels
            if not near.any():
                break
            [(box, mask)] = attempt("flexible", [box.grown(*(self.growth_voxels * near))])
        return Search(box=box, mask=mask, trials=tuple(trials))
