"""Which blobs of a box's probabilities are the clot."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thrombus.box import Box
from thrombus.scan.grid import Array


@dataclass(frozen=True, slots=True, kw_only=True)
class BlobSelection:
    """Unenhanced veins and the rims of bone can pass for clot, but seldom just where the point is.

    Blobs less than `gap_voxels` apart form a group, which is judged by its voxels above `sure_probability`.
    A group within `near_voxels` of the point needs `min_sure_near` of them. If there is none, the point
    may be off, and a group anywhere in the box counts with `min_sure_far`. A faint clot comes out too
    small, so what is kept grows up to `rim_voxels` into voxels above `rim_probability`.
    """

    sure_probability: float
    gap_voxels: int
    near_voxels: int
    min_sure_near: int
    min_sure_far: int
    rim_probability: float
    rim_voxels: int

    def __call__(self, probability: Array, box: Box) -> Array:
        mask = probability > 0.5
        groups, count = ndimage.label(ndimage.maximum_filter(mask, self.gap_voxels))
        members, sure = groups[mask], probability[mask] > self.sure_probability
        sure_voxels = np.bincount(members[sure], minlength=count + 1)
        near = np.linalg.norm(np.argwhere(mask) + box.start, axis=1) <= self.near_voxels
        kept = (np.bincount(members[near], minlength=count + 1) > 0) & (sure_voxels >= self.min_sure_near)
        mask &= (kept if kept.any() else sure_voxels >= self.min_sure_far)[groups]
        rim = probability > self.rim_probability
        return ndimage.binary_dilation(mask, iterations=self.rim_voxels, mask=rim) if mask.any() else mask
