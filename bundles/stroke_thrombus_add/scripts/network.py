"""Two encoders, NCCT and CTA, fused by adding their features."""

from typing import Any

from torch import Tensor, nn

from thrombus.nets.fusion_unet import FusionUNet


class Add(nn.Module):
    def forward(self, ncct: Tensor, cta: Tensor) -> Tensor:
        return ncct + cta


class AddUNet(FusionUNet):
    def __init__(self, **options: Any) -> None:
        super().__init__(scans=2, fusion=lambda _: Add(), **options)
