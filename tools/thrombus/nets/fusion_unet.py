"""The stroke paper's 3D U-Net, with one encoder or with one for each scan."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from thrombus.nets.precision import autocast, store_channels_last
from thrombus.nets.weights import Card, DescribedNetwork

LEVELS = 4
NORM_GROUPS = 8


class Conv3d(nn.Conv3d):
    """Always uses oneDNN on a CPU. PyTorch sends a single small box down a path many times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and input.shape[2] == 2 and input.dtype == torch.bfloat16 and self.training:
            # With AVX-512 bfloat16, oneDNN gets the weights' gradient wrong at exactly this depth.
            with torch.autocast("cpu", enabled=False):
                return self.forward(input.float()).bfloat16()
        if input.is_cpu and torch.backends.mkldnn.is_available() and not torch.is_autocast_enabled("cpu"):
            assert not isinstance(self.padding, str)
            if self.training and len(input) == 1 and self.kernel_size[0] == 3 and input.shape[2] % 2 == 0:
                return self._in_halves(input)
            return torch.mkldnn_convolution(
                input, self.weight, self.bias, self.padding, self.stride, self.dilation, self.groups
            )
        return super().forward(input)

    def _in_halves(self, box: Tensor) -> Tensor:
        """The backward pass chooses its own path, and takes oneDNN only for a batch of two or more."""
        half = box.shape[2] // 2
        padded = functional.pad(box.movedim(1, -1), (0, 0, 0, 0, 0, 0, 1, 1))
        halves = torch.cat([padded[:, : half + 2], padded[:, half:]]).movedim(-1, 1)
        result = functional.conv3d(halves, self.weight, self.bias, padding=(0, 1, 1))
        return result.movedim(1, -1).flatten(0, 1)[None].movedim(-1, 1)


def convolutions(*channels: int, normalise: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(channels):
        convolution = Conv3d(before, after, 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        nn.init.zeros_(convolution.get_parameter("bias"))
        norm = nn.GroupNorm(NORM_GROUPS if after % NORM_GROUPS == 0 else 1, after)
        layers += [convolution, norm if normalise else nn.Identity(), nn.LeakyReLU(0.05, inplace=True)]
    return nn.Sequential(*layers)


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
