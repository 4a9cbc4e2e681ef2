"""The locator in a pipeline: as a step of the segmenting bundles, and as its own bundle."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import Inferer

from thrombus.nets.tensors import as_tensor, case_of
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.catalogue import LOCATOR_BUNDLE
from thrombus.pipeline.steps import CaseStep
from thrombus.scan.grid import Grid
from thrombus.stroke.anatomy import TYPICAL_ARTERY_MM
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.locator import locate

MARKER_RADIUS_MM, NEAR_POINT_MM = 3, 15


def search_head(case: StrokeCase, network: Any, count: int) -> None:
    case.searched = "the intracranial ICA, M1 and M2 of both sides" + (
        "" if case.cta else ", for a dense artery. An NCCT alone cannot rule out an occlusion"
    )
    case.candidates = locate(case.aligned, network, count)
    case.certainty = 1 - max((candidate.confidence for candidate in case.candidates), default=0)
    if not case.aligned.covers(TYPICAL_ARTERY_MM):
        case.doubts.append(
            "One of the scans does not reach all of the arteries; give scans of the whole head."
        )
    case.details["locator"] = {
        "trained_on": network.card["trained_on"],
        "candidates": [case.describe(candidate) for candidate in case.candidates],
    }


class LocateOcclusion(CaseStep):
    """Finds the best few candidates. If the user gave a point, only those near it are kept, as evidence."""

    stage = "locate"

    def __init__(self, *, candidates: int, weights: str | Path | None, device: torch.device) -> None:
        super().__init__()
        self.count, self.weights, self.device = candidates, weights and Path(weights), device

    @cached_property
    def network(self) -> Any:
        return load_runner(LOCATOR_BUNDLE, self.weights, {"device": self.device}).network

    def apply(self, case: StrokeCase) -> None:
        if case.atlas_point_mm is None:
            search_head(case, self.network, self.count)
        else:
            found = locate(case.aligned, self.network, self.count)
            case.candidates = [
                c for c in found if np.linalg.norm(c.atlas_mm - case.atlas_point_mm) <= NEAR_POINT_MM
            ]


class LocatorInferer(Inferer):
    """Returns a small ball round the occlusion, which is empty if no candidate is confident enough."""

    def __init__(self, *, candidates: int, min_confidence: float) -> None:
        self.count, self.min_confidence = candidates, min_confidence

    def __call__(self, inputs: Any, network: Any, *args: Any, **kwargs: Any) -> MetaTensor:
        case: StrokeCase = case_of(inputs)
        case.describe_model(network.card)
        search_head(case, network, self.count)
        if not case.candidates or case.candidates[0].confidence < self.min_confidence:
            return as_tensor(np.zeros((1,) * 5, dtype=bool), case.scan.affine, case)
        case.settle_on(case.candidates[0])
        centre_mm = case.aligned.to_ncct(case.candidates[0].atlas_mm)
        grid = Grid.covering(centre_mm + np.array([[-1], [1]]) * MARKER_RADIUS_MM, 0.5)
        ball = np.linalg.norm(grid.centres_mm - centre_mm, axis=-1) <= MARKER_RADIUS_MM
        return as_tensor(ball[None, None], grid.affine, case)
