"""The models that a table compares, each run only on cases that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.evaluation.cases import Row, require_labels, score_case
from thrombus.evaluation.held_out import held_out
from thrombus.evaluation.statistics import Estimate
from thrombus.nets.weights import Card, read_weights, weight_files
from thrombus.pipeline.bundle import find_bundle, load_runner
from thrombus.pipeline.runner import Runner

type Run = Callable[[Runner, Sequence[CaseEntry], Path], Any]  # saves the cases' results in the folder
type Tables = dict[str, list[dict[str, str]]]  # by title


@dataclass(frozen=True)
class Model:
    bundle: str | Path
    weights: Path | None = None  # the bundle's own by default
    settings: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _stored(self) -> tuple[Mapping[str, Any], Card]:
        return read_weights(weight_files(self.weights or find_bundle(self.bundle) / "models")[0])

    @property
    def card(self) -> Card:
        return self._stored[1]

    @property
    def parameters(self) -> int:
        return sum(value.numel() for value in self._stored[0].values() if value.is_floating_point())

    def segment(self, entries: Sequence[CaseEntry], folder: Path, run: Run) -> None:
        for weights, share in held_out(self.weights, entries).items():
            run(load_runner(self.bundle, weights, self.settings), share, folder)

    def score(self, entries: Sequence[CaseEntry], folder: Path, run: Run) -> list[Row]:
        self.segment(entries, folder, run)
        return [score_case(folder, entry) for entry in entries]


def unseen_by_all(models: Sequence[Model], entries: Sequence[CaseEntry]) -> list[CaseEntry]:
    """The test split if there is one, and otherwise every case, less those that any model was trained on."""
    unseen = [entry for entry in entries if entry.split == "test"] or list(entries)
    for model in models:
        names = {entry.name for share in held_out(model.weights, unseen).values() for entry in share}
        unseen = [entry for entry in unseen if entry.name in names]
    if not unseen:
        raise InputError(
            "No case is held out from all the weights. Mark a test split, or train with --all-folds."
        )
    require_labels(unseen)
    return unseen


def spelt(value: Estimate | float | None, decimals: int = 2) -> str:
    """A figure, or a mean with its 95% interval."""
    if isinstance(value, Estimate):
        interval = value.ci95 and " to ".join(spelt(limit, decimals) for limit in value.ci95)
        return spelt(value.mean, decimals) + (f" ({interval})" if interval else "")
    return "-" if value is None else f"{value:.{decimals}f}"


def unanswered_table(runs: Mapping[str, Sequence[Row]]) -> Tables:
    rows = [
        {"Run": name, "Case": row["case"], "Status": row["status"]}
        for name, scored in runs.items()
        for row in scored
        if row["status"] not in ("thrombus", "none_found")
    ]
    return {"Cases without an answer, which count as misses": rows} if rows else {}
