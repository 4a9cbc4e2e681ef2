"""The dynamic bounding box, driving a network from the user's point or from the locator's candidates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import Inferer

from thrombus.box import Box, DynamicBox, Search
from thrombus.nets.precision import device_of
from thrombus.nets.tensors import as_tensor, case_of
from thrombus.pipeline.case import expected_dice
from thrombus.scan.grid import Array
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.confirmation import Confirmation
from thrombus.stroke.sampling import BoxCutter
from thrombus.stroke.selection import BlobSelection

DICE_LOST_PER_SLICE_MM = 0.1  # thick slices coarsen the mask after the network has seen it
LARGEST_FAINT_MM3 = 600  # more than this, at raised odds, is a leak into the brain
UNSURE_DICE = 0.45
CLEAR_VIEW_VOXELS = 16  # both scans must reach this far round the point for "none found" to hold


class DynamicBoxInferer(Inferer):
    """Returns the last box's mask (1, 1, X, Y, Z), with its affine in the NCCT's world.

    Without a `selection` every voxel that the network marks is kept, as in the paper.
    """

    def __init__(
        self,
        *,
        box: DynamicBox,
        voxel_mm: float,
        windows_hu: Sequence[Sequence[float]],
        zero_padding: bool,
        confirmation: Confirmation,
        selection: BlobSelection | None = None,
    ) -> None:
        self.box, self.confirmation = box, confirmation
        self.cutter = partial(BoxCutter, voxel_mm=voxel_mm, windows_hu=windows_hu, zero_padding=zero_padding)
        self.select = selection or (lambda probability, _: probability > 0.5)

    def __call__(self, inputs: Any, network: Any, *args: Any, **kwargs: Any) -> MetaTensor:
        case: StrokeCase = case_of(inputs)
        case.describe_model(network.card)
        # The locator's points are close enough to need no moving box, and a wrong one should find nothing.
        still = replace(self.box, moving=False)
        if (point_mm := case.atlas_point_mm) is not None:
            odds = self.confirmation.odds_to_try(case, case.candidates)
            cutter, search, certainty = self._search(self.box, case, point_mm, network, odds)
            if not search.mask.any():
                self.confirmation.require_no_doubt(case)
            return self._record(case, cutter, search, certainty)
        for candidate in self.confirmation.worth_trying(case):
            odds = self.confirmation.odds_to_try(case, [candidate])
            cutter, search, certainty = self._search(still, case, candidate.atlas_mm, network, odds)
            if self.confirmation.confirms(case, candidate, search.mask.sum() * cutter.voxel_mm**3):
                case.settle_on(candidate)
                return self._record(case, cutter, search, certainty)
        self.confirmation.require_no_doubt(case)
        return as_tensor(np.zeros((1,) * 5, dtype=bool), case.scan.affine, case)

    def _search(
        self, box: DynamicBox, case: StrokeCase, point_mm: Array, network: Any, odds: Sequence[float]
    ) -> tuple[BoxCutter, Search, float]:
        """With each factor on the odds in turn, until a clot shows. Also returns how sure the network is."""
        cutter, seen = self.cutter(scans=case.aligned, origin_mm=point_mm), dict[Box, Array]()

        def segment(factor: float, boxes: Sequence[Box]) -> list[Array]:
            if new := [box for box in boxes if box not in seen]:
                seen.update(zip(new, _probabilities(cutter, network, new), strict=True))
            return [self.select(factor * seen[box] / (1 + (factor - 1) * seen[box]), box) for box in boxes]

        search = box.search(partial(segment, odds[0]))
        for factor in odds[1:]:
            if search.mask.sum() < box.move_under_voxels:
                lenient = replace(box, moving=False).search(partial(segment, factor))
                if 0 < lenient.mask.sum() * cutter.voxel_mm**3 <= LARGEST_FAINT_MM3:
                    search = lenient
        return cutter, search, expected_dice(seen[search.box], search.mask)

    @staticmethod
    def _record(case: StrokeCase, cutter: BoxCutter, search: Search, certainty: float) -> MetaTensor:
        case.certainty *= certainty / (1 + DICE_LOST_PER_SLICE_MM * max(case.scan.coarsest_mm - 1, 0))
        case.details |= {
            "boxes": [
                {"step": trial.step, "start": trial.box.start, "stop": trial.box.stop, "voxels": trial.voxels}
                for trial in search.trials
            ],
            "final_box": {"start": search.box.start, "stop": search.box.stop},
            "box_voxel_mm": cutter.voxel_mm,
            "truncated": search.truncated,
        }
        if search.mask.any() and certainty < UNSURE_DICE:
            case.warnings.append("The clot is faint, so its outline and measurements are rough.")
        if search.truncated:
            case.warnings.append("The mask touches the last box, so its volume and length are lower bounds.")
        surroundings = Box((0, 0, 0), (1, 1, 1)).grown(CLEAR_VIEW_VOXELS, CLEAR_VIEW_VOXELS)
        if not case.aligned.covers(cutter.grid(surroundings).corners_mm):
            case.doubts.append("One of the scans ends close to the point; give scans of the whole head.")
        affine = cutter.grid(search.box).moved(case.aligned.from_atlas[0]).affine
        return as_tensor(search.mask[None, None], affine, case)


def _probabilities(cutter: BoxCutter, network: torch.nn.Module, boxes: Sequence[Box]) -> list[Array]:
    padded, images = zip(*map(cutter.padded_input, boxes), strict=True)
    batch = torch.from_numpy(np.stack(images)).to(device_of(network))
    # On a CPU a batch is no quicker, and at paper size it takes gigabytes.
    with torch.inference_mode():
        logits = torch.cat([network(part) for part in batch.split(1 if batch.is_cpu else len(batch))])
    parts = zip(logits[:, 0].sigmoid().cpu().numpy(), boxes, padded, strict=True)
    return [probability[box.within(outer)] for probability, box, outer in parts]
