"""Running the network over a whole scan: plainly, and only where it matters."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from monai.data import MetaTensor
from monai.inferers import Inferer
from scipy import ndimage
from torch import Tensor

from thrombus.aorta.anatomy import NO_AORTA
from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.scouting import find_slabs
from thrombus.aorta.slices import THROMBUS, SliceStack, to_channels
from thrombus.box import Box
from thrombus.errors import InconclusiveError
from thrombus.nets.precision import device_of
from thrombus.nets.tensors import as_tensor, case_of
from thrombus.scan.grid import Array

VOLUMETRIC_SCOUT_SLICES = 8  # on each side, since a 3D network cannot read a lone slice
BICLSTM_MARGIN = 12  # pixels, which is more than its convolutions reach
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
        channels = to_channels(stack.hu(box.region).transpose(2, 0, 1), self.windows_hu, self.grey_levels)
        return torch.from_numpy(channels).transpose(0, 1).to(device_of(network))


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
        outer = Box.enclosing(slabs)
        images = self.images(case.slices, outer, network)
        logits = self.map_slabs(images, [outer] if network.volumetric else slabs, outer, network)
        pointed = self.pointed_at(logits, network.reach) if self.use_biclstm else []
        return outer, self.refine(images, logits, pointed, network)

    def scout(self, stack: SliceStack, network: Any) -> list[Box]:
        reach = VOLUMETRIC_SCOUT_SLICES if network.volumetric else 0

        def mark(box: Box) -> Array:
            images = self.images(stack, box.grown((0, 0, reach), (0, 0, max(reach - 1, 0))), network)
            return (network.maps(images)[reach] > 0).cpu().numpy()

        return find_slabs(stack, mark)

    @staticmethod
    def map_slabs(images: Tensor, slabs: Sequence[Box], outer: Box, network: Any) -> Tensor:
        logits = images.new_full((len(images), 2, *images.shape[2:]), EMPTY_LOGIT)
        for slab in slabs:
            x, y, z = slab.within(outer)
            size = slab.shape[2] if network.volumetric else max(1, BATCH_PIXELS // math.prod(slab.shape[:2]))
            logits[z, :, x, y] = torch.cat([network.maps(batch) for batch in images[z, :, x, y].split(size)])
        return logits

    @staticmethod
    def pointed_at(logits: Tensor, reach: int) -> list[Box]:
        """A box for each run of slices whose thrombus maps, or their neighbours', show anything."""
        pointed = (logits[:, THROMBUS].sigmoid() > POINTING_PROBABILITY).permute(1, 2, 0).cpu().numpy()
        runs, _ = ndimage.label(ndimage.maximum_filter1d(pointed.any(axis=(0, 1)), 2 * reach + 1))
        boxes = []
        for (run,) in ndimage.find_objects(runs):
            plane = Box.around(pointed[..., run].any(axis=2)).grown(BICLSTM_MARGIN, BICLSTM_MARGIN)
            box = Box.between((*plane.start, run.start), (*plane.stop, run.stop))
            boxes.append(box.clipped_to(pointed.shape))
        return boxes

    @staticmethod
    def refine(images: Tensor, logits: Tensor, boxes: Sequence[Box], network: Any) -> Tensor:
        refined = logits.clone()
        for x, y, z in (box.region for box in boxes):
            read = _with_neighbours(z.start, z.stop, network.reach, len(images))
            batches = network.refine(images[read, :, x, y], logits[read, :, x, y])
            refined[z, :, x, y] = torch.cat(list(batches))
        return refined


def _with_neighbours(start: int, stop: int, reach: int, count: int) -> Tensor:
    """Slice numbers; past the ends of the scan, the end slice is repeated."""
    return torch.arange(start - reach, stop + reach).clamp(0, count - 1)
