"""Running the network over a whole scan: plainly, and only where it matters."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.inferers import Inferer
from scipy import ndimage
from torch import Tensor

from thrombus.aorta.anatomy import NO_AORTA
from thrombus.aorta.preprocessing import AortaCase, SliceStack
from thrombus.aorta.slices import LUMEN, THROMBUS, to_channels
from thrombus.box import Box
from thrombus.errors import InconclusiveError
from thrombus.pipeline.case import as_tensor, case_of

POOLING_PIXELS = 16  # crops start on this lattice, so that pooling sees them as it sees the whole slice
SCOUT_STEP_MM = 20
SCOUT_HALF_WIDTH_MM = 104  # from the middle of the body
TISSUE_HU = -200
MIN_LUMEN_MM2 = 30
CONTEXT_MM = 36  # what the backbone is shown round the aorta
BICLSTM_CONTEXT_PIXELS = 12  # more than its convolutions reach
POINTING_PROBABILITY = 0.1  # the Bi-CLSTM runs wherever a thrombus map exceeds this
EMPTY_LOGIT = -12.0
BATCH_PIXELS = 200_000


class SliceInferer(Inferer):
    """Returns probabilities (1, 2, X, Y, S) of thrombus and lumen, with the affine of the part they cover."""

    def __init__(
        self, *, windows_hu: Sequence[Sequence[float]], grey_levels: int | None, use_biclstm: bool = True
    ) -> None:
        self.windows_hu, self.grey_levels, self.use_biclstm = windows_hu, grey_levels, use_biclstm

    def __call__(self, inputs: Any, network: Any, *args: Any, **kwargs: Any) -> MetaTensor:
        case: AortaCase = case_of(inputs)
        case.describe_model(network.card)
        with torch.inference_mode():
            box, logits = self.logits(case, network)
        probabilities = logits.sigmoid().permute(1, 2, 3, 0).cpu().numpy()
        return as_tensor(probabilities[None], case.slices.grid.crop(box.region).affine, case)

    def logits(self, case: AortaCase, network: Any) -> tuple[Box, Tensor]:
        """A box of the slice stack, and the logits (S, 2, X, Y) in it."""
        raise NotImplementedError

    def images(self, stack: SliceStack, box: Box, network: Any) -> Tensor:
        channels = torch.from_numpy(
            to_channels(stack.hu(box.region).transpose(2, 0, 1), self.windows_hu, self.grey_levels)
        )
        return channels.transpose(0, 1).to(next(network.parameters()).device)


class PlainInferer(SliceInferer):
    """The paper's way, and the reference for the tuned one: whole slices, and every window from scratch."""

    def logits(self, case: AortaCase, network: Any) -> tuple[Box, Tensor]:
        whole = Box((0, 0, 0), case.slices.grid.shape)
        images = self.images(case.slices, whole, network)
        if network.volumetric:
            return whole, network(images.transpose(0, 1)[None])[0].transpose(0, 1)
        if not self.use_biclstm:
            return whole, torch.cat([network.maps(image) for image in images.split(1)])
        return whole, torch.cat([self.window(images, centre, network) for centre in range(len(images))])

    @staticmethod
    def window(images: Tensor, centre: int, network: Any) -> Tensor:
        slices = images[_with_neighbours(centre, centre + 1, network.reach, len(images))]
        return torch.cat(list(network.refine(slices, network.maps(slices))))


