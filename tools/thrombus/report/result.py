"""The answer for one case."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thrombus.report.folder import case_folder
from thrombus.report.saving import save_case
from thrombus.report.views import Display
from thrombus.scan.grid import Scan, Volume

if TYPE_CHECKING:
    from monai.data import MetaTensor

FORMAT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """`status` is thrombus, none_found, inconclusive or failed. Only the first two have a mask."""

    status: str
    reason: str | None = None
    case: str = "case"
    warnings: tuple[str, ...] = ()
    model: dict[str, str] | None = None
    measurements: dict[str, float | None] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)  # why each null measurement is null
    review_priority: float = 1.0  # from 0 to 1
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # further entries of result.json
    seconds: dict[str, float] = field(default_factory=dict)
    input_id: str | None = None  # set when the case is named after its file, to tell namesakes apart
    run_id: str | None = None  # changes with the input, the weights and the settings
    scan: Scan | None = field(default=None, repr=False)
    thrombus: Volume | None = field(default=None, repr=False)
    volumes: dict[str, Volume] = field(default_factory=dict, repr=False)  # saved beside the mask, by name
    display: Display | None = field(default=None, repr=False)

    @property
    def mask(self) -> "MetaTensor | None":
        """0 or 1, shaped (1, X, Y, Z), on the grid that `read_scan` gives for the same input."""
        from thrombus.nets.tensors import as_tensor  # a refusal is saved without waiting for MONAI

        return as_tensor(self.thrombus.array[None], self.thrombus.affine) if self.thrombus else None

    @property
    def record(self) -> dict[str, Any]:
        """The content of result.json, less its list of files."""
        return {
            "format": FORMAT,
            "case": self.case,
            "status": self.status,
            "reason": self.reason,
            "warnings": list(self.warnings),
            "model": self.model,
            "measurements": self.measurements,
            "unmeasured": self.unmeasured,
            "review_priority": self.review_priority,
            **self.details,
            "seconds": self.seconds,
            "input_id": self.input_id,
            "run_id": self.run_id,
        }

    def save(self, directory: str | Path) -> Path:
        """Write this case's own folder in `directory`, in place of any earlier result, and return it."""
        folder = case_folder(Path(directory), self.case, self.input_id)
        save_case(self, folder)
        return folder
