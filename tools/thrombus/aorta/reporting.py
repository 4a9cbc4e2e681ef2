"""From the aorta's maps to a result: masks on the scan's own grid, measurements and pictures."""

import numpy as np

from thrombus.aorta.measurements import heights_mm, measure_sac, sac_levels_mm
from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.profile import Profile, profile_of
from thrombus.errors import InputError
from thrombus.nets.tensors import as_volume, case_of
from thrombus.pipeline.steps import Data, Step
from thrombus.report.result import Result
from thrombus.report.views import SOFT_TISSUE_HU, Display, Layer
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import points_of, resample, tight, uncropped

SPINE_REACH_MM = np.array([[-60, -110, -40], [60, 10, 40]])  # from the aorta's centreline
SPINE_STEP_MM = 2.0
MOST_SLICES, VIEW_MM = 41, 170  # of the report
SAVED_CURVES = ("distance_mm", "diameter_mm", "area_mm2", "centres_mm")


class ReportThrombus(Step):
    """Puts the mask on the scan's own grid under `pred`, and the `Result` under `result`."""

    stage = "measure"

    def __call__(self, data: Data) -> Data:
        case: AortaCase = case_of(data["pred"])
        maps = as_volume(data["pred"])
        thrombus, sac = (onto_scan(maps.with_array(share), case.scan.grid) for share in maps.array)
        searched = f"the {case.details['abdominal_aorta_mm']:.0f} mm of abdominal aorta that the scan shows"
        result = report_sac(case, thrombus, sac, searched)
        return {**data, "pred": result.mask, "result": result}


def onto_scan(share: Volume, grid: Grid) -> Volume | None:
    """A mask on as small a crop of `grid` as holds it; None if the share is zero everywhere."""
    if not share.array.any():
        return None
    part = tight(share)
    # Repeating the end slices serves the scan's last thin slices, which lie beyond them.
    width, depth, count = part.array.shape
    taller = part.grid.crop(np.s_[0:width, 0:depth, -1 : count + 1])
    padded = Volume(np.pad(part.array, ((0, 0), (0, 0), (1, 1)), "edge"), taller.affine)
    crop = grid.crop(grid.region_around(taller.corners_mm))
    return Volume(resample(padded, crop) > 0.5, crop.affine)


def report_sac(case: AortaCase, thrombus: Volume | None, sac: Volume | None, searched: str) -> Result:
    """Of two masks on crops of the scan. `sac` is all of the aorta, and is cut to the aneurysm here."""
    scan = case.scan
    marked = [tight(mask) for mask in (thrombus, sac) if mask and mask.array.any()]
    if not marked:
        raise InputError(f"{scan.source}: both masks are empty. Give a thrombus or a lumen to measure.")
    hu = scan.crop(scan.grid.region_around(np.vstack([mask.grid.corners_mm for mask in marked])))
    in_clot, in_sac = (uncropped(mask, hu.grid).view(bool) for mask in (thrombus, sac))
    clot, aorta, channel = map(hu.with_array, (in_clot, in_sac | in_clot, in_sac & ~in_clot))
    profile = profile_of(aorta, channel)
    bottom_mm, top_mm = levels_mm = sac_levels_mm(clot, aorta, profile)
    heights = heights_mm(hu)
    lumen = hu.with_array(channel.array & ((bottom_mm <= heights) & (heights <= top_mm)))
    masks = {"lumen": lumen, "sac": hu.with_array(lumen.array | clot.array)}
    volumes = {name: scan.with_array(uncropped(mask, scan.grid)) for name, mask in masks.items()}
    if clot.array.any() and _reaches_an_end(clot, scan.grid):
        case.warnings.append("The thrombus reaches the end of the scan, so its volume is a lower bound.")
    if profile:
        volumes["spine"] = _spine(case, profile)
        case.details["max_diameter_ras_mm"] = profile.widest_mm.round(1).tolist()
        case.details["profile"] = {name: getattr(profile, name).round(1).tolist() for name in SAVED_CURVES}
    centre_mm = profile.widest_mm if profile else points_of(aorta).mean(axis=0)
    return case.result(
        uncropped(clot, scan.grid),
        vars(measure_sac(clot, lumen, hu, profile, levels_mm)),
        searched=searched,
        volumes=volumes,
        display=_display(scan, {"lumen": channel, "thrombus": clot}, centre_mm, levels_mm),
    )


def _display(
    scan: Volume, masks: dict[str, Volume], centre_mm: Array, levels_mm: tuple[float, float]
) -> Display:
    bottom_mm, top_mm = levels_mm
    slices = min(int(top_mm - bottom_mm) // 2 + 5, MOST_SLICES)
    return Display(
        layers=[Layer("CTA", scan, SOFT_TISSUE_HU)],
        centre_mm=centre_mm,
        width_mm=VIEW_MM,
        outlines={name: tight(mask) for name, mask in masks.items() if mask.array.any()},
        levels_mm=np.linspace(bottom_mm - 5, top_mm + 5, slices).tolist(),
    )


def _reaches_an_end(clot: Volume, scan: Grid) -> bool:
    axis = np.abs(scan.affine[2, :3] / scan.spacing_mm).argmax()
    index = scan.to_index(tight(clot, 0).grid.corners_mm)[:, axis].round()
    return bool(index.min() <= 0 or index.max() >= scan.shape[axis] - 1)


def _spine(case: AortaCase, profile: Profile) -> Volume:
    """A coarse copy of what lies behind the aorta, by which a later visit is matched to this one."""
    grid = Grid.covering(np.vstack([profile.centres_mm + reach for reach in SPINE_REACH_MM]), SPINE_STEP_MM)
    return Volume(resample(case.slices.source, grid, outside=2 * AIR_HU).astype(np.int16), grid.affine)
