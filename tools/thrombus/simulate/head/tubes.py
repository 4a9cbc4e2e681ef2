"""Painting chains of small spheres (vessels, calcium, spurs of bone) into a voxel grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from thrombus.scan.grid import Array, Grid

NCCT, CTA, CLOT = range(3)  # the columns of Tubes.values
SOFT_TISSUE_LIMIT_HU = 90
INDEX_BITS = 17  # a voxel's key holds its depth in a sphere above that sphere's index
DEPTH_STEPS_PER_MM = 1000


@dataclass(frozen=True, slots=True)
class Tubes:
    centres_mm: Array
    radii_mm: Array
    values: Array  # for each sphere: HU on NCCT, HU on CTA, and 1 if it is clot

    @classmethod
    def along(
        cls,
        centres_mm: Array,
        radii_mm: ArrayLike,
        ncct_hu: ArrayLike,
        cta_hu: ArrayLike,
        clot: ArrayLike = 0,
    ) -> Self:
        radii, *values = (np.broadcast_to(v, len(centres_mm)) for v in (radii_mm, ncct_hu, cta_hu, clot))
        return cls(centres_mm, radii, np.column_stack(values))

    @classmethod
    def join(cls, parts: Sequence["Tubes"]) -> Self:
        return cls(
            np.vstack([np.empty((0, 3)), *(part.centres_mm for part in parts)]),
            np.concatenate([np.empty(0), *(part.radii_mm for part in parts)]),
            np.vstack([np.empty((0, 3)), *(part.values for part in parts)]),
        )


@dataclass(frozen=True, slots=True)
class Footprint:
    """The voxels that some tubes touch, as flat Fortran-order indices."""

    voxels: Array
    coverage: Array
    values: Array  # of the sphere that each voxel lies deepest in

    def paint(self, image: Array, column: int, *, spare_bone: bool = False) -> None:
        flat = image.reshape(-1, order="F", copy=False)
        before = flat[self.voxels]
        weight = self.coverage * (np.abs(before) < SOFT_TISSUE_LIMIT_HU) if spare_bone else self.coverage
        flat[self.voxels] = before + weight * (self.values[:, column] - before)


def footprint(tubes: Tubes, grid: Grid) -> Footprint:
    """`grid` is in the tubes' space, with axes at about right angles."""
    spacing = grid.spacing_mm.astype(np.float32)
    edge_mm = float(spacing.mean())
    centres = grid.to_index(tubes.centres_mm).astype(np.float32)
    reach = np.ceil((tubes.radii_mm + edge_mm / 2) / spacing.min() - 0.5).astype(int)
    near = np.all((centres > -reach[:, None]) & (centres < np.add(grid.shape, reach[:, None])), axis=1)
    near &= np.arange(len(reach)) % np.maximum(reach // 2, 1) == 0  # wide spheres overlap enough when sparser
    voxels, keys = [np.empty(0, int)], [np.empty(0, np.int32)]
    for size in np.unique(reach[near]):
        spheres = np.flatnonzero(near & (reach == size))
        index = np.rint(centres[spheres, :, None]).astype(int) + np.arange(-size, size + 1)
        squares = ((index - centres[spheres, :, None]) * spacing[:, None]).astype(np.float32) ** 2
        squares[(index < 0) | (index >= np.array(grid.shape)[:, None])] = np.inf
        distance2 = squares[:, 0, :, None, None] + squares[:, 1, None, :, None] + squares[:, 2, None, None, :]
        outer_mm = tubes.radii_mm[spheres].astype(np.float32) + edge_mm / 2
        touched = distance2 < outer_mm[:, None, None, None] ** 2
        n, i, j, k = np.nonzero(touched)
        depth = ((outer_mm[n] - np.sqrt(distance2[touched])) * DEPTH_STEPS_PER_MM).astype(np.int32)
        voxels.append(index[n, 0, i] + grid.shape[0] * (index[n, 1, j] + grid.shape[1] * index[n, 2, k]))
        keys.append(depth << INDEX_BITS | spheres[n].astype(np.int32))
    voxel, key = np.concatenate(voxels), np.concatenate(keys)
    deepest = np.zeros(np.prod(grid.shape), dtype=np.int32)
    np.maximum.at(deepest, voxel, key)
    wins = deepest[voxel] == key
    coverage = np.minimum((key[wins] >> INDEX_BITS) / (DEPTH_STEPS_PER_MM * edge_mm), 1)
    return Footprint(voxel[wins], coverage, tubes.values[key[wins] & (2**INDEX_BITS - 1)])
