"""A small U-Net that reads each hemisphere beside the mirror image of the other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from thrombus.nets.conv3d import Conv3d, convolutions
from thrombus.nets.fusion_unet import centred
from thrombus.nets.precision import autocast, store_channels_last
from thrombus.nets.weights import Card, DescribedNetwork
from thrombus.stroke.locator import CLOT, FIRST_SITE, POINT, SITES


class OcclusionLocator(DescribedNetwork):
    """NCCT and CTA (batch, 2, X, Y, Z), centred on the midline, in; logits at half the resolution out.

    Both hemispheres pass through the same weights, so mirroring the input exactly mirrors the answer.
    """

    def __init__(self, *, width: int, precision: str = "auto", card: Card | None = None) -> None:
        super().__init__(card)
        self.precision = precision
        widths = (width, 2 * width, 3 * width)
        self.stem = Conv3d(4, width, 4, stride=2, padding=1)
        self.position = Conv3d(3, width, 1)
        self.encoders = nn.ModuleList(
            [
                convolutions(width, width),
                convolutions(width, widths[1], widths[1]),
                convolutions(widths[1], widths[2], widths[2], widths[2]),
            ]
        )
        self.narrowings = nn.ModuleList(Conv3d(widths[i + 1], widths[i], 1) for i in (1, 0))
        self.decoders = nn.ModuleList(convolutions(widths[i], widths[i]) for i in (1, 0))
        self.head = Conv3d(width, FIRST_SITE + len(SITES), 1)
        with torch.no_grad():
            bias = self.head.get_parameter("bias")
            bias[POINT], bias[CLOT] = -10.5, -5.0  # at first, even odds of an occlusion
        store_channels_last(self)

    def forward(self, heads: Tensor) -> Tensor:
        left, right = centred(heads).chunk(2, dim=2)
        outwards = left.flip(2), right
        pairs = torch.cat([torch.cat(outwards, dim=1), torch.cat(outwards[::-1], dim=1)])
        with autocast(heads.device, self.precision):
            features = self.stem(pairs.contiguous(memory_format=torch.channels_last_3d))
            axes = [torch.linspace(-1, 1, n, device=heads.device) for n in features.shape[2:]]
            places = torch.stack(torch.meshgrid(axes, indexing="ij")).expand(len(pairs), -1, -1, -1, -1)
            features = features + self.position(places.contiguous(memory_format=torch.channels_last_3d))
            features = functional.leaky_relu(features, 0.05)
            skips: list[Tensor] = []
            for encoder in self.encoders:
                skips.append(encoder(functional.max_pool3d(skips[-1], 2) if skips else features))
            features = skips.pop()
            for narrowing, decoder in zip(self.narrowings, self.decoders, strict=True):
                skip = skips.pop()
                features = decoder(skip + functional.interpolate(narrowing(features), skip.shape[2:]))
        left, right = self.head(features.float()).chunk(2)  # bfloat16 is too coarse for logits of 10
        return torch.cat([left.flip(2), right], dim=2)
