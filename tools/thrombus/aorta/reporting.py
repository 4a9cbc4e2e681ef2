"""From the aorta's maps to a result: masks on the scan's own grid, measurements and pictures."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from thrombus.aorta.measurements import heights_mm, measure_sac, sac_levels_mm
from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.profile import Profile, profile_of
from thrombus.errors import InputError
from thrombus.pipeline.case import Data, Step, as_tensor, as_volume, case_of
from thrombus.report.result import Result
from thrombus.report.views import SOFT_TISSUE_HU, Display, Layer
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample, tight

SPINE_REACH_MM = np.array([[-60, -110, -40], [60, 10, 40]])  # from the aorta's centreline
SPINE_STEP_MM = 2.0
MOST_SLICES = 41


class ReportThrombus(Step):
    """Puts the mask on the scan's own grid under `pred`, and the `Result` under `result`."""

    stage = "measure"

    def __call__(self, data: Data) -> Data:
        case: AortaCase = case_of(data["pred"])
        maps = as_volume(data["pred"])
        thrombus, sac = (onto_scan(maps.with_array(share), case.scan.grid) for share in maps.array)
        searched = f"the {case.details['abdominal_aorta_mm']:.0f} mm of abdominal aorta that the scan shows"
        result = report_sac(case, thrombus, sac, searched)
        return {**data, "pred": as_tensor(thrombus[None], case.scan.affine), "result": result}


def onto_scan(share: Volume, grid: Grid) -> Array:
    mask = np.zeros(grid.shape, dtype=np.uint8, order="F")
    if share.array.any():
        part = tight(share)
        # Repeating the end slices serves the scan's last thin slices, which lie beyond them.
        width, depth, count = part.array.shape
        taller = part.grid.crop(np.s_[0:width, 0:depth, -1 : count + 1])
        padded = Volume(np.pad(part.array, ((0, 0), (0, 0), (1, 1)), "edge"), taller.affine)
        region = grid.region_around(taller.corners_mm)
        mask[region] = resample(padded, grid.crop(region)) > 0.5
    return mask


def report_sac(case: AortaCase, thrombus: Array, sac: Array, searched: str) -> Result:
    """Of two masks on the scan's grid. `sac` is all of the aorta, and is cut to the aneurysm here."""
    scan, parts = case.scan, [case.scan.with_array(mask) for mask in (thrombus, sac) if mask.any()]
    if not parts:
        raise InputError(f"{scan.source}: both masks are empty. Give a thrombus or a lumen to measure.")
    region = scan.grid.region_around(np.vstack([tight(part).grid.corners_mm for part in parts]))
    hu = scan.crop(region)
    clot = hu.with_array(thrombus[region] > 0)
    aorta = hu.with_array((sac[region] > 0) | clot.array)
    channel = hu.with_array(aorta.array & ~clot.array)
    profile = profile_of(aorta, channel)
    bottom_mm, top_mm = levels_mm = sac_levels_mm(clot, aorta, profile)
    lumen = hu.with_array(channel.array & (heights_mm(hu) >= bottom_mm) & (heights_mm(hu) <= top_mm))
    volumes = {
        name: scan.with_array(np.zeros(scan.grid.shape, np.uint8, order="F")) for name in ("lumen", "sac")
    }
    volumes["lumen"].array[region], volumes["sac"].array[region] = lumen.array, lumen.array | clot.array
    if clot.array.any() and _reaches_an_end(clot, scan.grid):
        case.warnings.append("The thrombus reaches the end of the scan, so its volume is a lower bound.")
    outlines = {"lumen": channel} | ({"thrombus": clot} if clot.array.any() else {})
    display = Display(
        layers=[Layer("CTA", scan, SOFT_TISSUE_HU)],
        centre_mm=hu.grid.to_world(ndimage.center_of_mass(aorta.array))
        if profile is None
        else _widest_mm(profile),
        width_mm=170,
        outlines=outlines,
        levels_mm=np.linspace(
            bottom_mm - 5, top_mm + 5, min(int(top_mm - bottom_mm) // 2 + 5, MOST_SLICES)
        ).tolist(),
    )
    if profile:
        volumes["spine"] = _spine(case, profile)
        case.details["max_diameter_ras_mm"] = _widest_mm(profile).round(1).tolist()
        case.details["profile"] = {
            name: getattr(profile, name).round(1).tolist()
            for name in ("distance_mm", "diameter_mm", "area_mm2", "centres_mm")
        }
    measured = measure_sac(clot, lumen, hu, profile, levels_mm)
    return replace(case.result(thrombus, vars(measured), searched=searched), volumes=volumes, display=display)


def _widest_mm(profile: Profile) -> Array:
    return profile.centres_mm[profile.diameter_mm.argmax()]


def _reaches_an_end(clot: Volume, scan: Grid) -> bool:
    axis = np.abs(scan.affine[2, :3] / scan.spacing_mm).argmax()
    index = scan.to_index(tight(clot, 0).grid.corners_mm)[:, axis].round()
    return bool(index.min() <= 0 or index.max() >= scan.shape[axis] - 1)


def _spine(case: AortaCase, profile: Profile) -> Volume:
    """A coarse copy of what lies behind the aorta, by which a later visit is matched to this one."""
    grid = Grid.covering(np.vstack([profile.centres_mm + reach for reach in SPINE_REACH_MM]), SPINE_STEP_MM)
    return Volume(resample(case.slices.source, grid, outside=2 * AIR_HU).astype(np.int16), grid.affine)
