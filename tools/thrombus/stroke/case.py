"""A stroke case, as its steps fill it in."""

from dataclasses import dataclass, field

from thrombus.pipeline.case import Case
from thrombus.scan.grid import Array, Scan
from thrombus.stroke.sampling import AlignedScans
from thrombus.stroke.skull import Head


@dataclass(kw_only=True)
class StrokeCase(Case):
    """`scan` is the NCCT."""

    cta: Scan | None  # None for a model that reads only the NCCT
    point_mm: Array | None
    heads: list[Head] = field(init=False)  # of the NCCT, then the CTA
    aligned: AlignedScans = field(init=False)
    atlas_point_mm: Array | None = None  # None until the locator finds an occlusion, if no point was given
    site: str | None = None  # as the locator judged it
    searched: str = "only round the given point, so an occlusion elsewhere is not ruled out"