class TunedInferer(SliceInferer):
    """Scouts a few slices for the aorta, maps only round it, and refines only where thrombus shows."""

    def logits(self, case: AortaCase, network: Any) -> tuple[Box, Tensor]:
        slabs = self.scout(case.slices, network)
        if not slabs:
            raise InconclusiveError(f"{case.scan.source}: {NO_AORTA}")
        outer = _union(slabs)
        images = self.images(case.slices, outer, network)
        logits = self.map_slabs(images, [outer] if network.volumetric else slabs, outer, network)
        pointed = self.pointed_at(logits, network.reach) if self.use_biclstm else []
        return outer, self.refine(images, logits, pointed, network)

    def scout(self, stack: SliceStack, network: Any) -> list[Box]:
        """Boxes, one above the other, that hold whatever looks like aorta with room to spare."""
        width, depth, count = stack.grid.shape
        pixel_mm, _, slice_mm = stack.grid.spacing_mm
        levels = np.unique(
            np.linspace(0, count - 1, int(count * slice_mm / SCOUT_STEP_MM) + 2).round().astype(int)
        )
        marks: list[Box | None] = []
        for level in levels:
            whole = Box.between((0, 0, level), (width, depth, level + 1))
            tissue = stack.hu(whole.region) > TISSUE_HU
            if not tissue.any():
                marks.append(None)
                continue
            body = Box.around(tissue).shifted(whole.start)
            middle, half = np.nonzero(tissue)[0].mean(), SCOUT_HALF_WIDTH_MM / pixel_mm
            cut = np.maximum([middle - half - body.start[0], body.stop[0] - middle - half], 0)
            seen = _on_lattice(body.grown((-cut[0], 0, 0), (-cut[1], 0, 0)), stack)
            found = (self._scout_maps(stack, seen, network) > 0).cpu().numpy()
            blobs, _ = ndimage.label(found.any(axis=0))
            lumen_mm2 = np.bincount(blobs[found[LUMEN]], minlength=blobs.max() + 1) * pixel_mm**2
            aorta = (lumen_mm2 >= MIN_LUMEN_MM2)[blobs]
            marks.append(Box.around(aorta[..., None]).shifted(seen.start) if aorta.any() else None)
        slabs, margin = [], (round(CONTEXT_MM / pixel_mm),) * 2 + (0,)
        for i, (start, stop) in enumerate(pairwise([*levels[:-1], count])):
            # A scout that missed, at a stent's streaks say, borrows from the next ones along.
            ends = marks[i : i + 2]
            if near := [mark for mark in (ends if all(ends) else marks[max(i - 1, 0) : i + 3]) if mark]:
                plane = _union(near).grown(margin, margin)
                slabs.append(
                    _on_lattice(Box.between((*plane.start[:2], start), (*plane.stop[:2], stop)), stack)
                )
        return slabs

    def _scout_maps(self, stack: SliceStack, seen: Box, network: Any) -> Tensor:
        depth = 8 if network.volumetric else 0  # a 3D network cannot read a lone slice
        return network.maps(
            self.images(stack, seen.grown((0, 0, depth), (0, 0, max(depth - 1, 0))), network)
        )[depth]

    @staticmethod
    def map_slabs(images: Tensor, slabs: Sequence[Box], outer: Box, network: Any) -> Tensor:
        logits = images.new_full((len(images), 2, *images.shape[2:]), EMPTY_LOGIT)
        for slab in slabs:
            x, y, z = slab.within(outer)
            size = (
                slab.shape[2]
                if network.volumetric
                else max(1, BATCH_PIXELS // (slab.shape[0] * slab.shape[1]))
            )
            logits[z, :, x, y] = torch.cat([network.maps(batch) for batch in images[z, :, x, y].split(size)])
        return logits

    @staticmethod
    def pointed_at(logits: Tensor, reach: int) -> list[Box]:
        """A box for each run of slices whose thrombus maps, or their neighbours', show anything."""
        pointed = (logits[:, THROMBUS].sigmoid() > POINTING_PROBABILITY).permute(1, 2, 0).cpu().numpy()
        runs, _ = ndimage.label(ndimage.maximum_filter1d(pointed.any(axis=(0, 1)), 2 * reach + 1))
        boxes = []
        for (run,) in ndimage.find_objects(runs):
            plane = Box.around(pointed[..., run].any(axis=2)).grown(
                BICLSTM_CONTEXT_PIXELS, BICLSTM_CONTEXT_PIXELS
            )
            start, stop = np.maximum(plane.start, 0), np.minimum(plane.stop, pointed.shape[:2])
            boxes.append(Box.between((*start, run.start), (*stop, run.stop)))
        return boxes

    @staticmethod
    def refine(images: Tensor, logits: Tensor, boxes: Sequence[Box], network: Any) -> Tensor:
        refined = logits.clone()
        for x, y, z in (box.region for box in boxes):
            read = _with_neighbours(z.start, z.stop, network.reach, len(images))
            refined[z, :, x, y] = torch.cat(
                list(network.refine(images[read, :, x, y], logits[read, :, x, y]))
            )
        return refined


def _with_neighbours(start: int, stop: int, reach: int, count: int) -> Tensor:
    """Slice numbers; past the ends of the scan, the end slice is repeated."""
    return torch.arange(start - reach, stop + reach).clamp(0, count - 1)


def _union(boxes: Sequence[Box]) -> Box:
    return Box.between(
        np.min([box.start for box in boxes], axis=0), np.max([box.stop for box in boxes], axis=0)
    )


def _on_lattice(box: Box, stack: SliceStack) -> Box:
    lattice = np.array([POOLING_PIXELS, POOLING_PIXELS, 1])
    start = np.maximum(box.start, 0) // lattice * lattice
    return Box.between(start, np.minimum(np.ceil(box.stop / lattice) * lattice, stack.grid.shape))
