"""The shape of an aneurysm in any axial plane. Positions in the plane are complex: x + iy."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from thrombus.scan.grid import Array
from thrombus.simulate.abdomen.background import AbdomenBackground
from thrombus.simulate.texture import log_uniform

# "clear" has no thrombus; it is there so that paint alone never gives a thrombus away.
KIND_SHARES = {"crescent": 0.33, "channel": 0.3, "stented": 0.25, "clear": 0.12}
NATIVE_WALL_MM = 2.0
MIN_THROMBUS_MM = 2.5  # anything thinner between lumen and outer wall is only wall
ANGLES = np.linspace(-np.pi, np.pi, 361, dtype=np.float32)
RAYS = np.exp(1j * ANGLES)


class Ripple:
    """A random function of angle and height with about unit variance, tabulated over ANGLES."""

    def __init__(self, rng: Generator, orders: range) -> None:
        self.orders = np.array(orders)[:, None]
        weights = rng.uniform(0.3, 1, self.orders.shape) / self.orders**1.5
        self.weights = weights * np.sqrt(2 / (weights**2).sum())
        self.phases = rng.uniform(0, 2 * np.pi, self.orders.shape)
        self.twists_per_mm = rng.normal(0, 0.012, self.orders.shape) * self.orders

    def __call__(self, height_mm: float) -> Array:
        waves = np.cos(self.orders * ANGLES + self.phases + self.twists_per_mm * height_mm)
        return (self.weights * waves).sum(axis=0, dtype=np.float32)


def polar(offsets: Array) -> tuple[Array, Array]:
    """Distances, and indices into ANGLES."""
    return np.abs(offsets), (np.angle(offsets) * np.float32(180 / np.pi) + 180.5).astype(np.intp)


@dataclass(frozen=True, slots=True, kw_only=True)
class Level:
    """The sac at one height, as a circle, beside the native aorta that it grew from."""

    height_mm: float
    swelling: float
    native_centre: complex
    native_mm: float  # the radius of its lumen
    growth_mm: float  # of the radius
    centre: complex

    @property
    def radius_mm(self) -> float:
        return self.native_mm + NATIVE_WALL_MM + self.growth_mm


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    """One plane through a sac, sampled at some pixels. Distances are negative inside."""

    swelling: float  # 0 at the necks, 1 at the widest
    centre: complex
    outline_mm: Array  # radius over ANGLES
    angle: Array
    outer_mm: Array
    lumen_mm: Array
    lumen_angle: Array
    displacement: Array  # how far the wall has moved from the native one, in each pixel's direction

    @property
    def thrombus(self) -> Array:
        thick = np.clip(self.lumen_mm - self.outer_mm - MIN_THROMBUS_MM + 0.5, 0, 1)
        return thick * np.clip(0.5 - self.outer_mm, 0, 1) * np.clip(0.5 + self.lumen_mm, 0, 1)


class Sac:
    def __init__(
        self, rng: Generator, background: AbdomenBackground, kind: str, *, below_share: float
    ) -> None:
        """The widest point lies within the lowest `below_share` of the background's aorta."""
        self.background, self.kind = background, kind
        bottom_mm, top_mm = background.height_mm(background.aorta_slices[[0, -1]])
        self.middle_mm = bottom_mm + (top_mm - bottom_mm) * rng.uniform(0.08, below_share)
        widths_mm = {"crescent": (28, 62), "channel": (32, 100), "stented": (38, 100), "clear": (20, 60)}
        self.radius_mm = log_uniform(rng, *widths_mm[kind]) / 2
        self.half_length_mm = rng.uniform(14, 32) + self.radius_mm * rng.uniform(0.5, 1.1)
        self.bulge = rng.uniform(0.6, 1) * np.exp(1j * rng.normal(np.pi / 2, 0.45))  # away from the spine
        self.wall_mm = rng.uniform(0.8, 1.8)
        self.outer_ripple, self.outer_roughness = Ripple(rng, range(2, 6)), rng.uniform(0.01, 0.07)
        self.lumen_ripple, self.lumen_roughness = Ripple(rng, range(2, 9)), log_uniform(rng, 0.02, 0.2)
        self.facing, self.facing_per_mm = rng.uniform(-np.pi, np.pi), rng.normal(0, 0.015)
        self.crescent_mm, self.crescent_wrap = log_uniform(rng, 2.5, 13), rng.uniform(-0.3, 1.3)
        self.channel_share, self.eccentricity = rng.uniform(0, 0.65), min(rng.uniform(0, 1.3), 1)
        self.limbs_below_mm = self.middle_mm + self.half_length_mm * rng.uniform(-1.2, 0.9)
        self.limb_mm, self.limb_gap_mm = rng.uniform(5, 8), log_uniform(rng, 0.3, 9)
        self.limb_axis = rng.normal(0, 0.8)

    def swelling(self, height_mm: float) -> float:
        along = min(abs(height_mm - self.middle_mm) / self.half_length_mm, 1)
        return float(np.cos(along * np.pi / 2) ** 1.4) if along < 1 else 0.0

    def section(self, pixels: Array, height_mm: float) -> Section:
        level = self._level(height_mm)
        outline_mm = self._outline_mm(level)
        distance_mm, angle = polar(pixels - level.centre)
        outer_mm = distance_mm - outline_mm[angle]
        if self.kind == "clear":
            lumen_mm, lumen_angle = outer_mm, angle
        elif self.kind == "crescent":
            lumen_mm, lumen_angle = outer_mm + self._crescent_depth_mm(level)[angle], angle
        else:
            lumen_mm, lumen_angle = self._channel(level, pixels)
        native_wall = level.native_centre + (level.native_mm + NATIVE_WALL_MM) * RAYS
        return Section(
            swelling=level.swelling,
            centre=level.centre,
            outline_mm=outline_mm,
            angle=angle,
            outer_mm=outer_mm,
            lumen_mm=np.maximum(lumen_mm, outer_mm + self.wall_mm),
            lumen_angle=lumen_angle,
            displacement=(level.centre + outline_mm * RAYS - native_wall).astype(np.complex64)[angle],
        )

    def _level(self, height_mm: float) -> Level:
        native_centre, native_mm = self.background.aorta_at(height_mm)
        swelling = self.swelling(height_mm)
        growth_mm = swelling * max(self.radius_mm - native_mm - NATIVE_WALL_MM, 0.5)
        return Level(
            height_mm=height_mm,
            swelling=swelling,
            native_centre=native_centre,
            native_mm=native_mm,
            growth_mm=growth_mm,
            centre=complex(native_centre + growth_mm * self.bulge),
        )

    def _outline_mm(self, level: Level) -> Array:
        """The rippled circle, pushed out wherever the native aorta would show from under it."""
        roughness = self.outer_roughness * min(1, 2 * level.swelling)
        rippled_mm = level.radius_mm * (1 + roughness * self.outer_ripple(level.height_mm))
        towards_native = (level.native_centre - level.centre) / RAYS
        half_chord_mm2 = (level.native_mm + NATIVE_WALL_MM) ** 2 - towards_native.imag**2
        covering_mm = np.where(half_chord_mm2 > 0, towards_native.real + np.sqrt(np.abs(half_chord_mm2)), 0)
        return np.maximum(rippled_mm, covering_mm).astype(np.float32)

    def _facing(self, level: Level) -> float:
        return self.facing + self.facing_per_mm * (level.height_mm - self.middle_mm)

    def _lumen_ripple(self, level: Level) -> Array:
        return self.lumen_roughness * self.lumen_ripple(level.height_mm)

    def _crescent_depth_mm(self, level: Level) -> Array:
        """From the outer wall to the lumen, over ANGLES."""
        wrapped = (np.cos(ANGLES - self._facing(level)) + self.crescent_wrap) / (1 + self.crescent_wrap)
        deepest_mm = min(self.crescent_mm, 0.65 * level.radius_mm) * min(1, 1.6 * level.swelling)
        depth_mm = deepest_mm * np.maximum(wrapped, 0) * (1 + 1.5 * self._lumen_ripple(level))
        return (self.wall_mm + depth_mm).astype(np.float32)

    def _channel(self, level: Level, pixels: Array) -> tuple[Array, Array]:
        """Each pixel's distance from the lumen and angle round it. A stent's lumen parts into two limbs."""
        stented, facing = self.kind == "stented", self._facing(level)
        radius_mm = level.native_mm + level.growth_mm * self.channel_share * (0.15 if stented else 1)
        off_centre_mm = self.eccentricity * (level.radius_mm - radius_mm - 1)
        middle = level.centre + complex(off_centre_mm * np.exp(1j * facing))
        below_fork = np.clip((self.limbs_below_mm - level.height_mm) / 12, 0, 1)
        parted = stented * min(below_fork, 3 * level.swelling)
        offsets = pixels - (middle + 0.45 * parted * (level.centre - middle))
        if parted:
            axis = np.exp(1j * (self.limb_axis + facing - self.facing))
            limb = complex(parted * (self.limb_mm + self.limb_gap_mm / 2) * axis)
            radius_mm += parted * (self.limb_mm - radius_mm)
            offsets = np.where(abs(offsets - limb) < abs(offsets + limb), offsets - limb, offsets + limb)
        distance_mm, angle = polar(offsets)
        roughness = min(1, 2 * level.swelling) * (0.2 if stented else 1)
        rippled_mm = radius_mm * (1 + roughness * self._lumen_ripple(level))
        return distance_mm - rippled_mm.astype(np.float32)[angle], angle
