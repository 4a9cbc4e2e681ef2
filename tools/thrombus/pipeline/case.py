"""What travels with a scan through preprocessing, inferer and postprocessing."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms import MapTransform

from thrombus.errors import InconclusiveError
from thrombus.report.result import Result
from thrombus.scan.grid import Array, Scan, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.read import checked_as_hu, load_scan

type Data = dict[Hashable, Any]


@dataclass(kw_only=True)
class Case:
    scan: Scan  # the mask returns to its grid
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # warnings that could hide a thrombus
    details: dict[str, Any] = field(default_factory=dict)
    model: dict[str, str] | None = None

    def describe_model(self, card: Mapping[str, Any]) -> None:
        self.model = {key: card[key] for key in ("name", "version", "trained_on")}

    def result(self, mask: Array, *, searched: str) -> Result:
        """The result for a mask on the scan's grid. An empty one is trusted only if nothing is in doubt."""
        scan = self.scan
        # Flat indices in the mask's own order: a boolean index over a whole CT takes half a second.
        inside = np.unravel_index(np.flatnonzero(mask.view(bool).ravel(order="F")), mask.shape, order="F")
        voxels = len(inside[0])
        if not voxels and self.doubts:
            raise InconclusiveError(
                f"{scan.source}: nothing was found, but a thrombus could be hidden. {' '.join(self.doubts)}"
            )
        return Result(
            status="thrombus" if voxels else "none_found",
            reason=None if voxels else f"No thrombus was found. Searched: {searched}.",
            warnings=(*scan.warnings, *self.doubts, *self.warnings),
            model=self.model,
            measurements={
                "volume_mm3": round(voxels * scan.grid.voxel_mm3, 1),
                "density_hu": round(float(scan.array[inside].mean()), 1) if voxels else None,
            },
            details={"series": scan.series, "slice_mm": round(scan.coarsest_mm, 2), "kernel": scan.kernel}
            | self.details,
            scan=scan,
            thrombus=scan.with_array(mask),
        )


def as_tensor(array: Array, affine: Array, case: Case | None = None) -> MetaTensor:
    """Shares the array's memory."""
    meta = {"case": case} if case else {}
    return MetaTensor(torch.from_numpy(array), meta=meta | {"affine": torch.tensor(affine), "space": "RAS"})


def as_volume(tensor: MetaTensor) -> Volume:
    """The spatial geometry of a tensor, with or without a batch axis; its channels stay first."""
    array = tensor.as_tensor().reshape(tensor.shape[-4:]).cpu().numpy()
    return Volume(array, tensor.affine.reshape(4, 4).cpu().numpy())


def case_of(tensor: MetaTensor) -> Any:
    case = tensor.meta["case"]
    return case[0] if isinstance(case, list) else case  # collating a batch puts it in a list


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
