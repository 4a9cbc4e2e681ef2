"""Training boxes from a user's labelled cases: five for each patient, as in the paper."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from thrombus.box import Box, training_boxes
from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.splits import training_and_validation
from thrombus.errors import InputError
from thrombus.pipeline.case import case_of
from thrombus.scan.grid import Array
from thrombus.scan.read import load_label
from thrombus.scan.resample import resample
from thrombus.stroke.preprocessing import AlignScans, ReadScans, StripSkull
from thrombus.stroke.sampling import BoxCutter

log = logging.getLogger(__name__)


class LabelledBoxes:
    """`training` and `validation` each draw a batch of one box, since the boxes differ in size."""

    def __init__(
        self,
        *,
        cases: str | Path,
        voxel_mm: float,
        windows_hu: Sequence[Sequence[float]],
        zero_padding: bool,
        registration: str,
        margin_shares: Sequence[float],
        seed: int,
    ) -> None:
        self._steps = (ReadScans(), StripSkull(), AlignScans(registration=registration))
        self._cutter = partial(BoxCutter, voxel_mm=voxel_mm, windows_hu=windows_hu, zero_padding=zero_padding)
        self._boxes_around = partial(training_boxes, np.random.default_rng(seed), margin_shares=margin_shares)
        self.training, self.validation = (self._source(entries) for entries in training_and_validation(cases))

    def _source(self, entries: Sequence[CaseEntry]) -> Callable[[Generator], dict[str, Array]]:
        boxes = [box for entry in entries for box in self._cut(entry)]
        if not boxes:
            raise InputError(
                f"{entries[0].label}: every label in its split is empty. Give cases with a clot."
            )
        return partial(_pick, boxes)

    def _cut(self, entry: CaseEntry) -> list[dict[str, Array]]:
        assert entry.label is not None
        label = load_label(entry.label)
        if not label.array.any():
            log.warning("%s has an empty label, so it gives no training box.", entry.name)
            return []
        data: dict = {"entry": entry}
        for step in self._steps:
            data = step(data)
        aligned = case_of(data["image"]).aligned
        cutter = self._cutter(scans=aligned, origin_mm=np.zeros(3))
        voxels = aligned.to_atlas(label.grid.to_world(np.argwhere(label.array))) / cutter.voxel_mm
        boxes = []
        for box in self._boxes_around(
            Box.between(np.floor(voxels.min(axis=0)), np.ceil(voxels.max(axis=0)) + 1)
        ):
            padded, image = cutter.padded_input(box)
            truth = np.zeros(padded.shape, dtype=bool)
            seen = box if cutter.zero_padding else padded
            truth[seen.within(padded)] = resample(label, cutter.grid(seen).moved(aligned.from_atlas[0])) > 0.5
            boxes.append({"image": image[None].astype(np.float16), "label": truth[None, None]})
        return boxes


def _pick(boxes: list[dict[str, Array]], rng: Generator) -> dict[str, Array]:
    return boxes[rng.integers(len(boxes))]
