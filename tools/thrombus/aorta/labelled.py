"""Training crops from a user's labelled cases."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from thrombus.aorta.augmentation import augmented_pixels, sample_slice
from thrombus.aorta.preprocessing import AortaCase, ReadCta
from thrombus.aorta.slices import LUMEN, LUMEN_HU, UNKNOWN, SliceStack, to_channels
from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InconclusiveError
from thrombus.nets.tensors import as_volume, case_of
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.pipeline.runner import CaseRunner
from thrombus.pipeline.steps import Data
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.resample import resample
from thrombus.training.cache import Batch, CachedCase, pick

LEVELS = 1000  # shares are stored as integers, beside the HU
ON_THROMBUS_SHARE, ELSEWHERE_SHARE = 0.6, 0.15  # the rest show the aorta at any level
SCATTER_MM = 12


class LabelledCrops:
    """The pipeline needs the lumen too. Where the list gives none, it is model-labelled by the starter."""

    def __init__(
        self,
        *,
        pixel_mm: float,
        slice_mm: float,
        windows_hu: Sequence[Sequence[float]],
        grey_levels: int | None,
        augmentation: Mapping[str, float],
    ) -> None:
        self.settings: dict[str, Any] = {"pixel_mm": pixel_mm, "slice_mm": slice_mm}
        self.windows_hu, self.grey_levels, self.augmentation = windows_hu, grey_levels, augmentation

    def prepare(self, entry: CaseEntry) -> tuple[Sequence[Array], dict[str, Any]]:
        assert entry.label is not None
        data = ReadCta()({"entry": entry})
        case: AortaCase = case_of(data["image"])
        stack = SliceStack.of(case.scan, **self.settings)
        grid, hu = stack.grid, stack.hu(tuple(slice(0, n) for n in stack.grid.shape))

        def share(mask: Volume) -> Array:
            return resample(SliceStack.of(mask, **self.settings).source, grid)

        thrombus = share(load_label(entry.label, case.scan.grid, entry.label_value))
        if entry.lumen:
            lumen = share(load_label(entry.lumen, case.scan.grid))
        else:
            lumen = _lumen(data, grid, hu, thrombus)
        facts = {"affine": grid.affine, "thrombus": _centres(thrombus, grid), "aorta": _centres(lumen, grid)}
        channels = (hu, LEVELS * thrombus, LEVELS * lumen)
        return [np.rint(channel).astype(np.int16) for channel in channels], facts

    def draw(
        self, rng: Generator, cases: Sequence[CachedCase], *, batch_size: int, slices: int, size: int
    ) -> Batch:
        chosen = [pick(rng, cases) for _ in range(batch_size)]
        images, labels = zip(*(self._sequence(rng, case, slices, size) for case in chosen), strict=True)
        return {"image": np.stack(images), "label": np.stack(labels), "cases": [case.name for case in chosen]}

    def _sequence(self, rng: Generator, case: CachedCase, slices: int, size: int) -> tuple[Array, Array]:
        hu, *shares = case.channels()
        lot, count = rng.random(), hu.array.shape[2]
        places = case.facts["thrombus"] if lot < ON_THROMBUS_SHARE else []
        places = places or (case.facts["aorta"] if lot < 1 - ELSEWHERE_SHARE else [])
        anywhere = (*hu.grid.to_world(rng.uniform(0.15, 0.85, 3) * hu.grid.shape)[:2], rng.integers(count))
        x_mm, y_mm, level = places[rng.integers(len(places))] if places else anywhere
        centre = complex(*rng.normal((x_mm, y_mm), SCATTER_MM))
        pixels = augmented_pixels(rng, centre, size, self.settings["pixel_mm"], **self.augmentation)
        levels = np.clip(level + np.arange(slices) - slices // 2, 0, count - 1)
        image = np.stack([sample_slice(hu, pixels, k) for k in levels])
        label = np.array([[sample_slice(share, pixels, k, outside=0) for k in levels] for share in shares])
        return to_channels(image, self.windows_hu, self.grey_levels), label / LEVELS


@cache
def _starter() -> CaseRunner:
    return load_runner(AAA_BUNDLE, settings={"device#name": "cpu"})


def _lumen(data: Data, grid: Grid, hu: Array, thrombus: Array) -> Array:
    """What the starter takes for lumen, and whatever is bright inside a ring of thrombus."""
    lumen = np.zeros_like(hu)
    with suppress(InconclusiveError):
        starter = _starter()
        for step in starter.preprocessing.transforms[1:]:
            data = step(data)
        maps = as_volume(starter.inferer(data["image"], starter.network))
        lumen = resample(Volume(maps.array[LUMEN], maps.affine), grid)
    for k in range(hu.shape[2]):
        sac = thrombus[..., k] > 0.5
        if sac.any():
            lumen[..., k][ndimage.binary_fill_holes(sac) & ~sac & (hu[..., k] > LUMEN_HU)] = 1
        lumen[..., k] = np.minimum(lumen[..., k], 1 - thrombus[..., k])
        if not (lumen[..., k] > 0.5).any():  # the starter may have missed the aorta here
            lumen[..., k] = np.where(hu[..., k] > LUMEN_HU, UNKNOWN, 0)
    return lumen


def _centres(share: Array, grid: Grid) -> list[tuple[float, ...]]:
    """World x and y, and the slice, for every slice that shows any."""
    found = ((k, np.argwhere(share[..., k] > 0.5)) for k in range(share.shape[2]))
    return [(*grid.to_world((*at.mean(axis=0), k))[:2].tolist(), k) for k, at in found if len(at)]
