"""From the last box's mask to a result on the NCCT's grid."""

import numpy as np

from thrombus.box import clean_mask
from thrombus.pipeline.case import Data, Step, as_tensor, as_volume, case_of
from thrombus.scan.resample import paste_mask
from thrombus.stroke.case import StrokeCase


class CleanClot(Step):
    stage = "finish"

    def __init__(self, *, closing_voxels: int, min_component_voxels: int) -> None:
        super().__init__()
        self.options = {"closing_voxels": closing_voxels, "min_component_voxels": min_component_voxels}

    def __call__(self, data: Data) -> Data:
        box = as_volume(data["pred"])
        cleaned = clean_mask(box.array[0], **self.options)
        return {**data, "pred": as_tensor(cleaned[None], box.affine, case_of(data["pred"]))}


class ReportClot(Step):
    """Puts the mask on the NCCT's grid under `pred`, and the `Result` under `result`."""

    stage = "finish"

    def __call__(self, data: Data) -> Data:
        case: StrokeCase = case_of(data["pred"])
        box = as_volume(data["pred"])
        clot = box.with_array(box.array[0])
        if clot.array.any():
            centre_mm = case.aligned.to_atlas(clot.grid.to_world(np.argwhere(clot.array).mean(axis=0)))
            case.details["side"] = "right" if centre_mm[0] > 0 else "left"
            case.details["site"] = case.site
        mask = paste_mask(clot, case.scan.grid)
        result = case.result(mask, searched=case.searched)
        return {**data, "pred": as_tensor(mask[None], case.scan.affine), "result": result}
