"""Networks that give each slice its attention maps, one for thrombus and one for lumen."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from monai.networks.nets import BasicUNet, BasicUNetPlusPlus
from torch import Tensor, nn
from torch.nn import functional

from thrombus.training.plan import Criterion

MAPS = 2
RARE_LOGIT = -4.0  # both classes fill a few percent of a crop


class Backbone(nn.Module):
    """Slices (S, channels, X, Y) in, logits (S, 2, X, Y) out. X and Y are multiples of 16."""

    volumetric = False  # True if a slice's maps depend on the slices beside it

    def loss(self, sequences: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        """For a batch of sequences, (B, S, channels, X, Y)."""
        return criterion(self(sequences.flatten(0, 1)), labels.flatten(0, 1))


class UNet(Backbone):
    def __init__(self, channels: int, features: Sequence[int]) -> None:
        super().__init__()
        self.net = BasicUNet(2, channels, MAPS, (*features, features[0]), norm="batch", bias=False)
        nn.init.constant_(self.net.final_conv.bias, RARE_LOGIT)

    def forward(self, slices: Tensor) -> Tensor:
        return self.net(slices)


class UNetPlusPlus(Backbone):
    def __init__(self, channels: int, features: Sequence[int]) -> None:
        super().__init__()
        self.net = BasicUNetPlusPlus(2, channels, MAPS, (*features, features[0]), norm="batch", bias=False)
        nn.init.constant_(self.net.final_conv_0_4.bias, RARE_LOGIT)

    def forward(self, slices: Tensor) -> Tensor:
        return self.net(slices)[0]


class ModifiedHed(Backbone):
    """A VGG-16 trunk whose three deepest side outputs are summed; the fine, edge-seeking ones are dropped."""

    def __init__(self, channels: int, features: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(
                    nn.Sequential(nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.ReLU(True))
                    for a, b in pairwise([before, *[after] * depth])
                )
            )
            for (before, after), depth in zip(pairwise([channels, *features]), (2, 2, 3, 3, 3), strict=True)
        )
        self.sides = nn.ModuleList(nn.Conv2d(width, MAPS, 1) for width in features[2:])

    def forward(self, slices: Tensor) -> Tensor:
        levels = [self.stages[0](slices)]
        for stage in self.stages[1:]:
            levels.append(stage(functional.max_pool2d(levels[-1], 2)))
        sides = [
            functional.interpolate(side(level), slices.shape[2:], mode="bilinear")
            for side, level in zip(self.sides, levels[2:], strict=True)
        ]
        return torch.stack(sides).sum(dim=0) + RARE_LOGIT


class UNet3d(Backbone):
    """The volumetric comparator. The slices that it is given must be consecutive."""

    volumetric = True
    DEPTH = 16  # its four poolings need this many slices

    def __init__(self, channels: int, features: Sequence[int]) -> None:
        super().__init__()
        self.net = BasicUNet(3, channels, MAPS, (*features, features[0]), norm="batch", bias=False)
        nn.init.constant_(self.net.final_conv.bias, RARE_LOGIT)

    def forward(self, slices: Tensor) -> Tensor:
        return self._sequences(slices[None])[0]

    def loss(self, sequences: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        return criterion(self._sequences(sequences).flatten(0, 1), labels.flatten(0, 1))

    def _sequences(self, sequences: Tensor) -> Tensor:
        count = sequences.shape[1]
        volumes = functional.pad(sequences.transpose(1, 2), (0, 0, 0, 0, 0, -count % self.DEPTH), "replicate")
        return self.net(volumes.contiguous(memory_format=torch.channels_last_3d)).transpose(1, 2)[:, :count]
