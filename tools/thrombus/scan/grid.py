"""Voxel grids, and the scans that lie on them. World coordinates are RAS millimetres throughout."""

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from thrombus.scan.dicom.stacks import Stack

type Array = NDArray[Any]

AIR_HU = -1024
SAME_GRID_MM = 1e-3  # files store an affine in single precision
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    """A block of voxels; `affine` takes a voxel's index to the position of its centre."""

    shape: tuple[int, ...]
    affine: Array

    @classmethod
    def covering(cls, points_mm: Array, spacing_mm: ArrayLike) -> Self:
        """The smallest grid along the world axes that spans the points, centred on them."""
        spacing = np.broadcast_to(np.asarray(spacing_mm, dtype=float), 3)
        low, high = points_mm.min(axis=0), points_mm.max(axis=0)
        steps = np.ceil((high - low) / spacing - 1e-3)
        origin = (low + high - steps * spacing) / 2
        return cls(tuple(int(n) + 1 for n in steps), from_matvec(np.diag(spacing), origin))

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3])))

    @property
    def corners_mm(self) -> Array:
        """The centres of the eight corner voxels."""
        return self.to_world(list(product(*((0, n - 1) for n in self.shape))))

    @property
    def centres_mm(self) -> Array:
        """Of every voxel, shaped (X, Y, Z, 3)."""
        return self.to_world(np.moveaxis(np.indices(self.shape), 0, -1))

    def to_world(self, index: ArrayLike) -> Array:
        return apply_affine(self.affine, index)

    def to_index(self, points_mm: ArrayLike) -> Array:
        return apply_affine(np.linalg.inv(self.affine), points_mm)

    def contains(self, points_mm: ArrayLike) -> Array:
        index = self.to_index(points_mm)
        return np.all((index >= -0.5) & (index <= np.subtract(self.shape, 0.5)), axis=-1)

    def moved(self, transform: Array) -> Self:
        """The same voxels in another space, given the 4x4 matrix that leads there."""
        return type(self)(self.shape, transform @ self.affine)

    def crop(self, region: tuple[slice, ...]) -> Self:
        """The grid of `array[region]`. The region may reach outside this grid."""
        shift = from_matvec(np.eye(3), [part.start for part in region])
        return type(self)(tuple(int(part.stop - part.start) for part in region), self.affine @ shift)

    def region_of(self, part: "Grid") -> tuple[slice, ...]:
        """The reverse of `crop`."""
        start = np.rint(self.to_index(part.affine[:3, 3])).astype(int).tolist()
        return tuple(slice(first, first + n) for first, n in zip(start, part.shape, strict=True))

    def matches(self, other: "Grid") -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, atol=SAME_GRID_MM)

    def region_around(self, points_mm: Array, margin_voxels: int = 1) -> tuple[slice, ...]:
        """The part of this grid that encloses the points; empty if they lie outside it."""
        index = self.to_index(points_mm)
        low = np.clip(np.floor(index.min(axis=0)) - margin_voxels, 0, self.shape)
        high = np.clip(np.ceil(index.max(axis=0)) + 1 + margin_voxels, 0, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def rescaled(self, factors: ArrayLike) -> Self:
        """The same block with voxels `factors` times as large; a remainder is left off."""
        scale = np.asarray(factors, dtype=float)
        shape = np.floor(np.divide(self.shape, scale) + 1e-6)
        return type(self)(
            tuple(int(n) for n in shape), self.affine @ from_matvec(np.diag(scale), (scale - 1) / 2)
        )


@dataclass(frozen=True, slots=True, eq=False)
class Volume:
    """An array that travels with its geometry."""

    array: Array
    affine: Array

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine)

    def crop(self, region: tuple[slice, ...]) -> "Volume":
        return Volume(self.array[region], self.grid.crop(region).affine)

    def moved(self, transform: Array) -> "Volume":
        return Volume(self.array, transform @ self.affine)

    def with_array(self, array: Array) -> "Volume":
        return Volume(array, self.affine)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Scan(Volume):
    """A CT volume in int16 HU, with what its file said about it."""

    source: str
    resampled: bool = False  # the source's slices did not form a regular grid
    slice_mm: float | None = None  # the source's widest step, where that differs from the grid's
    qform: Array | None = None  # a NIfTI qform that disagrees with the affine
    dicom: "Stack | None" = None  # the slices' headers, which name the patient
    chosen_as: str | None = None  # why this series, if its folder held others
    warnings: tuple[str, ...] = ()

    @property
    def kernel(self) -> str | None:
        return (self.dicom.tag("ConvolutionKernel") or None) if self.dicom else None

    @property
    def coarsest_mm(self) -> float:
        return self.slice_mm or float(self.grid.spacing_mm.max())
