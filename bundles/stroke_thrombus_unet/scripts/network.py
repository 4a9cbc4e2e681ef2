"""One encoder, with the NCCT and the CTA as its two channels."""

from typing import Any

from thrombus.nets.fusion_unet import FusionUNet


class OneEncoderUNet(FusionUNet):
    def __init__(self, **options: Any) -> None:
        super().__init__(scans=2, **options)
