"""Two engines that refine a rough alignment: SimpleITK's own, and the paper's elastix.

Both return the 4x4 matrix from the fixed image's millimetres to the moving image's. The images lie
along the world axes, so ITK is given RAS coordinates as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np
import SimpleITK as sitk
from nibabel.affines import from_matvec

from thrombus.scan.grid import Array, Volume

SEED = 1
MAX_STRETCH = 1.3  # from the start; a blurred level that goes further has run away, and is dropped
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
    for blur_mm, first_step_mm, last_step_mm in ((5.0, 4.0, 0.3), (1.5, 1.0, 0.02)):
        method.SetOptimizerAsRegularStepGradientDescent(
            first_step_mm, last_step_mm, 60, relaxationFactor=0.6, gradientMagnitudeTolerance=1e-9
        )
        # Unit steps: a radian, or a unit of the matrix, moves the skull about 60 mm.
        method.SetOptimizerScales([60.0**2] * (transform.GetNumberOfParameters() - 3) + [1.0] * 3)
        before = transform.GetParameters()
        method.Execute(*(sitk.SmoothingRecursiveGaussian(image, blur_mm) for image in (fixed, moving)))
        stretches = np.linalg.svdvals(np.linalg.solve(task.start, _matrix(transform))[:3, :3])
        if np.abs(np.log(stretches)).max() > np.log(MAX_STRETCH):
            transform.SetParameters(before)
    return _matrix(transform)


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
