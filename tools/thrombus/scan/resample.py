"""Moving images and masks between grids."""

import numpy as np
import scipy  # loads ndimage on first use, which a refusal never reaches
import SimpleITK as sitk
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from thrombus.box import Box
from thrombus.scan.grid import Array, Grid, Volume


def resample(volume: Volume, target: Grid, *, outside: float = 0.0) -> Array:
    """Linear interpolation onto `target`, as float32. Only the voxels that it overlaps are touched."""
    source = volume.crop(volume.grid.region_around(target.corners_mm))
    if source.array.size == 0:
        return np.full(target.shape, outside, dtype=np.float32)
    # Working in voxel indices lets ITK follow sheared and left-handed affines too.
    to_source = np.linalg.inv(source.affine) @ target.affine
    array = source.array.view(np.uint8) if source.array.dtype == bool else source.array
    image = sitk.Resample(
        sitk.GetImageFromArray(array.T, isVector=False),
        size=[int(n) for n in target.shape],  # type: ignore[arg-type]
        transform=sitk.AffineTransform(to_source[:3, :3].ravel().tolist(), to_source[:3, 3].tolist()),
        interpolator=sitk.sitkLinear,
        defaultPixelValue=outside,
        outputPixelType=sitk.sitkFloat32,
    )
    return sitk.GetArrayFromImage(image).T


def canonical(volume: Volume) -> Volume:
    """A view whose axes run as nearly as they can to the right, the front and the head."""
    orientation = io_orientation(volume.affine)
    affine = volume.affine @ inv_ornt_aff(orientation, volume.array.shape)
    return Volume(apply_orientation(volume.array, orientation), affine)


def block_mean(volume: Volume, factors: Array) -> Volume:
    """Average blocks of voxels, which shrinks an image without aliasing and lowers its noise."""
    grid = volume.grid.rescaled(factors)
    array = volume.array
    for axis in np.argsort(np.abs(array.strides))[::-1]:  # whole slabs first: they are contiguous
        factor = int(factors[axis])
        if factor > 1:
            slabs = np.moveaxis(array, axis, 0)[: grid.shape[axis] * factor]
            total = slabs[::factor].astype(np.float32)
            for offset in range(1, factor):
                total += slabs[offset::factor]
            total /= factor
            array = np.moveaxis(total, 0, axis)
    return Volume(array, grid.affine)


def shrink(volume: Volume, spacing_mm: float | tuple[float, ...]) -> Volume:
    """Block means no larger than about `spacing_mm` along R, A and S, however the axes were stored."""
    upright = canonical(volume)
    factors = np.floor(np.divide(spacing_mm, upright.grid.spacing_mm) + 0.25)
    return block_mean(upright, np.clip(factors, 1, upright.array.shape))


def tight(mask: Volume, margin_voxels: int = 1) -> Volume:
    """The part of a mask round what it marks, which must be something."""
    box = Box.around(mask.array).grown(margin_voxels, margin_voxels)
    return mask.crop(box.clipped_to(mask.array.shape).region)


def uncropped(mask: Volume | None, whole: Grid) -> Array:
    """A mask on the lattice of `whole`, in its place there as uint8. Memory away from it stays untouched."""
    array = np.zeros(whole.shape, dtype=np.uint8, order="F")
    if mask and mask.array.any():
        part = tight(mask, 0)
        array[whole.region_of(part.grid)] = part.array
    return array


def points_of(mask: Volume) -> Array:
    """The world position of each marked voxel."""
    return mask.grid.to_world(np.argwhere(mask.array.T)[:, ::-1])  # memory order is many times quicker


def sample(volume: Volume, points_mm: Array) -> Array:
    """Linear interpolation at points (..., 3); zero outside."""
    index = np.moveaxis(volume.grid.to_index(points_mm), -1, 0)
    return scipy.ndimage.map_coordinates(volume.array, index, np.float32, order=1, mode="grid-constant")


def paste_mask(mask: Volume, target: Grid) -> Array:
    """Put a mask on another grid as uint8, keeping its volume.

    The voxels that it fills most are taken until the volume is reached. A threshold of one half
    would erase a 2 mm clot from 5 mm slices.
    """
    pasted = np.zeros(target.shape, dtype=np.uint8, order="F")
    if not mask.array.any():
        return pasted
    padded = Box.around(mask.array > 0).grown(1, 1).region
    region = target.region_around(mask.grid.crop(padded).corners_mm, margin_voxels=0)
    patch = target.crop(region)
    if 0 in patch.shape:
        return pasted
    subdivisions = np.maximum(np.round(patch.spacing_mm / mask.grid.spacing_mm.max()), 1)
    fine = patch.rescaled(1 / subdivisions)
    filled = block_mean(Volume(resample(mask, fine), fine.affine), subdivisions).array
    touched = np.argwhere(filled > 0)
    shares = filled[tuple(touched.T)]
    count = max(1, round(float(shares.sum(dtype=np.float64))))
    pasted[region][tuple(touched[np.argsort(-shares, kind="stable")[:count]].T)] = 1
    return pasted
