"""Two engines that refine a rough alignment: SimpleITK's own, and the paper's elastix.

Both return the 4x4 matrix from the fixed image's millimetres to the moving image's. The images lie
along the world axes, so ITK is given RAS coordinates as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np
import SimpleITK as sitk
from nibabel.affines import from_matvec

from thrombus.scan.grid import Array, Volume

SEED = 1
RADIUS_MM = 60.0
LEVELS_MM = ((5.0, 4.0, 0.3), (1.5, 1.0, 0.02))  # blur, first step and last step
SAMPLES_PER_LEVEL = 6000
_ELASTIX_LOCK = Lock()  # it is not thread-safe


@dataclass(frozen=True, slots=True, kw_only=True)
class Registration:
    fixed: Volume
    moving: Volume
    fixed_mask: Array  # where the images are compared
    moving_mask: Array | None
    start: Array
    rigid: bool


def _image(volume: Volume, dtype: type = np.float32) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.array.T.astype(dtype))
    image.SetSpacing(volume.grid.spacing_mm.tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    return image


def _matrix(transform: sitk.Transform) -> Array:
    origin = np.array(transform.TransformPoint((0.0, 0.0, 0.0)))
    columns = [np.array(transform.TransformPoint(axis.tolist())) - origin for axis in np.eye(3)]
    return from_matvec(np.column_stack(columns), origin)


def _start_transform(task: Registration) -> sitk.Transform:
    """The starting pose, turning about the middle of the head so that its parameters decouple."""
    centre = task.fixed.grid.to_world(np.argwhere(task.fixed_mask).mean(axis=0))
    transform = sitk.Euler3DTransform() if task.rigid else sitk.AffineTransform(3)
    transform.SetCenter(centre.tolist())
    transform.SetMatrix(task.start[:3, :3].ravel().tolist())
    transform.SetTranslation((task.start[:3, :3] @ centre + task.start[:3, 3] - centre).tolist())
    return transform


def register_with_simpleitk(task: Registration) -> Array:
    """Works in units of `RADIUS_MM`, in which a step moves the skull alike in every parameter."""
    to_units = np.diag([1 / RADIUS_MM] * 3 + [1])
    start = to_units @ task.start @ np.linalg.inv(to_units)
    task = replace(task, fixed=task.fixed.moved(to_units), moving=task.moving.moved(to_units), start=start)
    transform = _start_transform(task)
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # sums in one order give the same answer on any number of cores
    method.SetMetricAsCorrelation()
    method.SetMetricFixedMask(_image(task.fixed.with_array(task.fixed_mask), np.uint8))
    if task.moving_mask is not None and not task.moving_mask.all():
        method.SetMetricMovingMask(_image(task.moving.with_array(task.moving_mask), np.uint8))
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1, SAMPLES_PER_LEVEL / np.count_nonzero(task.fixed_mask)), SEED)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetInitialTransform(transform, inPlace=True)
    fixed, moving = _image(task.fixed), _image(task.moving)
    for blur, first_step, last_step in np.divide(LEVELS_MM, RADIUS_MM).tolist():
        method.SetOptimizerAsRegularStepGradientDescent(
            first_step, last_step, 60, relaxationFactor=0.6, gradientMagnitudeTolerance=1e-9
        )
        method.Execute(*(sitk.SmoothingRecursiveGaussian(image, blur) for image in (fixed, moving)))
    return np.linalg.inv(to_units) @ _matrix(transform) @ to_units


def register_with_elastix(task: Registration) -> Array:
    """Elastix's default parameters, as in the paper, from the same starting pose."""
    fixed = _image(task.fixed)
    background = float(task.moving.array.min())
    moving = sitk.Resample(_image(task.moving), fixed, _start_transform(task), defaultPixelValue=background)
    parameters = sitk.GetDefaultParameterMap("rigid" if task.rigid else "affine")
    parameters["RandomSeed"] = [str(SEED)]
    parameters["AutomaticTransformInitialization"] = ["false"]
    parameters["WriteResultImage"] = ["false"]
    elastix = sitk.ElastixImageFilter()
    elastix.LogToConsoleOff()
    elastix.SetFixedImage(fixed)
    elastix.SetMovingImage(moving)
    elastix.SetFixedMask(_image(task.fixed.with_array(task.fixed_mask), np.uint8))
    elastix.SetParameterMap(parameters)
    with _ELASTIX_LOCK, TemporaryDirectory() as folder:  # it would write into the working directory
        elastix.SetOutputDirectory(folder)
        elastix.Execute()
    found = elastix.GetTransformParameterMaps()[0]
    transform = sitk.Euler3DTransform() if task.rigid else sitk.AffineTransform(3)
    transform.SetCenter([float(value) for value in found["CenterOfRotationPoint"]])
    transform.SetParameters([float(value) for value in found["TransformParameters"]])
    return task.start @ _matrix(transform)


ENGINES: dict[str, Callable[[Registration], Array]] = {
    "simpleitk": register_with_simpleitk,
    "elastix": register_with_elastix,
}
