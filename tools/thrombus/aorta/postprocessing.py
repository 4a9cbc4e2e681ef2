"""From probabilities to a result: which vessel is the aorta, and which thrombus belongs to it."""

import numpy as np
from scipy import ndimage

from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.slices import LUMEN, THROMBUS
from thrombus.box import Box
from thrombus.errors import InconclusiveError
from thrombus.pipeline.case import Data, Step, as_tensor, as_volume, case_of
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample

MIN_AORTA_MM2 = 70  # a lumen 9.5 mm wide; the arteries of the neck and legs are narrower
MIN_LUMEN_HU = 90  # unenhanced blood stays under 70
BRIDGED_SLICES = 2  # of lumen lost to streaks
LUNG_HU = -500
LUNG_WINDOW_MM = ((-70, 70), (-50, 5))  # beside and behind the aorta, where bowel gas is rare
MAX_LUNG_SHARE = 0.03
MIN_ABDOMINAL_MM = 25  # of aorta, to say anything
FULL_ABDOMINAL_MM = 50  # and to say that it holds no thrombus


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
        aorta = _find_aorta(case, Volume(maps.array[LUMEN] > 0.5, maps.affine), maps.array[THROMBUS] > 0.5)
        region = Box.around(aorta).grown(2, 2)
        x, y, z = (
            slice(max(a, 0), min(b, n))
            for a, b, n in zip(region.start, region.stop, aorta.shape, strict=True)
        )
        probability = Volume(maps.array[THROMBUS], maps.affine).crop((x, y, z))
        lumen = aorta[x, y, z] & (maps.array[LUMEN, x, y, z] > 0.5)
        abdominal = _abdominal_slices(case, probability.with_array(lumen))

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


def _find_aorta(case: AortaCase, lumen: Volume, thrombus: Array) -> Array:
    """The lumen and thrombus of the vessel whose wide lumen runs through the most slices."""
    vessel = lumen.array | thrombus
    pieces, count = ndimage.label(ndimage.maximum_filter(vessel, (3, 3, 2 * BRIDGED_SLICES - 1)))
    slices = vessel.shape[2]
    keys = pieces[lumen.array] * slices + np.nonzero(lumen.array)[2]
    areas_mm2 = np.bincount(keys, minlength=(count + 1) * slices) * lumen.grid.spacing_mm[0] ** 2
    wide_slices = (areas_mm2.reshape(-1, slices) >= MIN_AORTA_MM2).sum(axis=1)
    if wide_slices.max() * lumen.grid.spacing_mm[2] < MIN_ABDOMINAL_MM:
        raise InconclusiveError(
            f"{case.scan.source}: no enhanced aorta was found. Give a CTA of the abdomen."
        )
    return vessel & (pieces == wide_slices.argmax())


def _abdominal_slices(case: AortaCase, lumen: Volume) -> Array:
    """Which slices show enhanced aorta with no lung beside it."""
    source, grid = case.slices.source, lumen.grid
    lumen_hu = np.median(resample(source, grid, outside=AIR_HU)[lumen.array])
    if lumen_hu < MIN_LUMEN_HU:
        raise InconclusiveError(
            f"{case.scan.source}: the aorta measures {lumen_hu:.0f} HU, so it has no contrast. Give a CTA."
        )
    abdominal = np.zeros(grid.shape[2], dtype=bool)
    for k in np.flatnonzero(lumen.array.any(axis=(0, 1))):
        centre_mm = grid.to_world((*np.argwhere(lumen.array[..., k]).mean(axis=0), k))
        window = Grid.covering(centre_mm + np.array([*LUNG_WINDOW_MM, (0, 0)]).T, 4.0)
        abdominal[k] = (resample(source, window) < LUNG_HU).mean() < MAX_LUNG_SHARE
    length_mm = float(abdominal.sum() * grid.spacing_mm[2])
    case.details["abdominal_aorta_mm"] = round(length_mm, 1)
    if length_mm < MIN_ABDOMINAL_MM:
        raise InconclusiveError(
            f"{case.scan.source}: it shows only {length_mm:.0f} mm of aorta below the lungs. Give a CTA of the abdomen."
        )
    if length_mm < FULL_ABDOMINAL_MM:
        case.doubts.append(f"The scan shows only {length_mm:.0f} mm of the abdominal aorta; give all of it.")
    return abdominal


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
