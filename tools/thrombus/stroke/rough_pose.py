"""A first pose by exhaustive search, since gradient descent cannot turn a head by 30 degrees.

The brain's outline is too round to show roll and yaw, so those come from the skull's symmetry.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from thrombus.scan.grid import Array, Volume
from thrombus.scan.registration import SEED
from thrombus.stroke.skull import SKULL_VOXELS, Head

SAMPLES = 2000
SIDEWAYS_DEG = range(-45, 46, 5)
TURNS = Rotation.from_euler("yz", list(product(SIDEWAYS_DEG, repeat=2)), degrees=True).as_matrix()
PITCHES_DEG = range(-42, 43, 6)
LIFTS_MM = range(-24, 25, 6)  # a scan that stops short moves the centroid
CLEARLY_BETTER = 0.01  # share of the samples
CLEARLY_MORE_SYMMETRIC = 0.1  # in correlation; a sideways head gains over 0.2, and an upright one loses that
SKULL_WINDOW_HU = (-100, 300)


@dataclass(frozen=True, slots=True)
class UprightBrain:
    cavity: Volume
    centre_mm: Array
    axes: Array  # the first column is the normal of the midsagittal plane

    @classmethod
    def of(cls, cavity: Volume, axes: Array) -> Self:
        return cls(cavity, cavity.grid.to_world(np.argwhere(cavity.array).mean(axis=0)), axes)


class SkullSample:
    """Seeded points in and just outside a head's cavity."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.region = head.near_cavity(SKULL_VOXELS).array & head.scanned
        candidates = np.argwhere(self.region)
        index = candidates[np.random.default_rng(SEED).integers(len(candidates), size=SAMPLES)]
        self.points_mm, self.inside = head.hu.grid.to_world(index), head.cavity[tuple(index.T)]
        self._skull = head.hu.with_array(
            np.where(head.scanned, np.clip(head.hu.array, *SKULL_WINDOW_HU), np.nan)
        )
        self._values = self._skull.array[tuple(index.T)]

    def symmetry(self, normals: Array, centre_mm: Array) -> Array:
        """How well the skull correlates with its mirror image in each plane through `centre_mm`."""
        distances_mm = normals @ (self.points_mm - centre_mm).T
        mirrored = _look_up(
            self._skull, self.points_mm - 2 * distances_mm[..., None] * normals[:, None], np.nan
        )
        a, b = np.where(np.isnan(mirrored), np.nan, self._values), mirrored
        a, b = (np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True)) for values in (a, b))
        return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1e-9)

    @cached_property
    def upright(self) -> UprightBrain:
        brain = UprightBrain.of(self.head.hu.with_array(self.head.cavity), np.eye(3))
        return replace(brain, axes=TURNS[self.symmetry(TURNS[..., 0], brain.centre_mm).argmax()])

    def lies_sideways(self) -> bool:
        """True if the skull is more symmetric from front to back, or top to bottom, than side to side."""
        normals, own = TURNS[..., 0], self.upright
        others = np.vstack([normals[:, [1, 0, 2]], normals[:, [2, 1, 0]]])
        as_stored = self.symmetry(own.axes[None, :, 0], own.centre_mm)[0]
        return bool(self.symmetry(others, own.centre_mm).max() > as_stored + CLEARLY_MORE_SYMMETRIC)

    def pose_onto(self, target: UprightBrain, scales: tuple[float, ...] = (1.0,)) -> Array:
        """The matrix from this head to the target that best overlays their cavities."""
        return self._best_pose(target, scales)[0]

    def fits_better_half_turned(self, target: UprightBrain, scale: float) -> bool:
        """True if the file's orientation is wrong by 180 degrees, which may swap left and right."""
        as_stored, *turned = (
            self._best_pose(replace(target, axes=target.axes * signs), (scale,))[1]
            for signs in ((1, 1, 1), (-1, -1, 1), (-1, 1, -1), (1, -1, -1))
        )
        return max(turned) > as_stored + CLEARLY_BETTER

    def _best_pose(self, target: UprightBrain, scales: tuple[float, ...]) -> tuple[Array, float]:
        own = self.upright
        pitches = Rotation.from_euler("x", np.array(PITCHES_DEG)[:, None], degrees=True).as_matrix()
        turns = target.axes @ pitches @ own.axes.T
        centres_mm = [target.centre_mm + lift * target.axes[:, 2] for lift in LIFTS_MM]
        poses = np.array(
            [
                from_matvec(scale * turn, centre_mm - scale * turn @ own.centre_mm)
                for turn, centre_mm, scale in product(turns, centres_mm, scales)
            ]
        )
        moved_mm = self.points_mm @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        agreement = (_look_up(target.cavity, moved_mm, False) == self.inside).mean(axis=1)
        return poses[agreement.argmax()], float(agreement.max())


def _look_up(volume: Volume, points_mm: Array, outside: float) -> Array:
    """Nearest voxels of a volume that lies along the world axes."""
    padded = np.pad(volume.array, 1, constant_values=outside)
    index = ((points_mm - volume.affine[:3, 3]) / volume.grid.spacing_mm + 1.5).astype(np.int32)
    return padded.take(np.ravel_multi_index(tuple(np.moveaxis(index, -1, 0)), padded.shape, mode="clip"))
