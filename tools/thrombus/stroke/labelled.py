"""Training batches from a user's labelled cases, for the segmenting networks and for the locator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from nibabel.affines import apply_affine
from numpy.random import Generator

from thrombus.box import Box, training_boxes
from thrombus.box.training import MAX_BOX_VOXELS
from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.pipeline.runner import Attempt
from thrombus.scan.geometry import pose
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.resample import points_of, resample
from thrombus.stroke.anatomy import TYPICAL_ARTERY_MM, proximal_end, site_at
from thrombus.stroke.augmentation import batch_of_boxes, box_distortion, box_near
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.locator import SEARCH_GRID, locator_input, locator_target
from thrombus.stroke.preprocessing import aligning_steps
from thrombus.stroke.sampling import SIZE_MULTIPLE
from thrombus.training.cache import Batch, CachedCase, pick

LEVELS = 255  # a byte holds the NCCT to 0.4 HU and the CTA to 1 HU, well under their noise
CLOT_POINTS = 200


class LabelledHeads:
    def __init__(self, *, windows_hu: Sequence[Sequence[float]], registration: str, needs_cta: bool) -> None:
        self.windows_hu, self.registration, self.needs_cta = windows_hu, registration, needs_cta
        self.settings: dict[str, Any] = dict(vars(self))

    def align(self, entry: CaseEntry) -> tuple[StrokeCase, Volume, Array]:
        """The aligned case, its label, and the atlas position of each labelled voxel."""
        assert entry.label is not None
        attempt = Attempt({"entry": entry})
        attempt.apply(aligning_steps(needs_cta=self.needs_cta, registration=self.registration))
        case: StrokeCase = attempt.case
        label = load_label(entry.label, case.scan.grid, entry.label_value)
        return case, label, clot_points_mm(case, label, entry)


def clot_points_mm(case: StrokeCase, label: Volume, entry: CaseEntry) -> Array:
    """In the atlas."""
    voxels_mm = case.aligned.to_atlas(points_of(label))
    if len(voxels_mm) and (
        np.ptp(voxels_mm, axis=0).max() > 150 or not SEARCH_GRID.contains(voxels_mm).any()
    ):
        raise InputError(
            f"{entry.label}: it does not look like a clot in the ICA, M1 or M2. Check that it is this scan's."
        )
    return voxels_mm


class LabelledBoxes(LabelledHeads):
    """With `margin_shares`, a batch is one of the paper's boxes, of which a case has one for each share.

    Without them, boxes are drawn afresh and as simulated ones are, on the clot and away from it.
    """

    def __init__(
        self, *, voxel_mm: float, zero_padding: bool, margin_shares: Sequence[float] | None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.voxel_mm = self.settings["voxel_mm"] = voxel_mm
        self.zero_padding, self.margin_shares = zero_padding, margin_shares

    def prepare(self, entry: CaseEntry) -> tuple[Sequence[Array], dict[str, Any]]:
        case, label, voxels_mm = self.align(entry)
        reach_mm = self.voxel_mm * np.array(MAX_BOX_VOXELS)
        grid = Grid.covering(
            np.vstack([SEARCH_GRID.corners_mm, voxels_mm - reach_mm, voxels_mm + reach_mm]), self.voxel_mm
        )
        clot = resample(label, grid.moved(case.aligned.from_atlas[0]))
        extent = Box.around(clot > 0.25) if len(voxels_mm) else None
        facts = {
            "affine": grid.affine,
            "clot_mm": voxels_mm[:: len(voxels_mm) // CLOT_POINTS + 1].round(1),
            "clot_box": extent and [extent.start, extent.stop],
        }
        return _as_bytes(*case.aligned.network_input(grid, self.windows_hu), clot), facts

    def draw(self, rng: Generator, cases: Sequence[CachedCase], *, voxels: int) -> Batch:
        clotted = [case for case in cases if case.facts["clot_box"]] or cases
        if self.margin_shares and clotted[0].facts["clot_box"]:
            chosen = [pick(rng, clotted)]
            boxes = [self._paper_box(rng, chosen[0], self.margin_shares)]
        else:
            shape, on_clots = batch_of_boxes(rng, voxels)
            chosen = [pick(rng, clotted if on_clot else cases) for on_clot in on_clots]
            boxes = [self._any_box(rng, case, shape, on) for case, on in zip(chosen, on_clots, strict=True)]
        stacked = np.stack(boxes)
        return {"image": stacked[:, :-1], "label": stacked[:, -1:], "cases": [case.name for case in chosen]}

    def _paper_box(self, rng: Generator, case: CachedCase, margin_shares: Sequence[float]) -> Array:
        fixed = np.random.default_rng(int(case.path.stem, 16))
        boxes = training_boxes(fixed, Box.between(*case.facts["clot_box"]), margin_shares)
        box = boxes[rng.integers(len(boxes))]
        padded = box.padded_to(SIZE_MULTIPLE)
        cut = _cut(case, case.channels()[0].grid.crop(padded.region))
        if self.zero_padding:
            inside = np.zeros(padded.shape, dtype=bool)
            inside[box.within(padded)] = True
            cut *= inside
        return cut

    def _any_box(self, rng: Generator, case: CachedCase, shape: tuple[int, ...], on_clot: bool) -> Array:
        on_clot = on_clot and bool(case.facts["clot_box"])
        point_mm = rng.choice(case.facts["clot_mm"] if on_clot else TYPICAL_ARTERY_MM)
        box = box_near(rng, point_mm, shape, self.voxel_mm, on_clot=on_clot)
        if rng.random() < 0.5:
            return _cut(case, box.moved(box_distortion(rng, box)))
        # Interpolating a second time smooths the noise, so the other half keep to the cached voxels.
        lattice = case.channels()[0].grid
        return _cut(case, lattice.crop(lattice.region_of(box)))[:, :: rng.choice([-1, 1])]


class LabelledSearches(LabelledHeads):
    """For the locator. The point comes from the label, and so does the site where the list gives none."""

    def prepare(self, entry: CaseEntry) -> tuple[Sequence[Array], dict[str, Any]]:
        case, label, voxels_mm = self.align(entry)
        point_mm = proximal_end(voxels_mm) if len(voxels_mm) else None
        site = entry.site or (None if point_mm is None else site_at(point_mm))
        clot = resample(label, SEARCH_GRID.moved(case.aligned.from_atlas[0]))
        facts = {"affine": SEARCH_GRID.affine, "point_mm": point_mm, "site": site}
        return _as_bytes(*locator_input(case.aligned, self.windows_hu), clot), facts

    def draw(
        self, rng: Generator, cases: Sequence[CachedCase], *, heads: int, without_cta_share: float
    ) -> Batch:
        chosen = [pick(rng, cases) for _ in range(heads)]
        images, labels = [], []
        for case in chosen:
            to_atlas = pose((0, 0, 0), rng.integers(-2, 3, 3) * (0, 1, 1), (pick(rng, [-1, 1]), 1, 1))
            *scans, clot = _cut(case, SEARCH_GRID.moved(to_atlas))
            point_mm = case.facts["point_mm"] and apply_affine(
                np.linalg.inv(to_atlas), case.facts["point_mm"]
            )
            images.append([scans[0], scans[1] * (rng.random() >= without_cta_share)])
            labels.append(locator_target(clot, point_mm, case.facts["site"]))
        return {"image": np.array(images), "label": np.array(labels), "cases": [case.name for case in chosen]}


def _as_bytes(*channels: Array) -> list[Array]:
    return [np.rint(channel * LEVELS).astype(np.uint8) for channel in channels]


def _cut(case: CachedCase, grid: Grid) -> Array:
    return np.stack([resample(channel, grid) / LEVELS for channel in case.channels()])
