"""What a sac and the tissues that touch it measure: thrombus, wall, calcium, graft, leak, neighbours."""

import numpy as np
from numpy.random import Generator

from thrombus.scan.grid import Array
from thrombus.simulate.abdomen.sac import ANGLES, Ripple, Section
from thrombus.simulate.texture import log_uniform


def within(distance_mm: Array, edge_mm: float) -> Array:
    """The share of a blurred pixel on the negative side of a boundary."""
    return 0.5 - 0.5 * np.tanh(distance_mm * np.float32(1.6 / edge_mm))


def blend(image: Array, value: Array | float, share: Array) -> Array:
    return image + share * (value - image)


def _band(distance_mm: Array, sigma_mm: float) -> Array:
    return np.exp(-np.minimum(distance_mm**2 / np.float32(2 * sigma_mm**2), 30))


class Contents:
    def __init__(self, rng: Generator, *, lumen_hu: float, stented: bool) -> None:
        self.lumen_hu = lumen_hu * rng.uniform(0.88, 1.06)
        self.swirl = rng.uniform(0, 0.09)
        self.thrombus_hu, self.mottle_hu = rng.uniform(18, 64), rng.uniform(0, 8)
        self.wall_hu = self.thrombus_hu + rng.triangular(-5, 5, 40)
        self.edge_mm = rng.uniform(0.7, 1.7)
        self.fringe_mm = rng.triangular(0, 0, 1.3)  # contrast seeps into the thrombus's surface
        self.calcium_ripple = Ripple(rng, range(3, 22))
        self.calcium_above = rng.uniform(-0.3, 2) if rng.random() < 0.75 else np.inf
        self.calcium_hu, self.calcium_depth_mm = log_uniform(rng, 150, 900), rng.triangular(0, 1, 3.5)
        self.calcium_mm = rng.uniform(0.55, 1.2)
        self.metal_hu = log_uniform(rng, 400, 2600) if stented and rng.random() < 0.9 else 0.0
        self.struts, self.strut_pitch_mm = int(rng.integers(5, 14)), rng.uniform(8, 20)
        self.streak_hu = self.metal_hu * rng.uniform(0, 0.03)
        self.leak_above = rng.uniform(0.8, 1.8) if stented and rng.random() < 0.3 else np.inf
        self.leak_share = rng.uniform(0.25, 0.7)

    def paint(
        self, rng: Generator, around: Array, section: Section, height_mm: float, texture: Array
    ) -> Array:
        """The sac over the image `around` it. `texture` is smooth noise that persists between slices."""
        outer_mm, lumen_mm = section.outer_mm, section.lumen_mm
        sac = self.thrombus_hu + self.mottle_hu * texture
        sac = blend(sac, self.lumen_hu, self.leak_share * np.clip(2 * (texture - self.leak_above), 0, 1))
        sac = blend(sac, self.wall_hu, within(-outer_mm - 1.8, self.edge_mm))
        blood = self.lumen_hu * (1 + self.swirl * texture)
        sac = blend(sac, blood, within(lumen_mm, self.edge_mm + self.fringe_mm))
        image = blend(around, sac, within(outer_mm, self.edge_mm))
        plaques = np.clip(2.5 * (self.calcium_ripple(3 * height_mm) - self.calcium_above), 0, 1)
        image += (
            self.calcium_hu
            * plaques[section.angle]
            * _band(outer_mm + self.calcium_depth_mm, self.calcium_mm)
        )
        if self.metal_hu:
            zigzag = np.cos(self.struts * ANGLES) * np.cos(2 * np.pi * height_mm / self.strut_pitch_mm)
            struts = np.clip(0.25 + 1.2 * zigzag, 0.1, 1).astype(np.float32)
            image += self.metal_hu * struts[section.lumen_angle] * _band(lumen_mm + 0.9, 0.75)
            rays = np.interp(ANGLES, ANGLES[::8], rng.normal(size=len(ANGLES[::8]))).astype(np.float32)
            image += self.streak_hu * (rays[section.lumen_angle] - 0.3) * np.exp(-np.abs(lumen_mm) / 14)
        return image


class Neighbour:
    """A loop of bowel, a vein or a muscle that lies against the aorta, often as dense as thrombus."""

    def __init__(self, rng: Generator, middle_mm: float) -> None:
        self.middle_mm, self.half_length_mm = middle_mm + rng.normal(0, 25), rng.uniform(20, 120)
        self.bearing, self.bearing_per_mm = np.pi / 2 + rng.uniform(-2.1, 2.1), rng.normal(0, 0.008)
        self.deep_mm = rng.uniform(3, 14)
        self.wide_mm = self.deep_mm * rng.uniform(0.9, 2.4)
        self.gap_mm, self.tilt = rng.uniform(-2, 2.5), rng.normal(0, 0.25)
        self.hu = rng.uniform(25, 70) if rng.random() < 0.6 else rng.uniform(70, 170)
        self.core_hu = rng.choice([self.hu, 10, 250, -700], p=[0.6, 0.2, 0.1, 0.1])

    def paint(
        self, image: Array, pixels: Array, centre: complex, outline_mm: Array, height_mm: float
    ) -> Array:
        along_mm = height_mm - self.middle_mm
        size = np.sqrt(max(1 - (along_mm / self.half_length_mm) ** 2, 0))
        if size < 0.3:
            return image
        bearing = self.bearing + self.bearing_per_mm * along_mm
        wall_mm = np.interp(bearing, ANGLES, outline_mm, period=2 * np.pi)
        middle = centre + (wall_mm + self.gap_mm + size * self.deep_mm) * np.exp(1j * bearing)
        local = (pixels - complex(middle)) * complex(np.exp(-1j * (bearing + self.tilt)))
        distance_mm = np.hypot(local.real, local.imag * (self.deep_mm / self.wide_mm)) - float(
            size * self.deep_mm
        )
        value = self.hu + float(self.core_hu - self.hu) * within(distance_mm + 3.5, 1.5)
        return blend(image, value, within(distance_mm, 1.3) * (image < 140))
