"""The models that a table compares, each run only on cases that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from thrombus.datasets.cases import CaseEntry, require_labels
from thrombus.errors import InputError
from thrombus.evaluation.cases import Row, score_cases
from thrombus.evaluation.held_out import held_out
from thrombus.evaluation.statistics import Estimate
from thrombus.nets.weights import Card, read_weights, weight_files
from thrombus.pipeline.bundle import bundle_of, load_runner, parse_config
from thrombus.pipeline.catalogue import find_bundle
from thrombus.pipeline.runner import Runner
from thrombus.report.folder import ANSWERS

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
    def name(self) -> str:
        return Path(self.bundle).resolve().name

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
        return score_cases(folder, entries)


def with_weights(bundles: Sequence[str | Path], runs: Sequence[Path]) -> list[Model]:
    """Each bundle with the run that was trained from it, or else with its own weights."""
    names, given = [parse_config(bundle, "inference")["network_def#card#name"] for bundle in bundles], {}
    for run in runs:
        if (name := bundle_of(run)) not in names or name in given:
            raise InputError(f"{run}: it is for {name}. Give one run a bundle, and your own with --model.")
        given[name] = run
    return [Model(bundle, given.get(name)) for bundle, name in zip(bundles, names, strict=True)]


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
        if row["status"] not in ANSWERS
    ]
    return {"Cases without an answer, which count as misses": rows} if rows else {}
