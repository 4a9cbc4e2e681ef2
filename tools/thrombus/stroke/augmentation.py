"""Where training looks, for simulated and labelled cases alike."""

import numpy as np
from nibabel.affines import from_matvec
from numpy.random import Generator

from thrombus.scan.geometry import pose
from thrombus.scan.grid import Array, Grid

# Mostly small boxes, for more clots an hour; a few at full size, so that depth of context is learnt.
BOX_SHARES = {
    (32, 32, 32): 0.3,
    (48, 32, 32): 0.25,
    (48, 48, 32): 0.2,
    (64, 48, 48): 0.12,
    (48, 48, 80): 0.13,
}
ON_CLOT_SHARE = 0.55


def batch_of_boxes(rng: Generator, batch_voxels: int) -> tuple[tuple[int, ...], list[bool]]:
    """The boxes' shape, and whether each shows a clot. The first does, so that the Dice loss is defined."""
    shape = list(BOX_SHARES)[rng.choice(len(BOX_SHARES), p=list(BOX_SHARES.values()))]
    count = max(1, round(batch_voxels / np.prod(shape)))
    return shape, [i == 0 or rng.random() < ON_CLOT_SHARE for i in range(count)]


def box_near(
    rng: Generator, point_mm: Array, shape: tuple[int, ...], voxel_mm: float, *, on_clot: bool
) -> Grid:
    """Round a point on the clot, or wherever the moving box might wander from one on a healthy artery."""
    size_mm = voxel_mm * np.array(shape)
    offset_mm = (
        size_mm * rng.uniform(-0.3, 0.3, 3) if on_clot else rng.normal((0, 0, -3), rng.choice([4, 11]), 3)
    )
    return Grid(shape, from_matvec(voxel_mm * np.eye(3), point_mm + offset_mm - size_mm / 2))


def box_distortion(rng: Generator, box: Grid) -> Array:
    """The atlas alignment is never exact, and real arteries run in directions that ours do not."""
    centre_mm = box.corners_mm.mean(axis=0)
    turn_deg = rng.normal(0, 40 if rng.random() < 0.25 else 7, 3)
    scale = rng.uniform(0.9, 1.1, 3) * (int(rng.choice([-1, 1])), 1, 1)
    return pose(turn_deg, centre_mm, scale) @ pose((0, 0, 0), -centre_mm)


def head_distortion(rng: Generator) -> Array:
    """Milder, since the locator relies on where things lie."""
    scale = rng.uniform(0.92, 1.08, 3) * (int(rng.choice([-1, 1])), 1, 1)
    return pose(rng.normal(0, (4, 2, 2)), rng.normal(0, (1, 2, 2)), scale)
