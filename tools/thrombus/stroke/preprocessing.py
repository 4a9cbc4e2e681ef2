"""Aligning the scans with the atlas, refusing whatever could give a wrong answer."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from thrombus.errors import InconclusiveError, InputError
from thrombus.pipeline.steps import CaseStep, Step
from thrombus.scan.grid import Array, Grid
from thrombus.scan.nifti import read_nifti
from thrombus.scan.registration import ENGINES
from thrombus.stroke.alignment import AtlasAlignment, align_pair, align_to_atlas
from thrombus.stroke.atlas import load_template
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.contrast import require_enhanced_arteries, require_plain_arteries
from thrombus.stroke.reading import ReadScans
from thrombus.stroke.sampling import AlignedScans
from thrombus.stroke.skull import MARGIN_VOXELS, find_head, kept_by_strip

MIN_BRAIN_SCANNED = 0.85
MAX_MIDLINE_ERROR_DEG = 10
HEAD_SIZES = (0.65, 1.25)  # along any axis, against the atlas; a fit beyond them has collapsed


def aligning_steps(*, needs_cta: bool, registration: str = "simpleitk") -> list[Step]:
    """From files to checked and aligned scans, for work that no bundle's config describes."""
    return [
        ReadScans(needs_cta=needs_cta),
        StripSkull(),
        AlignScans(registration=registration),
        RequireContrast(),
    ]


class StripSkull(CaseStep):
    """Finds the cavity in both scans. The strip itself is applied to each box as it is cut."""

    stage = "strip"

    def apply(self, case: StrokeCase) -> None:
        with ThreadPoolExecutor(2) as pool:
            case.heads = list(pool.map(find_head, case.scans.values()))


class AlignScans(CaseStep):
    """The NCCT to the atlas (affine) and the CTA to the NCCT (rigid). Neither scan is resampled."""

    stage = "align"

    def __init__(
        self,
        *,
        registration: str = "simpleitk",
        atlas: str | None = None,
        min_brain_dice: float = 0.88,
        min_bone_correlation: float = 0.75,
    ) -> None:
        super().__init__()
        if registration not in ENGINES:
            raise InputError(f"There is no registration {registration}. Choose {' or '.join(ENGINES)}.")
        self.engine, self.atlas = registration, read_nifti(Path(atlas))[0] if atlas else load_template()
        self.min_brain_dice, self.min_bone_correlation = min_brain_dice, min_bone_correlation

    def apply(self, case: StrokeCase) -> None:
        ncct, *ctas = case.heads
        with ThreadPoolExecutor(2) as pool:
            aligning = [pool.submit(align_pair, ncct, cta, self.engine) for cta in ctas]
            atlas = pool.submit(align_to_atlas, ncct, self.atlas, self.engine).result()
            pair = aligning[0].result() if aligning else None
        if flaw := self._flaw(atlas):
            raise InconclusiveError(
                f"{case.scan.source}: it aligns poorly with the atlas ({flaw}). "
                "Check that its orientation is stored rightly, and that it shows a whole head."
            )
        if case.cta and pair and pair.bone_correlation < self.min_bone_correlation:
            raise InconclusiveError(
                f"{case.cta.source}: its skull aligns poorly with the NCCT's (correlation "
                f"{pair.bone_correlation:.2f}). Check that both scans are of one patient."
            )
        if atlas.brain_scanned < MIN_BRAIN_SCANNED:
            case.doubts.append(
                f"The NCCT covers only {atlas.brain_scanned:.0%} of the brain; give the whole head."
            )
        case.aligned = AlignedScans(
            scans=list(case.scans.values()),
            from_atlas=[atlas.atlas_to_ncct, *([pair.ncct_to_cta @ atlas.atlas_to_ncct] if pair else [])],
            near_cavity=ncct.near_cavity(MARGIN_VOXELS),
        )
        case.details["alignment"] = {
            "brain_dice": round(atlas.brain_dice, 3),
            "bone_correlation": pair and round(pair.bone_correlation, 3),
            "atlas_to_ncct": atlas.atlas_to_ncct.round(5).tolist(),
            "ncct_to_cta": pair and pair.ncct_to_cta.round(5).tolist(),
        }

    def _flaw(self, atlas: AtlasAlignment) -> str | None:
        sizes = np.linalg.svd(atlas.atlas_to_ncct[:3, :3], compute_uv=False)
        if atlas.sideways:
            return "it seems to lie sideways"
        if atlas.upside_down:
            return "it fits better back to front or upside down"
        if atlas.brain_dice < self.min_brain_dice:
            return f"brain Dice {atlas.brain_dice:.2f}"
        if atlas.midline_error_deg > MAX_MIDLINE_ERROR_DEG:
            return f"its midline is {atlas.midline_error_deg:.0f} degrees off"
        if sizes.min() < HEAD_SIZES[0] or sizes.max() > HEAD_SIZES[1]:
            return f"it is {sizes.min():.2f} to {sizes.max():.2f} times the size"
        return None


class RequireContrast(CaseStep):
    """The arteries must be brighter on the CTA than on the NCCT."""

    stage = "check"

    def apply(self, case: StrokeCase) -> None:
        if case.cta:
            require_enhanced_arteries(case, case.cta)
        else:
            require_plain_arteries(case)


class PlacePoint(CaseStep):
    """Takes the user's point, if there is one, into atlas space."""

    stage = "check"

    def apply(self, case: StrokeCase) -> None:
        source = case.scan.source
        if case.point_mm is None:
            return
        point = np.asarray(case.point_mm)
        if point.shape != (3,) or point.dtype.kind not in "iuf" or not np.isfinite(point).all():
            raise InputError(f"{source}: the point {case.point_mm} is not three numbers. Give x, y and z.")
        if not self._in_head(case, point):
            readings = {"LPS": point * (-1, -1, 1), "voxel indices": case.scan.grid.to_world(point)}
            hints = [
                f" Read as {name} it would fit, and be {_spelt(ras)} in RAS."
                for name, ras in readings.items()
                if self._in_head(case, ras)
            ]
            raise InputError(
                f"{source}: the point {_spelt(point)} is outside the head, or far from its brain. "
                f"Give it in RAS millimetres.{''.join(hints)}"
            )
        case.atlas_point_mm = case.aligned.to_atlas(point)
        case.details["point_ras_mm"] = point.astype(float).tolist()

    @staticmethod
    def _in_head(case: StrokeCase, point_mm: Array) -> bool:
        voxel = Grid.covering(case.aligned.to_atlas(point_mm)[None], 1.0)
        kept = kept_by_strip(case.heads[0].near_cavity(2 * MARGIN_VOXELS), voxel, case.aligned.from_atlas[0])
        return bool(kept.all() and case.scan.grid.contains(point_mm))


def _spelt(point_mm: Array) -> str:
    return " ".join(f"{value:.1f}" for value in point_mm)
