"""The outer wall of the aorta, in planes across its centreline and in axial planes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thrombus.aorta.slices import IN_PLANE, WALL_MM
from thrombus.scan.geometry import arc_lengths, interpolate_line, smooth_line
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import resample, sample

STEP_MM = (1.0, 1.0, 2.0)
RAYS = np.exp(2j * np.pi * np.arange(48) / 48)
BRANCH_PIXELS = 7  # the renal and mesenteric arteries are narrower
LINE_SIGMA_MM = 10
WIDEST_FORK_MM = 50
CAP_SLICES = 5
MIN_SLICES = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """From the head down, a millimetre apart."""

    centres_mm: Array
    distance_mm: Array
    diameter_mm: Array  # the longest chord
    area_mm2: Array
    thickness_mm: Array  # from the wall to the lumen, at most; NaN where there is no lumen
    axial_diameter_mm: Array  # on its own, coarser levels

    @property
    def widest_mm(self) -> Array:
        """The centre of the plane with the largest diameter."""
        return self.centres_mm[self.diameter_mm.argmax()]


def profile_of(sac: Volume, lumen: Volume) -> Profile | None:
    """Of two masks or maps of shares. None if the sac is too short to have a direction."""
    grid = Grid.covering(sac.grid.corners_mm, STEP_MM)
    share = resample(sac, grid)
    trunk = _trunk(share > 0.5)
    levels = np.flatnonzero(trunk.any(axis=(0, 1)))
    if len(levels) < MIN_SLICES:
        return None
    wall = Volume(share * ndimage.maximum_filter(trunk, (7, 7, 1)), grid.affine)
    pixels = trunk.sum(axis=(0, 1))[levels]
    x, y = (np.arange(trunk.shape[a]) @ trunk.sum(axis=1 - a)[:, levels] / pixels for a in (0, 1))
    middles_mm = grid.to_world(np.column_stack([x, y, levels]))
    line_mm = smooth_line(_past_end_caps(middles_mm, pixels), LINE_SIGMA_MM / STEP_MM[2])[::-1]
    distance_mm = np.arange(0, arc_lengths(line_mm)[-1])
    centres_mm = interpolate_line(distance_mm, arc_lengths(line_mm), line_mm)
    longest_ray_mm = int(2 * np.sqrt(pixels.max() / np.pi)) + 5

    rays = _rays(np.gradient(centres_mm, axis=0))
    outline = _outline(wall, centres_mm, rays, longest_ray_mm)
    heights_mm = centres_mm[:, None, 2] + rays[..., 2] * np.floor(np.abs(outline))
    # A plane that leaves through the end of the scan shows only part of the wall.
    whole = (heights_mm.min(axis=1) >= middles_mm[0, 2]) & (heights_mm.max(axis=1) <= middles_mm[-1, 2])
    whole &= np.abs(outline).min(axis=1) > 0
    if whole.sum() < MIN_SLICES:
        return None
    outline = outline[whole]
    lumen_share = _inside_wall(lumen, centres_mm[whole], rays[whole], outline)
    thickness_mm = ndimage.median_filter(list(map(_thickness_mm, outline, lumen_share)), 3, mode="nearest")
    chords_mm, areas_mm2 = _longest_chords(outline), np.pi * (np.abs(outline) ** 2).mean(axis=1)
    forking = _forking(outline, chords_mm, thickness_mm)
    chords_mm[forking] = 2 * np.sqrt(areas_mm2[forking] / np.pi)
    axial_rays = _rays(np.tile([0.0, 0.0, 1.0], (len(levels), 1)))
    return Profile(
        centres_mm=centres_mm[whole],
        distance_mm=distance_mm[whole] - distance_mm[whole][0],
        diameter_mm=ndimage.gaussian_filter1d(chords_mm, 1.5, mode="nearest"),
        area_mm2=areas_mm2,
        thickness_mm=thickness_mm,
        axial_diameter_mm=_longest_chords(_outline(wall, middles_mm, axial_rays, longest_ray_mm)),
    )


def _trunk(sac: Array) -> Array:
    """The largest piece in each slice, without narrow branches."""
    size = (BRANCH_PIXELS, BRANCH_PIXELS, 1)
    pieces, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(sac, size), size), IN_PLANE)
    sizes = np.bincount(pieces.ravel(order="K"))
    sizes[0] = 0
    pixels = sizes.astype(np.int32)[pieces]
    return (pixels == pixels.max(axis=(0, 1))) & (pixels > 0)


def _past_end_caps(middles_mm: Array, pixels: Array) -> Array:
    """Where a tilted sac just ends, slices show a growing part of it, and their middles lie off its axis."""
    for _ in ("bottom", "top"):
        if len(pixels) > 4 * CAP_SLICES and pixels[0] < pixels[CAP_SLICES] / 2:
            growing = pixels[:-CAP_SLICES] < 0.97 * pixels[CAP_SLICES:]
            first = min(int(np.argmin(growing)), len(pixels) // 3)
            slope = (middles_mm[first + CAP_SLICES] - middles_mm[first]) / CAP_SLICES
            middles_mm = np.vstack(
                [middles_mm[first] + np.outer(np.arange(-first, 0), slope), middles_mm[first:]]
            )
        middles_mm, pixels = middles_mm[::-1], pixels[::-1]
    return middles_mm


def _rays(normals: Array) -> Array:
    """Unit vectors (planes, rays, 3) that fan out in each plane."""
    first = np.cross(normals, (0, 1, 0))
    second = np.cross(normals, first)
    u, v = (axis / np.linalg.norm(axis, axis=1, keepdims=True) for axis in (first, second))
    return RAYS.real[:, None] * u[:, None] + RAYS.imag[:, None] * v[:, None]


def _outline(wall: Volume, centres_mm: Array, rays: Array, longest_mm: int) -> Array:
    """Where each ray first leaves, as x + iy in its plane. Each is followed only that far."""
    shares = np.repeat(sample(wall, centres_mm)[:, None], len(RAYS), axis=1)
    radii_mm = np.zeros(shares.shape)
    for radius_mm in range(1, longest_mm + 1):
        inside = np.nonzero(shares >= 0.5)
        before = shares[inside]
        after = shares[inside] = sample(wall, centres_mm[inside[0]] + radius_mm * rays[inside])
        radii_mm[inside] = radius_mm - np.maximum(0.5 - after, 0) / np.maximum(before - after, 1e-6)
    return RAYS * ndimage.gaussian_filter1d(radii_mm, 0.8, axis=1, mode="wrap")


def _inside_wall(share: Volume, centres_mm: Array, rays: Array, outline: Array) -> Array:
    """Samples (planes, rays, radii) a millimetre apart, and zero from just beyond the outline."""
    reach_mm = np.abs(outline) + WALL_MM
    samples = np.zeros((*outline.shape, int(reach_mm.max()) + 2), dtype=np.float32)
    plane, ray, radius_mm = np.nonzero(np.arange(samples.shape[2]) <= reach_mm[..., None])
    samples[plane, ray, radius_mm] = sample(share, centres_mm[plane] + radius_mm[:, None] * rays[plane, ray])
    return samples


def _longest_chords(outline: Array) -> Array:
    return np.abs(outline[:, :, None] - outline[:, None]).max(axis=(1, 2))


def _forking(outline: Array, chords_mm: Array, thickness_mm: Array) -> Array:
    """Where two iliac arteries lie side by side, a chord across both is not a diameter."""
    waists_mm = np.abs(outline - np.roll(outline, len(RAYS) // 2, axis=1)).min(axis=1)
    lower_half = np.arange(len(outline)) > len(outline) / 2
    return (
        lower_half & (waists_mm < 0.75 * chords_mm) & (chords_mm < WIDEST_FORK_MM) & (thickness_mm < WALL_MM)
    )


def _thickness_mm(outline: Array, lumen_share: Array) -> float:
    ray, radius = np.nonzero(np.diff(lumen_share >= 0.5, axis=1))
    inner, outer = lumen_share[ray, radius], lumen_share[ray, radius + 1]
    edge = RAYS[ray] * (radius + (inner - 0.5) / (inner - outer))
    return float(np.abs(outline[:, None] - edge).min(axis=1).max()) if len(edge) else np.nan
