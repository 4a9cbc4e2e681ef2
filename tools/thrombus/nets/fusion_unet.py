"""The stroke paper's 3D U-Net, with one encoder or with one for each scan."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from thrombus.nets.conv3d import Conv3d, convolutions
from thrombus.nets.precision import autocast, store_channels_last
from thrombus.nets.weights import Card, DescribedNetwork

LEVELS = 4


def centred(scaled: Tensor) -> Tensor:
    """Brain near 0, and a clot's contrast near 1."""
    return (scaled.as_subclass(Tensor) - 0.3) * 4


class FusionUNet(DescribedNetwork):
    """Boxes (batch, scans, X, Y, Z) scaled to 0-1 in, thrombus logits (batch, 1, X, Y, Z) out.

    Further channels are ignored, and each side must be a multiple of 16.
    `fusion(channels)` makes a module that merges the encoders'
    features at one level; without it, all scans enter one encoder as channels. Group normalisation,
    if on, behaves the same in training and inference, but lets a box's size affect its result.
    """

    def __init__(
        self,
        *,
        scans: int,
        width: int,
        fusion: Callable[[int], nn.Module] | None = None,
        normalise: bool = False,
        precision: str = "auto",
        card: Card | None = None,
    ) -> None:
        super().__init__(card)
        self.scans, self.precision = scans, precision
        widths = [width * 2**level for level in range(LEVELS)]
        inputs = [1] * scans if fusion else [scans]
        self.encoders = nn.ModuleList(
            nn.ModuleList(convolutions(a, b, b, normalise=normalise) for a, b in pairwise([first, *widths]))
            for first in inputs
        )
        self.fusions = nn.ModuleList(fusion(w) if fusion else nn.Identity() for w in widths)
        self.bottom = convolutions(widths[-1], widths[-1], 2 * widths[-1], normalise=normalise)
        self.halvings = nn.ModuleList(convolutions(2 * w, w, normalise=normalise) for w in reversed(widths))
        self.decoders = nn.ModuleList(
            convolutions(2 * w, w, w, normalise=normalise) for w in reversed(widths)
        )
        self.head = Conv3d(width, 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -4.0)  # clot fills about 1% of a box
        store_channels_last(self)

    def forward(self, boxes: Tensor) -> Tensor:
        streams = [
            part.contiguous(memory_format=torch.channels_last_3d)
            for part in centred(boxes[:, : self.scans]).chunk(len(self.encoders), dim=1)
        ]
        with autocast(boxes.device, self.precision):
            skips: list[Tensor] = []
            for fusion, *stages in zip(self.fusions, *self.encoders, strict=True):
                if skips:
                    streams = [functional.max_pool3d(stream, 2) for stream in streams]
                streams = [stage(stream) for stage, stream in zip(stages, streams, strict=True)]
                skips.append(fusion(*streams))
            features = self.bottom(functional.max_pool3d(skips[-1], 2))
            for halving, decoder in zip(self.halvings, self.decoders, strict=True):
                larger = functional.interpolate(
                    features, scale_factor=2, mode="trilinear", align_corners=True
                )
                features = decoder(torch.cat([skips.pop(), halving(larger)], dim=1))
            return self.head(features).float()
