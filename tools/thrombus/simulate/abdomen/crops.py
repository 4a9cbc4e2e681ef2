"""Training crops simulated on the fly, from anywhere in the body but mostly round the aorta."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from thrombus.aorta.augmentation import augmented_pixels
from thrombus.aorta.slices import to_channels
from thrombus.scan.grid import Array
from thrombus.simulate.abdomen.background import AbdomenBackground, procedural_background, real_backgrounds
from thrombus.simulate.abdomen.patient import AbdomenPatient, rescan
from thrombus.simulate.abdomen.sac import KIND_SHARES

PROCEDURAL_BODIES = 4
PROCEDURAL_SHARE = 0.1  # when there are real backgrounds
UNENHANCED_WEIGHT = 0.35  # such a scan yields only negatives
PAINTED_SHARE, ELSEWHERE_SHARE = 0.6, 0.17  # the rest show an untouched aorta with its awkward neighbours


class SimulatedCrops:
    """Draws batches of slice sequences. Backgrounds whose names start with `held_out` only validate."""

    def __init__(
        self,
        *,
        backgrounds: str | Path | None,
        held_out: str,
        pixel_mm: float,
        windows_hu: Sequence[Sequence[float]],
        grey_levels: int | None,
        augmentation: Mapping[str, float],
        validation: bool = False,
    ) -> None:
        self.folder, self.held_out, self.validation = backgrounds, held_out, validation
        self.pixel_mm, self.windows_hu, self.grey_levels = pixel_mm, windows_hu, grey_levels
        self.augmentation = augmentation
        self.settings: dict[str, Any] = dict(vars(self))
        self.description = "simulated aneurysms, painted into procedural abdomens" + (
            " and real normal abdominal CTs" if backgrounds else ""
        )

    @cached_property
    def real(self) -> list[AbdomenBackground]:
        bodies = real_backgrounds(Path(self.folder)) if self.folder else []
        return [body for body in bodies if body.name.startswith(self.held_out) == self.validation]

    @cached_property
    def procedural(self) -> list[AbdomenBackground]:
        return [procedural_background(np.random.default_rng(i)) for i in range(PROCEDURAL_BODIES)]

    def draw(self, rng: Generator, *, batch_size: int, slices: int, size: int) -> dict[str, Array]:
        real = self.real
        weights = np.array([1 if body.aorta_slices.size else UNENHANCED_WEIGHT for body in real])
        images, labels = [], []
        for _ in range(batch_size):
            if real and (self.validation or rng.random() > PROCEDURAL_SHARE):
                background = real[rng.choice(len(real), p=weights / weights.sum())]
            else:
                background = self.procedural[rng.integers(PROCEDURAL_BODIES)]
            hu, label = self._sequence(rng, background, slices, size)
            images.append(to_channels(hu, self.windows_hu, self.grey_levels))
            labels.append(label)
        return {"image": np.stack(images), "label": np.stack(labels)}

    def _sequence(
        self, rng: Generator, background: AbdomenBackground, slices: int, size: int
    ) -> tuple[Array, Array]:
        grid = background.scan.grid
        lot = rng.random() if background.aorta_slices.size else 1.0
        kind = (
            str(rng.choice(list(KIND_SHARES), p=list(KIND_SHARES.values()))) if lot < PAINTED_SHARE else None
        )
        patient = AbdomenPatient(rng, background, kind, below_share=0.9 if rng.random() < 0.2 else 0.5)
        if lot > 1 - ELSEWHERE_SHARE:
            x_mm, y_mm, height_mm = grid.to_world(rng.uniform((0.15, 0.1, 0), (0.85, 0.9, 1)) * grid.shape)
            centre = complex(x_mm, y_mm)
        else:
            height_mm = float(background.height_mm(rng.choice(background.aorta_slices)))
            centre = 0j
            if sac := patient.sac:
                height_mm = sac.middle_mm + sac.half_length_mm * rng.triangular(-1.1, 0, 1.1)
                centre = 0.6 * sac.bulge * sac.radius_mm * sac.swelling(height_mm)
            centre += background.aorta_at(height_mm)[0] + complex(
                *rng.normal(0, 0.1 * size * self.pixel_mm, 2)
            )
        pixels = augmented_pixels(rng, centre, size, self.pixel_mm, **self.augmentation)
        middle = round(grid.to_index((0, 0, height_mm))[2])
        step = rng.choice([1, -1]) if slices > 1 else 1  # an aorta has no direction
        indices = np.clip(middle + step * (np.arange(slices) - slices // 2), 0, grid.shape[2] - 1)
        hu, labels = zip(*(patient.render(rng, pixels, index) for index in indices), strict=True)
        return rescan(rng, np.stack(hu)), np.stack(labels, axis=1)
