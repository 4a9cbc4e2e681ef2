"""Stroke runners beyond a single bundle's: the choice of a model, and measuring a mask that a user drew."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from thrombus.errors import NoCtaError
from thrombus.pipeline.bundle import bundle_of, load_runner
from thrombus.pipeline.catalogue import NCCT_BUNDLE, STROKE_BUNDLE
from thrombus.pipeline.runner import Attempt, Runner
from thrombus.report.result import Result
from thrombus.scan.labels import load_label
from thrombus.stroke.postprocessing import report_clot
from thrombus.stroke.preprocessing import aligning_steps


def stroke_runner(
    model: str | Path | None, weights: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> Runner:
    """Without a `model`: the one that the weights are for, or else the best for each case's scans."""
    if model is None and weights is None:
        return BestModel(settings or {})
    if model is None and weights and (named := bundle_of(weights)).startswith("stroke_"):
        model = named
    return load_runner(model or STROKE_BUNDLE, weights, settings)


class BestModel(Runner):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, self.with_cta = settings, load_runner(STROKE_BUNDLE, settings=settings)

    @cached_property
    def without_cta(self) -> Runner:
        return load_runner(NCCT_BUNDLE, settings=self.settings)

    def prepare(self) -> str:
        return self.with_cta.prepare()

    def process(self, attempt: Attempt) -> Result:
        try:
            return self.with_cta.process(attempt)
        except NoCtaError:
            result = self.without_cta.process(attempt)
        return replace(result, warnings=(*result.warnings, "There was no CTA, so only the NCCT was read."))


class ClotMeasurer(Runner):
    def process(self, attempt: Attempt) -> Result:
        entry = attempt.data["entry"]
        attempt.apply(aligning_steps(needs_cta=False))
        case = attempt.case
        case.searched = "only the given mask, which is empty"
        with attempt.timing("measure"):
            mask = load_label(entry.drawn, case.scan.grid, entry.label_value)
            return report_clot(case, mask.array.view("uint8"))
