"""Between our volumes and MONAI's tensors."""

from typing import Any

import torch
from monai.data import MetaTensor

from thrombus.scan.grid import Array, Volume


def as_tensor(array: Array, affine: Array, case: Any = None) -> MetaTensor:
    """Shares the array's memory. A pipeline's `case` travels in the metadata."""
    meta = {"case": case} if case else {}
    return MetaTensor(torch.from_numpy(array), meta=meta | {"affine": torch.tensor(affine), "space": "RAS"})


def as_volume(tensor: MetaTensor) -> Volume:
    """The spatial geometry of a tensor, with or without a batch axis; its channels stay first."""
    array = tensor.as_tensor().reshape(tensor.shape[-4:]).cpu().numpy()
    return Volume(array, tensor.affine.reshape(4, 4).cpu().numpy())


def case_of(tensor: MetaTensor) -> Any:
    case = tensor.meta["case"]
    return case[0] if isinstance(case, list) else case  # collating a batch puts it in a list
