"""Two encoders, NCCT and CTA, fused by concatenation and a convolution."""

from typing import Any

import torch
from torch import Tensor, nn

from thrombus.nets.conv3d import convolutions
from thrombus.nets.fusion_unet import FusionUNet


class Concatenate(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = convolutions(2 * channels, channels)

    def forward(self, ncct: Tensor, cta: Tensor) -> Tensor:
        return self.mix(torch.cat([ncct, cta], dim=1))


class ConcatUNet(FusionUNet):
    def __init__(self, **options: Any) -> None:
        super().__init__(scans=2, fusion=Concatenate, **options)
