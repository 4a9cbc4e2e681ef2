"""One simulated abdomen, rendered a slice at a time on whatever pixels are asked for."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.aorta.augmentation import sample_slice
from thrombus.aorta.slices import UNKNOWN
from thrombus.scan.grid import Array
from thrombus.simulate.abdomen.background import AbdomenBackground
from thrombus.simulate.abdomen.contents import Contents, Neighbour, blend, within
from thrombus.simulate.abdomen.sac import ANGLES, NATIVE_WALL_MM, Ripple, Sac
from thrombus.simulate.texture import TILE_VOXELS, scanner_noise, smooth_field

SUB_SLICES = (-0.25, 0.25)  # planes composed within each slice, so that sloping walls blur as real ones do


class AbdomenPatient:
    """`kind` is one of `sac.KIND_SHARES`, or None to leave the aorta as it is."""

    def __init__(
        self, rng: Generator, background: AbdomenBackground, kind: str | None, *, below_share: float = 0.45
    ) -> None:
        self.background = background
        self.sac = Sac(rng, background, kind, below_share=below_share) if kind else None
        enhanced = background.aorta_slices.size > 0
        # Turn some venous scans arterial, so that phase and anatomy vary apart.
        self.boost_hu = (
            rng.uniform(0, 300) if enhanced and background.lumen_hu < 200 and rng.random() < 0.5 else 0.0
        )
        self.contents = Contents(rng, lumen_hu=background.lumen_hu + self.boost_hu, stented=kind == "stented")
        self.push = min(rng.uniform(0.1, 1.1), 1)  # the rest of the sac's room is taken from its neighbours
        self.fat_ripple, self.fat_mm = Ripple(rng, range(1, 5)), rng.triangular(0, 0, 3)
        self.noise_hu, self.grain = background.noise_hu * rng.uniform(0.45, 1.15), rng.uniform(0.4, 0.8)
        self.texture_offset = rng.integers(TILE_VOXELS, size=3)
        self.neighbours: list[Neighbour] = []
        if enhanced and rng.random() < 0.55:
            middle_mm = (
                self.sac.middle_mm
                if self.sac
                else float(background.height_mm(rng.choice(background.aorta_slices)))
            )
            self.neighbours = [Neighbour(rng, middle_mm) for _ in range(rng.integers(1, 5))]

    def render(self, rng: Generator, pixels: Array, index: int) -> tuple[Array, Array]:
        """HU, and the shares of thrombus and of lumen, at `pixels` (x + iy) of one background slice."""
        background = self.background
        height_mm = float(background.height_mm(index))
        if index not in background.aorta_slices:
            hu = sample_slice(background.scan, pixels, index)
            # Below the bifurcation nothing says which pixels are iliac lumen.
            lumen = np.where((hu > 120) & (background.aorta_slices.size > 0), UNKNOWN, 0)
            return hu, np.stack([np.zeros_like(hu), lumen])

        native, native_mm = background.aorta_at(height_mm)
        from_lumen_mm = np.abs(pixels - native) - native_mm
        noise = self.noise_hu * scanner_noise(rng, (*pixels.shape, 1), self.grain)[..., 0]
        if self.sac is None or self.sac.swelling(height_mm) < 0.02:
            hu = sample_slice(background.scan, pixels, index) + self.boost_hu * within(from_lumen_mm, 1.2)
            outline_mm = np.full(len(ANGLES), native_mm + NATIVE_WALL_MM)
            crowded = self._with_neighbours(hu, noise, pixels, native, outline_mm, height_mm)
            lumen = np.clip(0.5 - from_lumen_mm, 0, 1)
            return blend(crowded, hu, within(from_lumen_mm - 1.5, 1)), np.stack([np.zeros_like(hu), lumen])

        heights_mm = [height_mm + share * float(background.scan.affine[2, 2]) for share in SUB_SLICES]
        sections = [self.sac.section(pixels, height) for height in heights_mm]
        first = sections[0]
        fading = np.exp(-np.maximum(first.outer_mm, 0) / (12 + 1.2 * np.abs(first.displacement)))
        around = sample_slice(background.scan, pixels - self.push * fading * first.displacement, index)
        # Stretching smoothed its own noise away.
        around += noise * (0.6 * self.push * first.swelling * fading)
        fat = np.clip(self.fat_ripple(height_mm) + 0.5, 0, 1)[first.angle] * (np.abs(around) < 140)
        around = blend(
            around, noise - 85, min(self.fat_mm, 1) * fat * within(first.outer_mm - self.fat_mm, 1.5)
        )
        around = self._with_neighbours(around, noise, pixels, first.centre, first.outline_mm, height_mm)
        plane = (*(slice(0, n) for n in pixels.shape), slice(index, index + 1))
        texture = smooth_field(plane, 4, self.texture_offset)[..., 0]
        planes = [
            self.contents.paint(rng, around, section, height, texture) + noise * within(section.outer_mm, 1)
            for section, height in zip(sections, heights_mm, strict=True)
        ]
        labels = [np.stack([section.thrombus, np.clip(0.5 - section.lumen_mm, 0, 1)]) for section in sections]
        return np.mean(planes, axis=0), np.mean(labels, axis=0)

    def _with_neighbours(
        self, hu: Array, noise: Array, pixels: Array, centre: complex, outline_mm: Array, height_mm: float
    ) -> Array:
        painted = hu - noise
        for neighbour in self.neighbours:
            painted = neighbour.paint(painted, pixels, centre, outline_mm, height_mm)
        return painted + noise


def rescan(rng: Generator, hu: Array) -> Array:
    """Slices (S, X, Y) as another build of patient, dose of contrast and scanner would give them."""
    fat_hu = rng.uniform(-125, -75) if rng.random() < 0.8 else rng.uniform(-75, -20)
    soft_hu, bright_hu = 50 + rng.normal(0, 6), 400 * rng.uniform(0.68, 1.45)
    hu = np.interp(hu, (-1024, -300, -100, 50, 400, 4000), (-1024, -300, fat_hu, soft_hu, bright_hu, 4000))
    hu = hu.astype(np.float32)
    if rng.random() < 0.6:  # a softer kernel, or with a negative weight a sharper one
        hu += rng.uniform(-0.9, 1) * (ndimage.gaussian_filter(hu, 0.9, axes=(1, 2), truncate=2.5) - hu)
    noise = scanner_noise(rng, (*hu.shape[1:], len(hu)), rng.uniform(0.2, 0.9))
    return hu + rng.triangular(0, 0, 26) * noise.transpose(2, 0, 1)
