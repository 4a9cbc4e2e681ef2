"""What travels with a scan through preprocessing, inferer and postprocessing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thrombus.errors import InconclusiveError, ThrombusError
from thrombus.report.quantities import Measured, Unmeasured
from thrombus.report.result import Result
from thrombus.report.views import SOFT_TISSUE_HU, Display, Layer
from thrombus.scan.grid import Array, Scan

DOUBT_FACTOR, WARNING_FACTOR = 0.75, 0.97  # what each leaves of the trust in a result


@dataclass(kw_only=True)
class Case:
    scan: Scan  # the mask returns to its grid
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # warnings that could hide a thrombus
    choices: list[str] = field(default_factory=list)  # which series were taken, and why
    certainty: float = 1.0  # the network's own, from 0 to 1
    details: dict[str, Any] = field(default_factory=dict)
    model: dict[str, str] | None = None

    def describe_model(self, card: Mapping[str, Any]) -> None:
        self.model = {key: card[key] for key in ("name", "version", "trained_on")}

    def result(self, mask: Array, measured: Mapping[str, Measured], *, searched: str, **shown: Any) -> Result:
        """The result for a mask on the scan's grid. An empty one is trusted only if nothing is in doubt."""
        found = bool(mask.any())
        if not found and self.doubts:
            raise InconclusiveError(
                f"{self.scan.source}: nothing was found, but a thrombus could be hidden. "
                + " ".join(self.doubts)
            )
        trust = self.certainty * DOUBT_FACTOR ** len(self.doubts) * WARNING_FACTOR ** len(self.warnings)
        return self._result(
            status="thrombus" if found else "none_found",
            reason=None if found else f"No thrombus was found. Searched: {searched}.",
            measurements={
                name: None if isinstance(value, Unmeasured) else round(float(value), 2)
                for name, value in measured.items()
            },
            unmeasured={name: why.reason for name, why in measured.items() if isinstance(why, Unmeasured)},
            review_priority=round(1 - float(trust), 3),
            thrombus=self.scan.with_array(mask),
            **shown,
        )

    def refusal(self, error: ThrombusError) -> Result:
        """Shows the whole scan, since what is wrong with it is often plain to see."""
        corners_mm = self.scan.grid.corners_mm
        overview = Display(
            layers=[Layer("CT", self.scan, SOFT_TISSUE_HU)],
            centre_mm=corners_mm.mean(axis=0),
            width_mm=np.ptp(corners_mm, axis=0).max(),
        )
        return self._result(status=error.status, reason=str(error), display=overview)

    def _result(self, **fields: Any) -> Result:
        scan = self.scan
        source = {
            "series": scan.dicom and scan.dicom.name,
            "series_choices": self.choices,
            "slice_mm": round(scan.coarsest_mm, 2),
            "kernel": scan.kernel,
        }
        warnings = (*scan.warnings, *self.doubts, *self.warnings)
        return Result(warnings=warnings, model=self.model, details=source | self.details, scan=scan, **fields)


def expected_dice(probability: Array, mask: Array) -> float:
    """A mask's Dice if the probabilities were right; for an empty one, the chance that it is right."""
    if not mask.any():
        return 1 - float(probability.max(initial=0))
    return float(2 * probability[mask].sum() / (mask.sum() + probability[probability > 0.05].sum()))
