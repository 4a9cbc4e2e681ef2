"""What the transforms in a bundle's preprocessing and postprocessing share."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from monai.data import MetaTensor
from monai.transforms import MapTransform

from thrombus.nets.tensors import as_volume, case_of
from thrombus.scan.grid import Scan
from thrombus.scan.limits import as_hu
from thrombus.scan.read import checked_as_hu, load_scan

type Data = dict[Hashable, Any]


def as_scan(source: str | Path | MetaTensor, series: str | None, role: Any) -> Scan:
    """From a path, or from a tensor (1, X, Y, Z) in HU with a RAS affine, as some hosts pass."""
    if not isinstance(source, MetaTensor):
        return load_scan(source, series, role)
    volume = as_volume(source)
    return checked_as_hu(Scan(as_hu(volume.array[0]), volume.affine, source="the image"))


class Step(MapTransform):
    """One step of a pipeline; `stage` names it among a result's timings."""

    stage: str

    def __init__(self) -> None:
        super().__init__("image")


class CaseStep(Step):
    """A step that adds to the case, and leaves the image as it is."""

    def __call__(self, data: Data) -> Data:
        self.apply(case_of(data["image"]))
        return data

    def apply(self, case: Any) -> None:
        raise NotImplementedError
