"""The locator's loss, and the score that picks its best epoch."""

import numpy as np
from ignite.metrics import Metric
from torch import Tensor, nn
from torch.nn import functional

from thrombus.stroke.locator import (
    ANSWER_MM,
    CANDIDATE_MM,
    CLOT,
    FIRST_SITE,
    POINT,
    point_log_probabilities,
    read_candidates,
)


class LocatorLoss(nn.Module):
    """Cross-entropy of the point and of the site. The coarse clot map is there to speed learning up."""

    def __init__(self, *, clot_weight: float, site_weight: float) -> None:
        super().__init__()
        self.clot_weight, self.site_weight = clot_weight, site_weight

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        voxels, none = point_log_probabilities(logits)
        blob = target[:, POINT].reshape(voxels.shape)
        point = -((blob * voxels).sum() + ((1 - blob.sum(dim=-1)) * none).sum())
        site = -(target[:, FIRST_SITE:] * logits[:, FIRST_SITE:].log_softmax(dim=1)).sum()
        clot = functional.binary_cross_entropy_with_logits(logits[:, CLOT], target[:, CLOT], reduction="sum")
        return (point + self.site_weight * site + self.clot_weight * clot) / len(logits)


class RightAnswers(Metric):
    """The share of heads whose occlusion is found near its place, or that are rightly called open."""

    required_output_keys = ("pred", "label")

    def reset(self) -> None:
        self.answers: list[bool] = []

    def update(self, output: tuple[Tensor, Tensor]) -> None:
        for logits, target in zip(*output, strict=True):
            found = [best for best in read_candidates(logits[None], 1) if best.confidence > 0.5]
            blob = target[POINT].cpu().numpy()
            if blob.any() and found:
                true_mm = ANSWER_MM[np.unravel_index(blob.argmax(), blob.shape)]
                self.answers.append(bool(np.linalg.norm(found[0].atlas_mm - true_mm) <= CANDIDATE_MM))
            else:
                self.answers.append(not blob.any() and not found)

    def compute(self) -> float:
        return float(np.mean(self.answers))
