"""One encoder, which reads the NCCT alone."""

from typing import Any

from thrombus.nets.fusion_unet import FusionUNet


class NcctUNet(FusionUNet):
    def __init__(self, **options: Any) -> None:
        super().__init__(scans=1, **options)
