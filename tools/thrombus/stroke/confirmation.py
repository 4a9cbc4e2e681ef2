"""When the segmentation bears a candidate of the locator out."""

from dataclasses import dataclass

from thrombus.errors import InconclusiveError
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.locator import Candidate

INSISTENT_ODDS = (4, 16)


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    min_confidence: float  # of a candidate that is tried at all
    min_weighted_mm3: float  # its confidence times the volume segmented there
    insistent_confidence: float  # from here on, a faint answer of the segmentation is accepted
    sure_confidence: float  # from here on, finding no clot is a contradiction and not a negative


@dataclass(frozen=True, slots=True, kw_only=True)
class Confirmation:
    """A dense artery is far weaker evidence than a cut-off one, so an NCCT alone has its own limits."""

    with_cta: Evidence
    without_cta: Evidence

    def worth_trying(self, case: StrokeCase) -> list[Candidate]:
        return [found for found in case.candidates if found.confidence >= self._limits(case).min_confidence]

    def odds_to_try(self, case: StrokeCase, candidates: list[Candidate]) -> tuple[float, ...]:
        """Factors on the odds of clot, which are low because the network also learnt healthy arteries."""
        insistent = any(found.confidence >= self._limits(case).insistent_confidence for found in candidates)
        return (1, *INSISTENT_ODDS) if insistent else (1,)

    def confirms(self, case: StrokeCase, candidate: Candidate, volume_mm3: float) -> bool:
        return bool(candidate.confidence * volume_mm3 >= self._limits(case).min_weighted_mm3)

    def require_no_doubt(self, case: StrokeCase) -> None:
        for found in case.candidates:
            if found.confidence >= self._limits(case).sure_confidence:
                point = " ".join(f"{value:.1f}" for value in case.aligned.to_ncct(found.atlas_mm))
                raise InconclusiveError(
                    f"{case.scan.source}: the {found.side} {found.site} looks occluded at {point} (RAS), "
                    "but no clot could be outlined there. Look at that place."
                )

    def _limits(self, case: StrokeCase) -> Evidence:
        return self.with_cta if case.cta else self.without_cta
