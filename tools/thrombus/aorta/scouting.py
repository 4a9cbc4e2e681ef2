"""Finding the aorta on a few slices, so that the others are mapped only round it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import ndimage

from thrombus.aorta.slices import LUMEN, SliceStack
from thrombus.box import Box
from thrombus.scan.grid import Array

type Mark = Callable[[Box], Array]  # masks (2, X, Y) of thrombus and lumen, in a box one slice deep

POOLING_PIXELS = 16  # crops start on this lattice, so that pooling sees them as it sees the whole slice
STEP_MM = 20
HALF_WIDTH_MM = 104  # from the middle of the body
TISSUE_HU = -200
MIN_LUMEN_MM2 = 30
CONTEXT_MM = 36  # what the backbone is shown round the aorta


def find_slabs(stack: SliceStack, mark: Mark) -> list[Box]:
    """Boxes, one above the other, that hold whatever looks like aorta with room to spare."""
    count, (pixel_mm, _, slice_mm) = stack.grid.shape[2], stack.grid.spacing_mm
    levels = np.unique(np.linspace(0, count - 1, int(count * slice_mm / STEP_MM) + 2).round().astype(int))
    sightings = [_aorta_at(level, stack, mark) for level in levels]
    slabs, margin = [], round(CONTEXT_MM / pixel_mm)
    for i, (start, stop) in enumerate(pairwise([*levels[:-1], count])):
        # A scout that missed, at a stent's streaks say, borrows from the next ones along.
        ends = sightings[i : i + 2]
        if near := [box for box in (ends if all(ends) else sightings[max(i - 1, 0) : i + 3]) if box]:
            plane = Box.enclosing(near).grown(margin, margin)
            slabs.append(_on_lattice(Box.between((*plane.start[:2], start), (*plane.stop[:2], stop)), stack))
    return slabs


def _aorta_at(level: int, stack: SliceStack, mark: Mark) -> Box | None:
    (width, depth, _), pixel_mm = stack.grid.shape, stack.grid.spacing_mm[0]
    whole = Box.between((0, 0, level), (width, depth, level + 1))
    tissue = stack.hu(whole.region) > TISSUE_HU
    if not tissue.any():
        return None
    body = Box.around(tissue).shifted(whole.start)
    middle, half = np.nonzero(tissue)[0].mean(), HALF_WIDTH_MM / pixel_mm
    left, right = np.maximum([middle - half - body.start[0], body.stop[0] - middle - half], 0)
    seen = _on_lattice(body.grown((-left, 0, 0), (-right, 0, 0)), stack)
    marked = mark(seen)
    blobs, count = ndimage.label(marked.any(axis=0))
    lumen_mm2 = np.bincount(blobs[marked[LUMEN]], minlength=count + 1) * pixel_mm**2
    aorta = (lumen_mm2 >= MIN_LUMEN_MM2)[blobs]
    return Box.around(aorta[..., None]).shifted(seen.start) if aorta.any() else None


def _on_lattice(box: Box, stack: SliceStack) -> Box:
    lattice = np.array([POOLING_PIXELS, POOLING_PIXELS, 1])
    widened = Box.between(box.start // lattice * lattice, np.ceil(box.stop / lattice) * lattice)
    return widened.clipped_to(stack.grid.shape)
