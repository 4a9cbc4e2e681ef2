"""3D convolutions that take the quick path on a CPU."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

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
