"""The evaluator of every inference.json, shared with the command line and the Python functions."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from monai.inferers import Inferer
from monai.transforms import Compose

from thrombus.datasets.cases import CaseEntry, read_cases, single_case
from thrombus.errors import InputError, ThrombusError, one_line
from thrombus.nets.weights import DescribedNetwork, load_weights
from thrombus.pipeline.case import Data
from thrombus.report.result import Result
from thrombus.report.tables import write_results_table

log = logging.getLogger(__name__)


def requested_cases(cases: str | Path | None, **one_case: Any) -> list[CaseEntry]:
    """The cases of a list, or else the single one that `one_case` describes, or none."""
    if cases:
        return read_cases(str(cases))
    return [single_case(**one_case)] if any(value is not None for value in one_case.values()) else []


class CaseRunner:
    """Takes one case at a time, times each step, and turns every error into a result.

    MONAI's own evaluator stops at the first bad case, and `Compose` would hide our typed errors,
    so the transforms are called one by one.
    """

    def __init__(
        self,
        *,
        preprocessing: Compose,
        network: DescribedNetwork,
        inferer: Inferer,
        postprocessing: Compose,
        weights: str | Path,
        device: torch.device,
    ) -> None:
        self.preprocessing, self.inferer, self.postprocessing = preprocessing, inferer, postprocessing
        self._untrained, self.weights, self.device = network, weights, device

    @cached_property
    def network(self) -> DescribedNetwork:
        return load_weights(self._untrained, self.weights, self.device)

    def segment(self, entry: CaseEntry) -> Result:
        seconds: dict[str, float] = {}
        try:
            result = self._pipeline(entry, seconds)
        except ThrombusError as error:
            result = Result(status=error.status, reason=str(error))
        except Exception as error:  # one broken case must not end a cohort
            log.debug("%s broke", entry.name, exc_info=True)
            reason = f"{entry.ncct or entry.cta}: the run broke ({type(error).__name__}: {one_line(error)})."
            result = Result(status="failed", reason=f"{reason} Please report this.")
        return replace(result, case=entry.name, input_id=entry.input_id, seconds=seconds)

    def run(
        self,
        entries: Sequence[CaseEntry],
        output_dir: str | Path,
        watch: Callable[[Result, Path], None] | None = None,
    ) -> list[str]:
        """Segment and save every case, then the table, and return each case's status."""
        if not entries:
            raise InputError("No scan was given. Give a scan, or a case list.")
        if len(entries) > 1:
            _ = self.network  # bad weights stop a cohort before they replace its results with failures
        statuses = []
        for entry in entries:
            result = self.segment(entry)
            folder = result.save(output_dir)
            if watch:
                watch(result, folder)
            statuses.append(result.status)
        write_results_table(Path(output_dir))
        return statuses

    def _pipeline(self, entry: CaseEntry, seconds: dict[str, float]) -> Result:
        network = self.network
        data = _apply(self.preprocessing.transforms, {"entry": entry}, seconds)
        with _timed("segment", seconds), torch.inference_mode():
            data["pred"] = self.inferer(data["image"], network)
        return _apply(self.postprocessing.transforms, data, seconds)["result"]


def _apply(steps: Iterable[Callable[[Data], Data]], data: Data, seconds: dict[str, float]) -> Data:
    for step in steps:
        with _timed(getattr(step, "stage", type(step).__name__), seconds):
            data = step(data)
    return data


@contextmanager
def _timed(stage: str, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(seconds.get(stage, 0) + time.perf_counter() - start, 3)
