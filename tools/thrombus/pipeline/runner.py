"""The evaluator of every inference.json, shared with the command line, the Python functions and the hosts."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from monai.inferers import Inferer
from monai.transforms import Compose

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import ThrombusError, one_line
from thrombus.nets.tensors import case_of
from thrombus.nets.weights import DescribedNetwork, load_weights, weight_files
from thrombus.pipeline.fingerprint import fingerprint
from thrombus.pipeline.steps import Data
from thrombus.report.result import Result

log = logging.getLogger(__name__)


@dataclass
class Attempt:
    """One case on its way through the steps. If one raises, what came before is still here."""

    data: Data
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def case(self) -> Any:
        """None until a scan has been read."""
        return case_of(self.data["image"]) if "image" in self.data else None

    def apply(self, steps: Iterable[Callable[[Data], Data]]) -> None:
        """One by one, because `Compose` would hide our typed errors."""
        for step in steps:
            with self.timing(getattr(step, "stage", type(step).__name__)):
                self.data = step(self.data)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 3)


class Runner:
    """Takes one case at a time, and turns every error into a result. MONAI's evaluator would stop."""

    def segment(self, entry: CaseEntry) -> Result:
        attempt = Attempt({"entry": entry})
        try:
            result = self.process(attempt)
        except ThrombusError as error:
            case = attempt.case
            result = case.refusal(error) if case else Result(status=error.status, reason=str(error))
        except Exception as error:  # one broken case must not end a cohort
            log.debug("%s broke", entry.name, exc_info=True)
            reason = f"{entry.ncct or entry.cta}: the run broke ({type(error).__name__}: {one_line(error)})."
            result = Result(status="failed", reason=f"{reason} Please report this.")
        result = replace(result, reason=result.reason and entry.without_paths(result.reason))
        return replace(result, case=entry.name, input_id=entry.input_id, seconds=attempt.seconds)

    def process(self, attempt: Attempt) -> Result:
        raise NotImplementedError

    def prepare(self) -> str:
        """Load whatever could be refused, and return a digest of all that affects the results."""
        return fingerprint(type(self))


class CaseRunner(Runner):
    """A bundle's four parts. Several threads may share it."""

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
        self._computing = Lock()  # the network uses every core by itself

    @cached_property
    def network(self) -> Any:
        return load_weights(self._untrained, self.weights, self.device)

    def prepare(self) -> str:
        parts = (self.preprocessing.transforms, self.inferer, self.postprocessing.transforms)
        precision = getattr(self._untrained, "precision", None)
        return fingerprint(self.network.card, weight_files(self.weights), precision, parts)

    def predict(self, attempt: Attempt) -> None:
        network = self.network
        attempt.apply(self.preprocessing.transforms)
        with self._computing, attempt.timing("segment"), torch.inference_mode():
            attempt.data["pred"] = self.inferer(attempt.data["image"], network)

    def process(self, attempt: Attempt) -> Result:
        self.predict(attempt)
        attempt.apply(self.postprocessing.transforms)
        return attempt.data["result"]
