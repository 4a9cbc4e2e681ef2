"""Heads to paint into, on a 1 mm grid in atlas space: real scans, or a skull built round the template."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from numpy.random import Generator
from scipy import ndimage

from thrombus.errors import InputError
from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.read import load_scan
from thrombus.scan.resample import resample
from thrombus.simulate.texture import TILE_VOXELS, smooth_field
from thrombus.stroke.alignment import align_to_atlas
from thrombus.stroke.atlas import CSF_HU, GREY_HU, WHITE_HU, load_template
from thrombus.stroke.skull import MARGIN_VOXELS, find_head

HEAD_GRID = Grid((185, 225, 186), from_matvec(np.eye(3), [-92, -128, -86]))
BRAIN_HU = 33  # every background's brain is shifted to this, and each patient's from there
ANATOMY_SHIFT_MM = 3  # how far a patient's sulci may lie from the template's


@dataclass(frozen=True, slots=True, kw_only=True)
class HeadBackground:
    hu: Array
    brain: Array  # 0 to 1: where tissue contrast may be painted
    near_cavity: Volume  # what the skull strip keeps of this head
    featureless: bool  # it has no grey matter, white matter or CSF of its own


@cache
def _anatomy() -> Array:
    return resample(load_template(), HEAD_GRID)


@cache
def _padded_anatomy() -> Array:
    return np.asfortranarray(np.pad(_anatomy(), ANATOMY_SHIFT_MM, "edge"))


def real_backgrounds(folder: Path) -> list[HeadBackground]:
    """From the files named `*ncct.nii` or `*ncct.nii.gz`: unenhanced heads without a clot."""
    paths = sorted(folder.glob("*ncct.nii*"))
    if not paths:
        raise InputError(
            f"{folder}: it has no *ncct.nii.gz files. Put unenhanced head scans there, named so."
        )
    return [real_background(path) for path in paths]


def real_background(path: Path) -> HeadBackground:
    scan = load_scan(path)
    head = find_head(scan)
    to_scan = align_to_atlas(head, load_template()).atlas_to_ncct
    hu = resample(scan, HEAD_GRID.moved(to_scan), outside=AIR_HU)
    cavity = resample(head.near_cavity(1), HEAD_GRID.moved(to_scan))
    tissue = hu[(cavity > 0.99) & (hu > 0) & (hu < 80)]
    hu += (BRAIN_HU - np.median(tissue)) * (np.abs(hu) < 200)
    # Cadavers have gas in their arteries, which a network would learn as a landmark.
    deep = ndimage.binary_erosion(_anatomy() > 0, iterations=3) | ndimage.binary_erosion(cavity > 0.5)
    gas = ndimage.binary_dilation(deep & (hu < -15), iterations=2) & (hu < 90)
    hu[gas] = np.random.default_rng(0).normal(BRAIN_HU, 2, np.count_nonzero(gas))
    near_cavity = head.near_cavity(MARGIN_VOXELS)
    return HeadBackground(
        hu=hu,
        brain=cavity * np.clip((80 - hu) / 25, 0, 1) * (hu > -15),
        near_cavity=Volume(near_cavity.array, np.linalg.inv(to_scan) @ near_cavity.affine),
        featureless=False,
    )


@cache
def procedural_background() -> HeadBackground:
    """A skull, scalp and neck round the template's brain."""
    whole = tuple(slice(0, n) for n in HEAD_GRID.shape)
    x, y, z = np.ix_(
        *(np.arange(n) + o for n, o in zip(HEAD_GRID.shape, HEAD_GRID.affine[:3, 3], strict=True))
    )
    sella = (x / 21) ** 2 + ((y - 2) / 17) ** 2 + ((z + 24) / 15) ** 2 < 1
    coarse = HEAD_GRID.rescaled((2, 2, 2))
    inside = resample(Volume((_anatomy() > 0) | sella, HEAD_GRID.affine), coarse) > 0.5
    signed_mm = 2 * (ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside))
    out_mm = resample(Volume(ndimage.gaussian_filter(signed_mm, 0.8), coarse.affine), HEAD_GRID, outside=50)
    bumps = smooth_field(whole, 4, np.zeros(3, int))
    skull = np.clip(out_mm + 0.5, 0, 1) * np.clip(7.5 + 0.8 * bumps - out_mm, 0, 1)
    face = ((x / 64) ** 2 + ((y + 12) / 82) ** 2 < 1) & (z < -20)
    hu = np.where((out_mm < 12) | face, np.float32(BRAIN_HU), np.float32(AIR_HU))
    hu[(out_mm > 8) & (hu > 0) & (smooth_field(whole, 4, np.full(3, 40)) > 0.6)] = -90  # fat
    hu += skull * (950 + 220 * smooth_field(whole, 1.5, np.zeros(3, int)) - hu)
    hu[(x / 13) ** 2 + ((y - 14) / 15) ** 2 + ((z + 52) / 9) ** 2 < 1] = AIR_HU  # the sphenoid sinus
    return HeadBackground(
        hu=np.asfortranarray(hu, dtype=np.float32),
        brain=np.clip(0.5 - out_mm, 0, 1),
        near_cavity=Volume(out_mm < 2 * MARGIN_VOXELS - 1, HEAD_GRID.affine),
        featureless=True,
    )


class Parenchyma:
    """One patient's brain in a background: its density, grey-white contrast and atrophy."""

    def __init__(self, rng: Generator, background: HeadBackground) -> None:
        self.background = background
        self.offsets = rng.integers(TILE_VOXELS, size=(2, 3))
        self.shift = rng.integers(2 * ANATOMY_SHIFT_MM + 1, size=3)
        self.level_hu = rng.triangular(23, 30, 42)
        self.painted = background.featureless or rng.random() < 0.6
        self.grey_white = rng.uniform(0.2, 1.3)
        self.csf_below_hu = rng.uniform(16, 31)  # the template is an average, so a threshold sets the atrophy
        self.csf_hu = CSF_HU + rng.uniform(-6, 10)
        self.roughness_hu = rng.uniform(1, 5)
        self.shading_hu = rng.uniform(0, 3)
        self.enhancement_hu = rng.uniform(0, 14)

    def render(self, region: tuple[slice, ...], *, enhanced: bool) -> Volume:
        hu = self.background.hu[region]
        change = self.level_hu - BRAIN_HU + self.shading_hu * smooth_field(region, 4, self.offsets[0])
        change += enhanced * self.enhancement_hu
        if self.painted:
            shifted = tuple(slice(p.start + n, p.stop + n) for p, n in zip(region, self.shift, strict=True))
            anatomy = _padded_anatomy()[shifted]
            anatomy = anatomy + self.roughness_hu * smooth_field(region, 1.5, self.offsets[1])
            change += self.grey_white * (np.clip(anatomy, WHITE_HU, GREY_HU) - 35)
            csf = np.clip((self.csf_below_hu - anatomy) / 7 + 0.5, 0, 1)
            change += csf * (
                np.minimum(self.csf_hu - BRAIN_HU + np.maximum(BRAIN_HU - 8 - hu, 0), 0) - change
            )
        painted = hu + self.background.brain[region] * change
        return Volume(painted.astype(np.float32), HEAD_GRID.crop(region).affine)
