"""The whole model: an attention backbone, and optionally the Bi-CLSTM on its maps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from thrombus.bundles.aaa_thrombus_biclstm.scripts import backbones
from thrombus.bundles.aaa_thrombus_biclstm.scripts.biclstm import BiClstm
from thrombus.bundles.aaa_thrombus_biclstm.scripts.mask_rcnn import MaskRcnn
from thrombus.errors import InputError
from thrombus.nets.precision import autocast, store_channels_last
from thrombus.nets.weights import Card, DescribedNetwork

BACKBONES = {
    "mask_rcnn": MaskRcnn,
    "unet": backbones.UNet,
    "unet_plus_plus": backbones.UNetPlusPlus,
    "mhed": backbones.ModifiedHed,
    "unet_3d": backbones.UNet3d,
}


class BiClstmNetwork(DescribedNetwork):
    """Sequences (batch, channels, S, X, Y) in; logits of thrombus and lumen (batch, 2, S, X, Y) out.

    A `sequence_length` of 1 leaves the Bi-CLSTM out.
    """

    def __init__(
        self,
        *,
        channels: int,
        backbone: str,
        features: Sequence[int],
        filters: int,
        sequence_length: int,
        corrects_map: bool = True,
        mask_rcnn: Mapping[str, Any] | None = None,
        precision: str = "auto",
        card: Card | None = None,
    ) -> None:
        super().__init__(card)
        if backbone not in BACKBONES:
            raise InputError(f"There is no backbone {backbone}. Choose one of {', '.join(BACKBONES)}.")
        self.precision = precision
        options = mask_rcnn if mask_rcnn and backbone == "mask_rcnn" else {}
        self.backbone: backbones.Backbone = BACKBONES[backbone](channels, features, **options)
        self.biclstm = (
            BiClstm(channels, filters, sequence_length=sequence_length, corrects_map=corrects_map)
            if sequence_length > 1
            else None
        )
        store_channels_last(self)

    @property
    def reach(self) -> int:
        """How many slices on each side the Bi-CLSTM reads."""
        return self.biclstm.reach if self.biclstm else 0

    @property
    def volumetric(self) -> bool:
        return self.backbone.volumetric

    def maps(self, slices: Tensor) -> Tensor:
        """The backbone's logits for slices (S, channels, X, Y) of any size."""
        x, y = slices.shape[2:]
        padded = nn.functional.pad(slices, (0, -y % 16, 0, -x % 16))
        with autocast(slices.device, self.precision):
            return self.backbone(padded.contiguous(memory_format=torch.channels_last))[..., :x, :y].float()

    def refine(self, slices: Tensor, logits: Tensor, batch_size: int = 8) -> Iterator[Tensor]:
        """Batches of logits for all but the `reach` slices at each end. Each slice is encoded once."""
        if self.biclstm is None:
            yield logits
            return
        kept: tuple[Tensor, ...] = ()
        for batch in zip(slices.split(batch_size), logits.split(batch_size), strict=True):
            with autocast(slices.device, self.precision):
                encoded = self.biclstm.encode(*batch)
                if kept:
                    encoded = tuple(torch.cat(pair) for pair in zip(kept, encoded, strict=True))
                kept = tuple(part[-2 * self.reach :] for part in encoded)
                if len(encoded[0]) <= 2 * self.reach:
                    continue
                refined = self.biclstm.decode(encoded).float()
            yield refined

    def forward(self, sequences: Tensor) -> Tensor:
        count = sequences.shape[2]
        with_ends_repeated = torch.arange(-self.reach, count + self.reach).clamp(0, count - 1)
        results = []
        for slices in sequences.as_subclass(Tensor).transpose(1, 2):
            logits = self.maps(slices)
            results.append(
                torch.cat(list(self.refine(slices[with_ends_repeated], logits[with_ends_repeated])))
            )
        return torch.stack(results).transpose(1, 2)
