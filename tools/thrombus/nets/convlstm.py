"""The convolutional LSTM of Shi et al. 2015, with one peephole weight a channel so that any size fits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class ConvLstm(nn.Module):
    """The input's share of the gates is computed apart, so overlapping sequences can reuse it.

    `from_input` gives the input, forget, cell and output gates, in that order, with their biases.
    """

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(channels, 4 * hidden, 3, padding=1)
        self.from_hidden = nn.Conv2d(hidden, 4 * hidden, 3, padding=1, bias=False)
        self.peepholes = nn.Parameter(torch.zeros(3, hidden, 1))

    def forward(self, steps: Sequence[Tensor]) -> Tensor:
        """The last hidden state, given `from_input` of each step. The states start at zero."""
        input_peep, forget_peep, output_peep = self.peepholes[..., None].to(steps[0].dtype)
        write, _, candidate, read = _gates(steps[0])
        cell = write.sigmoid() * candidate.tanh()
        hidden = torch.addcmul(read, output_peep, cell).sigmoid() * cell.tanh()
        for step in steps[1:]:
            write, forget, candidate, read = _gates(step + self.from_hidden(hidden))
            kept = torch.addcmul(forget, forget_peep, cell).sigmoid() * cell
            cell = torch.addcmul(kept, torch.addcmul(write, input_peep, cell).sigmoid(), candidate.tanh())
            hidden = torch.addcmul(read, output_peep, cell).sigmoid() * cell.tanh()
        return hidden


def _gates(stacked: Tensor) -> list[Tensor]:
    # Channels-last chunks are strided, and tanh on them is not vectorised.
    return [gate.contiguous(memory_format=torch.channels_last) for gate in stacked.chunk(4, dim=1)]
