"""The second stage: residual blocks, a convolutional LSTM in each direction, fusion and head."""

import torch
from torch import Tensor, nn

from thrombus.bundles.aaa_thrombus_biclstm.scripts.backbones import MAPS
from thrombus.errors import InputError
from thrombus.nets.convlstm import ConvLstm

MAP_LOGIT_LIMIT = 6.0  # so that the head can still overturn a map that is sure and wrong


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(channels, filters, 3, padding=1, bias=False),
            nn.BatchNorm2d(filters),
            nn.ReLU(inplace=True),
            nn.Conv2d(filters, filters, 3, padding=1, bias=False),
            nn.BatchNorm2d(filters),
        )
        self.shortcut = nn.Identity() if channels == filters else nn.Conv2d(channels, filters, 1)

    def forward(self, features: Tensor) -> Tensor:
        return (self.body(features) + self.shortcut(features)).relu_()


class BiClstm(nn.Module):
    """Each direction reads from its end of a sequence to the centre slice.

    With `corrects_map` the head's output is added to the centre map, so training starts from the
    backbone's answer instead of from nothing.
    """

    def __init__(self, channels: int, filters: int, *, sequence_length: int, corrects_map: bool) -> None:
        super().__init__()
        if sequence_length not in (3, 5, 7):
            raise InputError(f"sequence_length is {sequence_length}. Set it to 3, 5 or 7.")
        self.reach, self.corrects_map = sequence_length // 2, corrects_map
        self.blocks = nn.Sequential(ResidualBlock(channels + MAPS, filters), ResidualBlock(filters, filters))
        self.upward, self.downward = ConvLstm(filters, filters // 2), ConvLstm(filters, filters // 2)
        last = nn.Conv2d(filters, MAPS, 1)
        self.head = nn.Sequential(nn.Conv2d(filters, filters, 3, padding=1), nn.ReLU(inplace=True), last)
        if corrects_map:
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.get_parameter("bias"))

    def encode(self, slices: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        """All the work that depends on one slice alone."""
        pairs = torch.cat([slices, logits.sigmoid()], dim=1).contiguous(memory_format=torch.channels_last)
        features = self.blocks(pairs)
        limited = logits.clamp(-MAP_LOGIT_LIMIT, MAP_LOGIT_LIMIT)
        return self.upward.from_input(features), self.downward.from_input(features), limited

    def decode(self, encoded: tuple[Tensor, ...], sequences: int = 1) -> Tensor:
        """Logits for every slice that has `reach` others on each side.

        Several sequences of one length may be interleaved: slice 0 of each, then slice 1 of each.
        """
        upward, downward, logits = encoded
        count = len(logits) - 2 * self.reach * sequences
        windows = [slice(i * sequences, i * sequences + count) for i in range(2 * self.reach + 1)]
        from_below = self.upward([upward[window] for window in windows[: self.reach + 1]])
        from_above = self.downward([downward[window] for window in reversed(windows[self.reach :])])
        refined = self.head(torch.cat([from_below, from_above], dim=1))
        return refined + logits[windows[self.reach]] if self.corrects_map else refined
