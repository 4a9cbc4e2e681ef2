"""Boxes made from labelled clots."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from thrombus.box.geometry import Box

MARGIN_SHARES = (0.2, 0.3, 0.5, 0.7, 0.9)
MAX_BOX_VOXELS = (48, 48, 80)  # our reading of the paper's "maximum bounding box size": the initial box
MAX_CUT_SHARE = 0.1


def training_boxes(rng: Generator, clot: Box, margin_shares: Sequence[float] = MARGIN_SHARES) -> list[Box]:
    """One box for each share n. Every face moves out by between -0.1 clot and n maximum boxes."""
    least = -MAX_CUT_SHARE * np.array(clot.shape)
    return [
        clot.grown(*np.trunc(rng.uniform(least, share * np.array(MAX_BOX_VOXELS), (2, 3))))
        for share in margin_shares
    ]


def fit_initial_box(clots: Sequence[Box], share: float = 0.9) -> Box:
    """A small box that wholly holds `share` of the clots, each given relative to its own point.

    Its `-start` and `stop` are the `below` and `above` of a `DynamicBox`.
    """
    reaches = np.array([[*np.negative(clot.start), *clot.stop] for clot in clots]).clip(min=1)
    for rank in np.sort(reaches, axis=0):  # the same quantile of every face, rising
        if (reaches <= rank).all(axis=1).mean() >= share:
            break
    return Box.between(-rank[:3], rank[3:])
