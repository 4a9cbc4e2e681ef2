"""A stroke case, as its steps fill it in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thrombus.pipeline.case import Case
from thrombus.scan.grid import Array, Scan, Volume
from thrombus.stroke.locator import Candidate
from thrombus.stroke.sampling import AlignedScans
from thrombus.stroke.skull import Head


@dataclass(kw_only=True)
class StrokeCase(Case):
    """`scan` is the NCCT."""

    cta: Scan | None
    point_mm: Sequence[float] | None
    heads: list[Head] = field(init=False)  # of the NCCT, then the CTA
    aligned: AlignedScans = field(init=False)
    atlas_point_mm: Array | None = None  # None until the locator finds an occlusion, if no point was given
    candidates: list[Candidate] = field(default_factory=list)
    site: str | None = None  # as the locator judged it
    searched: str = "only round the given point, so an occlusion elsewhere is not ruled out"

    @property
    def scans(self) -> dict[str, Scan]:
        return {"NCCT": self.scan} | ({"CTA": self.cta} if self.cta else {})

    @property
    def is_aligned(self) -> bool:
        return "alignment" in self.details

    @property
    def aligned_cta(self) -> Volume | None:
        """In the NCCT's world."""
        to_ncct, *to_cta = self.aligned.from_atlas
        return self.cta and self.cta.moved(to_ncct @ np.linalg.inv(to_cta[0]))

    def describe(self, candidate: Candidate) -> dict[str, Any]:
        return {
            "point_ras_mm": self.aligned.to_ncct(candidate.atlas_mm).round(2).tolist(),
            "side": candidate.side,
            "site": candidate.site,
            "confidence": round(candidate.confidence, 3),
        }

    def settle_on(self, candidate: Candidate) -> None:
        self.atlas_point_mm, self.site = candidate.atlas_mm, candidate.site
        self.certainty = 0.7 + 0.3 * candidate.confidence  # the segmentation has borne it out
        self.details |= self.describe(candidate)
