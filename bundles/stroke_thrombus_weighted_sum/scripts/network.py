"""Two encoders, NCCT and CTA, fused by a learnt weighted sum."""

from typing import Any

import torch
from torch import Tensor, nn

from thrombus.nets.conv3d import Conv3d
from thrombus.nets.fusion_unet import FusionUNet


class PerChannelSum(nn.Module):
    """The paper's Equation 1: F_i = k1_i * A_i + k2_i * B_i."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.full((2, channels), 0.6))

    def forward(self, ncct: Tensor, cta: Tensor) -> Tensor:
        k1, k2 = self.weights.to(ncct.dtype)[..., None, None, None]
        return torch.addcmul(ncct * k1, cta, k2)


class DenseSum(nn.Module):
    """A 1x1x1 convolution over all channels of both, which gives the paper's parameter count."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = Conv3d(2 * channels, channels, 1)

    def forward(self, ncct: Tensor, cta: Tensor) -> Tensor:
        return self.mix(torch.cat([ncct, cta], dim=1))


class WeightedSumUNet(FusionUNet):
    def __init__(self, *, fusion: str = "per_channel", **options: Any) -> None:
        super().__init__(scans=2, fusion={"per_channel": PerChannelSum, "dense": DenseSum}[fusion], **options)
