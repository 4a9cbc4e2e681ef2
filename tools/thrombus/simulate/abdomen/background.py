"""Abdomens to paint into, each with the course of its aorta."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from numpy.random import Generator
from scipy import ndimage

from thrombus.errors import InputError
from thrombus.scan.grid import Array, Volume
from thrombus.scan.read import load_scan
from thrombus.scan.resample import canonical
from thrombus.simulate.texture import log_uniform, scanner_noise, wiggle

CENTRELINES = "aorta_centrelines.json"


@dataclass(frozen=True, kw_only=True)
class AbdomenBackground:
    """`scan` is axial, with axes along R, A and S. The lists have an entry for each of `aorta_slices`."""

    name: str
    scan: Volume
    aorta_slices: Array  # rising; empty for an unenhanced scan
    centres_mm: Array  # (x, y)
    radii_mm: Array
    lumen_hu: float

    def height_mm(self, slices: Array | int) -> Array:
        return self.scan.affine[2, 3] + self.scan.affine[2, 2] * np.asarray(slices)

    def aorta_at(self, height_mm: float) -> tuple[complex, float]:
        """The lumen's centre as x + iy, and its radius."""
        heights = self.height_mm(self.aorta_slices)
        x, y, radius = (np.interp(height_mm, heights, v) for v in (*self.centres_mm.T, self.radii_mm))
        return complex(x, y), float(radius)

    @cached_property
    def noise_hu(self) -> float:
        middle = self.scan.array[..., self.scan.array.shape[2] // 2].astype(np.float32)
        smooth = ndimage.gaussian_filter(middle, 1.5)
        return 1.2 * float(np.median(np.abs(middle - smooth)[(smooth > 10) & (smooth < 120)]))


def real_backgrounds(folder: Path) -> list[AbdomenBackground]:
    """The normal abdomens in a folder. One with no entry in its `aorta_centrelines.json` is unenhanced."""
    if not (folder / CENTRELINES).is_file():
        raise InputError(
            f"{folder}: it has no {CENTRELINES}, which says where to paint. See docs/simulation.md."
        )
    centrelines = json.loads((folder / CENTRELINES).read_bytes())["volumes"]
    backgrounds = []
    for path in sorted(folder.glob("*.nii*")):
        scan = canonical(load_scan(path))
        line = centrelines.get(path.name, {"centre_mm": [], "lumen_radius_mm": [], "lumen_hu": [0]})
        centres_mm = np.reshape(line["centre_mm"], (-1, 3))
        order = np.argsort(centres_mm[:, 2])
        backgrounds.append(
            AbdomenBackground(
                name=path.name,
                scan=scan.with_array(np.asfortranarray(scan.array)),
                aorta_slices=np.rint(scan.grid.to_index(centres_mm[order])[:, 2]).astype(int),
                centres_mm=centres_mm[order, :2],
                radii_mm=np.array(line["lumen_radius_mm"])[order],
                lumen_hu=float(np.median(line["lumen_hu"])),
            )
        )
    return backgrounds


def procedural_background(rng: Generator) -> AbdomenBackground:
    """A body of ellipses: wall, spine, psoas, kidneys, liver, bowel, vena cava and aorta."""
    shape, spacing_mm, origin_mm = (336, 256, 88), (1, 1, 2.5), (-168, -112, -220)
    x, y, z = (
        o + s * np.arange(n, dtype=np.float32) for o, s, n in zip(origin_mm, spacing_mm, shape, strict=True)
    )
    hu = np.full(shape, -1000, dtype=np.float32, order="F")

    def paint(
        centre: tuple[Array | float, ...],
        radii: tuple[float, float],
        value: Array | float,
        size: Array | float = 1,
    ) -> None:
        xs, ys, values, sizes = (np.broadcast_to(v, z.shape) for v in (*centre, value, size))
        for k in np.flatnonzero(sizes > 0):
            across, along = (x - xs[k]) / (radii[0] * sizes[k]), (y - ys[k]) / (radii[1] * sizes[k])
            window = np.ix_(np.abs(across) < 1, np.abs(along) < 1)
            inside = across[window[0]] ** 2 + along[window[1]] ** 2 < 1
            hu[..., k][window] = np.where(inside, values[k], hu[..., k][window])

    def ovoid(middle_mm: float, half_length_mm: float) -> Array:
        return np.sqrt(np.clip(1 - ((z - middle_mm) / half_length_mm) ** 2, 0, 1))

    fat_hu, muscle_hu, lumen_hu = rng.uniform(-115, -75), rng.uniform(40, 62), log_uniform(rng, 170, 480)
    for shrink_mm, value in ((0, fat_hu), (16, muscle_hu), (26, fat_hu)):
        paint((0, 15), (162 - shrink_mm, 120 - shrink_mm), value)
    for _ in range(22):
        course = rng.uniform((-85, 25), (85, 72)) + 9 * wiggle(rng, z, (40, 140), 2)
        radii = (rng.uniform(8, 22), rng.uniform(7, 12))
        paint(tuple(course.T), radii, rng.uniform(25, 110), ovoid(rng.uniform(-230, 0), 60))
    paint((68, 30), (58, 55), rng.uniform(60, 110), ovoid(0, 70))
    for side in (1, -1):
        paint((side * 30, -58), (27, 18), muscle_hu)
        paint((side * 37, -24), (15, 19), muscle_hu, np.clip(-z / 180, 0, 1))
        for size, value in ((1.0, 0.55 * lumen_hu), (0.72, 70)):
            paint((side * 76, -22), (24, 27), value, size * ovoid(-75, 52))
    disc = z % 35 < 8
    paint((0, -48), (15, 17), np.where(disc, muscle_hu, 450))
    paint((0, -48), (8, 8), 20)
    paint((0, -22), (23, 18), np.where(disc, 85, 480))
    paint((0, -22), (21, 16), np.where(disc, 80, rng.uniform(110, 220)))
    radius_mm = rng.uniform(8, 11)
    centres_mm = (-7, radius_mm) + wiggle(rng, z, (150, 400), 2) * (2.5, 0.7)
    paint((21, 7), (13, 9), rng.uniform(45, 120))
    paint(tuple(centres_mm.T), (radius_mm + 1, radius_mm + 1), 55)
    paint(tuple(centres_mm.T), (radius_mm, radius_mm), lumen_hu)
    hu = ndimage.gaussian_filter(hu, (0.7, 0.7, 0.3)) + rng.uniform(8, 18) * scanner_noise(rng, shape, 0.5)
    return AbdomenBackground(
        name="procedural",
        scan=Volume(np.asfortranarray(hu, dtype=np.int16), from_matvec(np.diag(spacing_mm), origin_mm)),
        aorta_slices=np.arange(shape[2]),
        centres_mm=centres_mm,
        radii_mm=np.full(shape[2], radius_mm),
        lumen_hu=lumen_hu,
    )
