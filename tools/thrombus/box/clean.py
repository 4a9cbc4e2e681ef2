"""The paper's post-processing."""

import numpy as np
import scipy  # loads ndimage on first use

from thrombus.box.geometry import Mask


def clean_mask(mask: Mask, *, closing_voxels: int = 3, min_component_voxels: int = 10) -> Mask:
    """Close with a cube, then drop small 26-connected components. 0 switches either step off."""
    if closing_voxels > 1:
        pad = closing_voxels  # or the erosion would eat whatever touches the box
        swollen = scipy.ndimage.maximum_filter(np.pad(mask, pad), closing_voxels)
        origin = closing_voxels % 2 - 1  # an even cube has no centre, and must be mirrored
        mask = scipy.ndimage.minimum_filter(swollen, closing_voxels, origin=origin)[(slice(pad, -pad),) * 3]
    components, _ = scipy.ndimage.label(mask, np.ones((3, 3, 3)))
    return mask & (np.bincount(components.ravel()) >= min_component_voxels)[components]
