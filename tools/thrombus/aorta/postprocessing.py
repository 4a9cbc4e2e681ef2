"""From probabilities to a result: which thrombus belongs to the aorta, and its mask on the scan."""

import numpy as np
from scipy import ndimage

from thrombus.aorta.anatomy import abdominal_slices, find_aorta
from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.slices import LUMEN, THROMBUS
from thrombus.box import Box
from thrombus.pipeline.case import Data, Step, as_tensor, as_volume, case_of
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import resample


class KeepAorticThrombus(Step):
    """Leaves under `pred` the thrombus probability, zero away from the findings that hold up.

    A finding touches the aortic lumen, reaches the abdomen, and has a confident core that persists
    across slices and is thicker than a wall.
    """

    stage = "finish"

    def __init__(
        self, *, sure_probability: float, min_length_mm: float, min_volume_mm3: float, min_thickness_mm: float
    ) -> None:
        super().__init__()
        self.sure_probability, self.min_length_mm = sure_probability, min_length_mm
        self.min_volume_mm3, self.min_thickness_mm = min_volume_mm3, min_thickness_mm

    def __call__(self, data: Data) -> Data:
        case: AortaCase = case_of(data["pred"])
        maps = as_volume(data["pred"])
        aorta = find_aorta(case, Volume(maps.array[LUMEN] > 0.5, maps.affine), maps.array[THROMBUS] > 0.5)
        region = Box.around(aorta).grown(2, 2)
        x, y, z = (
            slice(max(a, 0), min(b, n))
            for a, b, n in zip(region.start, region.stop, aorta.shape, strict=True)
        )
        probability = Volume(maps.array[THROMBUS], maps.affine).crop((x, y, z))
        lumen = aorta[x, y, z] & (maps.array[LUMEN, x, y, z] > 0.5)
        abdominal = abdominal_slices(case, probability.with_array(lumen))

        kept = np.zeros_like(lumen)
        blobs, _ = ndimage.label(aorta[x, y, z] & (probability.array > 0.5), np.ones((3, 3, 3)))
        touching = np.unique(blobs[ndimage.maximum_filter(lumen, (5, 5, 1))])
        for label, place in enumerate(ndimage.find_objects(blobs), start=1):
            blob = blobs[place] == label
            core = blob & (probability.array[place] > self.sure_probability)
            if label in touching and abdominal[place[2]].any() and self._holds_up(core, probability.grid):
                kept[place] |= blob
        near = probability.array * ndimage.maximum_filter(kept, 3)  # its soft edge makes the outline smooth
        return {**data, "pred": as_tensor(near[None], probability.affine, case)}

    def _holds_up(self, core: Array, grid: Grid) -> bool:
        if core.sum() * grid.voxel_mm3 < self.min_volume_mm3:
            return False
        pixel_mm, _, slice_mm = grid.spacing_mm
        pixels = round(self.min_thickness_mm / pixel_mm)
        thick = ndimage.minimum_filter(core, (pixels, pixels, 1), mode="constant").any(axis=(0, 1))
        runs, _ = ndimage.label(thick)
        return bool(np.bincount(runs)[1:].max(initial=0) * slice_mm >= self.min_length_mm)


class ReportThrombus(Step):
    """Puts the mask on the scan's own grid under `pred`, and the `Result` under `result`."""

    stage = "finish"

    def __call__(self, data: Data) -> Data:
        case: AortaCase = case_of(data["pred"])
        maps, grid = as_volume(data["pred"]), case.scan.grid
        mask = np.zeros(grid.shape, dtype=np.uint8, order="F")
        if maps.array.any():
            found = Volume(maps.array[0], maps.affine)
            box = Box.around(found.array > 0)
            # Repeating the end slices serves the scan's last thin slices, which lie beyond them.
            ends = ((0, 0), (0, 0), (1, 1))
            padded = Volume(
                np.pad(found.array[box.region], ends, "edge"),
                found.grid.crop(box.grown((0, 0, 1), (0, 0, 1)).region).affine,
            )
            region = grid.region_around(padded.grid.corners_mm)
            mask[region] = resample(padded, grid.crop(region)) > 0.5
            if _reaches_an_end(case, found):
                case.warnings.append(
                    "The thrombus reaches the end of the scan, so its volume is a lower bound."
                )
        searched = f"the {case.details['abdominal_aorta_mm']:.0f} mm of abdominal aorta that the scan shows"
        result = case.result(mask, searched=searched)
        return {**data, "pred": as_tensor(mask[None], case.scan.affine), "result": result}


def _reaches_an_end(case: AortaCase, found: Volume) -> bool:
    levels = np.flatnonzero((found.array > 0.5).any(axis=(0, 1)))[[0, -1]]
    low, high = case.slices.grid.to_index(found.grid.to_world([(0, 0, k) for k in levels]))[:, 2].round()
    return bool(low <= 0 or high >= case.slices.grid.shape[2] - 1)
