"""Cuts through a scan with outlines on them, hung as radiologists hang them."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import contourpy
import numpy as np
from PIL import Image

from thrombus.scan.grid import AIR_HU, Array, Grid, Volume
from thrombus.scan.resample import resample

PIXELS = 256
SOFT_TISSUE_HU = (-150, 400)
ACROSS = {"axial": 2, "coronal": 1, "sagittal": 0}  # the world axis that each view cuts across


@dataclass(frozen=True, slots=True)
class Layer:
    title: str
    scan: Volume
    window_hu: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Cut:
    view: str
    centre_mm: Array
    width_mm: float
    slab_mm: float = 0  # if any, the cut is a maximum-intensity projection

    def of(self, volume: Volume, outside: float = 0) -> Array:
        """Rows from the front or the head down; columns from the patient's right, or from the front."""
        across = np.arange(3) == ACROSS[self.view]
        half_mm = np.where(across, self.slab_mm, self.width_mm) / 2
        spacing_mm = np.where(across, 1.0, self.width_mm / (PIXELS - 1))
        slab = Grid.covering(self.centre_mm + np.array([-half_mm, half_mm]), spacing_mm)
        return resample(volume, slab, outside=outside).max(axis=ACROSS[self.view]).T[::-1, ::-1]

    @property
    def sides(self) -> str:
        """The letters for the picture's left and right."""
        return "AP" if self.view == "sagittal" else "RL"


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    title: str
    jpeg: str  # base64
    outlines: dict[str, str]  # SVG paths
    sides: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Display:
    """What a case's report shows. Every volume is in the world of the first layer."""

    layers: Sequence[Layer]
    centre_mm: Array
    width_mm: float
    outlines: Mapping[str, Volume] = field(default_factory=dict)
    levels_mm: Sequence[float] = ()  # of the slider
    projections: Sequence[tuple[Layer, Cut]] = ()
    alignment: Sequence[tuple[Layer, Cut, Volume]] = ()  # each with the outline that should fit it


def pictures(layers: Sequence[Layer], cut: Cut, masks: Mapping[str, Volume]) -> list[Picture]:
    outlines = {name: _outline(cut.of(mask)) for name, mask in masks.items()}
    return [
        Picture(
            title=f"{layer.title}, {cut.view}", jpeg=_jpeg(layer, cut), outlines=outlines, sides=cut.sides
        )
        for layer in layers
    ]


def middle_of(points_mm: Array) -> Array:
    """The point nearest their mean, which unlike the mean of a curved shape lies inside it."""
    return points_mm[np.linalg.norm(points_mm - points_mm.mean(axis=0), axis=1).argmin()]


def _jpeg(layer: Layer, cut: Cut) -> str:
    low, high = layer.window_hu
    grey = np.clip((cut.of(layer.scan, AIR_HU) - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    Image.fromarray(grey).save(stream := io.BytesIO(), "JPEG", quality=85)
    return base64.b64encode(stream.getvalue()).decode()


def _outline(share: Array) -> str:
    if share.max() <= 0.5:
        return ""
    lines = contourpy.contour_generator(z=share, line_type="Separate").lines(0.5)
    return "".join(
        "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in (np.vstack([line[::2], line[-1:]]) + 0.5).tolist())  # type: ignore[list-item]
        for line in lines
    )
