"""A stroke case, as its steps fill it in."""

from dataclasses import dataclass, field

from thrombus.pipeline.case import Case
from thrombus.scan.grid import Array, Scan
from thrombus.stroke.sampling import AlignedScans
from thrombus.stroke.skull import Head


@dataclass(kw_only=True)
class StrokeCase(Case):
    """`scan` is the NCCT."""

    cta: Scan
    point_mm: Array | None
    heads: list[Head] = field(init=False)  # of the NCCT and the CTA
    aligned: AlignedScans = field(init=False)
    atlas_point_mm: Array = field(init=False)
