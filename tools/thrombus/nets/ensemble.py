"""The folds of a cross-validation, answering as one network."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class Ensemble(nn.Module):
    """Averages its members' logits. `maps`, `refine`, `reach` and `volumetric` serve the aneurysm."""

    def __init__(self, members: Sequence[Any]) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        first = members[0]
        self.card = first.card | {
            "trained_on": f"{len(members)} folds, the first of {first.card['trained_on']}"
        }
        self.reach, self.volumetric = getattr(first, "reach", 0), getattr(first, "volumetric", False)

    def forward(self, inputs: Tensor) -> Tensor:
        return _mean([member(inputs) for member in self.members])

    def maps(self, slices: Tensor) -> Tensor:
        return _mean([member.maps(slices) for member in self.members])

    def refine(self, slices: Tensor, logits: Tensor) -> Iterator[Tensor]:
        return map(_mean, zip(*(member.refine(slices, logits) for member in self.members), strict=True))


def _mean(logits: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(logits)).mean(dim=0)
