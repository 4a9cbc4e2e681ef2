"""How long nnU-Net's default 3D network would take over a scan, with a sliding window and no mirroring."""

from functools import cache

import numpy as np
import torch
from monai.networks.nets import DynUNet
from timing import timed

from thrombus.nets.precision import pick_device

WINDOW_VOXELS, OVERLAP = 128, 0.5
FEATURES = (32, 64, 128, 256, 320, 320)


@cache
def window_s() -> float:
    """Of MONAI's implementation. Like nnU-Net, it uses half precision on a GPU only."""
    strides, device = [1] + [2] * (len(FEATURES) - 1), pick_device()
    network = DynUNet(3, 1, 2, [3] * len(FEATURES), strides, strides[1:], FEATURES).to(device).eval()
    window = torch.rand(1, 1, *[WINDOW_VOXELS] * 3, device=device)
    with torch.inference_mode(), torch.autocast(device.type, enabled=device.type == "cuda"):
        return min(timed(lambda: network(window))[0] for _ in range(2))


def nnunet_s(shape: tuple[int, ...]) -> float:
    """Two windows are timed and the rest are counted. Reading and resampling are left out, in its favour."""
    steps = np.ceil(np.maximum(np.subtract(shape, WINDOW_VOXELS), 0) / (WINDOW_VOXELS * OVERLAP)) + 1
    return float(steps.prod() * window_s())
