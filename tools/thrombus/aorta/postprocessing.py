"""Which of the network's thrombus belongs to the abdominal aorta."""

import numpy as np
from scipy import ndimage

from thrombus.aorta.anatomy import abdominal_slices, find_aorta
from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.slices import LUMEN, THROMBUS, filled_in_plane
from thrombus.box import Box
from thrombus.nets.tensors import as_tensor, as_volume, case_of
from thrombus.pipeline.case import expected_dice
from thrombus.pipeline.steps import Data, Step
from thrombus.scan.grid import Array, Grid, Volume


class KeepAorticThrombus(Step):
    """Leaves under `pred` the probabilities of thrombus and of sac, zero away from the findings that hold up.

    A finding touches the aortic lumen, reaches the abdomen, persists across slices and is thicker than
    a wall. Its confident core must do so, unless it is larger than the slivers that mimic thrombus.
    """

    stage = "finish"

    def __init__(
        self,
        *,
        sure_probability: float,
        min_length_mm: float,
        min_volume_mm3: float,
        min_unsure_volume_mm3: float,
        min_thickness_mm: float,
    ) -> None:
        super().__init__()
        self.sure_probability, self.min_length_mm = sure_probability, min_length_mm
        self.min_volume_mm3, self.min_thickness_mm = min_volume_mm3, min_thickness_mm
        self.min_unsure_volume_mm3 = min_unsure_volume_mm3

    def __call__(self, data: Data) -> Data:
        case: AortaCase = case_of(data["pred"])
        maps = as_volume(data["pred"])
        aorta = find_aorta(case, Volume(maps.array[LUMEN] > 0.5, maps.affine), maps.array[THROMBUS] > 0.5)
        x, y, z = Box.around(aorta).grown(2, 2).clipped_to(aorta.shape).region
        probability = Volume(maps.array[THROMBUS], maps.affine).crop((x, y, z))
        lumen = aorta[x, y, z] & (maps.array[LUMEN, x, y, z] > 0.5)
        abdominal = abdominal_slices(case, probability.with_array(lumen))

        kept = np.zeros_like(lumen)
        blobs, _ = ndimage.label(aorta[x, y, z] & (probability.array > 0.5), np.ones((3, 3, 3)))
        touching = np.unique(blobs[ndimage.maximum_filter(lumen, (5, 5, 1))])
        for label, place in enumerate(ndimage.find_objects(blobs), start=1):
            blob = blobs[place] == label
            core = blob & (probability.array[place] > self.sure_probability)
            evidence = ((core, self.min_volume_mm3), (blob, self.min_unsure_volume_mm3))
            holds_up = any(self._holds_up(*pair, probability.grid) for pair in evidence)
            if label in touching and abdominal[place[2]].any() and holds_up:
                kept[place] |= blob
        near = probability.array * ndimage.maximum_filter(kept, 3)  # its soft edge makes the outline smooth
        doubtful = near if kept.any() else probability.array * ndimage.maximum_filter(lumen, (9, 9, 1))
        case.certainty = expected_dice(doubtful, kept)
        levels = np.flatnonzero(abdominal | kept.any(axis=(0, 1)))
        lumen[..., : levels[0]] = lumen[..., levels[-1] + 1 :] = False
        sac = near + maps.array[LUMEN, x, y, z] * ndimage.maximum_filter(lumen, (3, 3, 1))
        sac = np.where(filled_in_plane(sac > 0.5) & (sac <= 0.5), 1, sac)  # stent struts, and calcium
        return {**data, "pred": as_tensor(np.stack([near, sac]), probability.affine, case)}

    def _holds_up(self, core: Array, min_volume_mm3: float, grid: Grid) -> bool:
        if core.sum() * grid.voxel_mm3 < min_volume_mm3:
            return False
        pixel_mm, _, slice_mm = grid.spacing_mm
        pixels = round(self.min_thickness_mm / pixel_mm)
        thick = ndimage.minimum_filter(core, (pixels, pixels, 1), mode="constant").any(axis=(0, 1))
        runs, _ = ndimage.label(thick)
        return bool(np.bincount(runs)[1:].max(initial=0) * slice_mm >= self.min_length_mm)
