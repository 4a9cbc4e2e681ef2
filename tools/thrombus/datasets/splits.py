"""Which labelled cases train a network, which watch it, and which it never sees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thrombus.datasets.cases import CaseEntry, read_cases
from thrombus.errors import InputError
from thrombus.files import digest

SPLITS = {
    None: "train",
    "train": "train",
    "training": "train",
    "val": "val",
    "validation": "val",
    "test": "test",
}
VALIDATE_EVERY = 10  # patients, when the list marks none; the stroke paper keeps 20 of 228
FOLDS = 4  # as in the aneurysm paper
SEEN_FILE = "patients.json"  # beside a run's weights


@dataclass(frozen=True, slots=True)
class Split:
    training: list[CaseEntry] = field(default_factory=list)
    validation: list[CaseEntry] = field(default_factory=list)


def split_problems(entries: Sequence[CaseEntry]) -> list[tuple[CaseEntry, str]]:
    """Every case whose split or fold cannot be used, with the reason."""
    problems = []
    first_of: dict[str, CaseEntry] = {}
    for entry in entries:
        first = first_of.setdefault(entry.patient_key, entry)
        if entry.split not in SPLITS:
            problems.append((entry, f"its split is {entry.split}. Use train, val or test."))
        elif SPLITS[entry.split] != SPLITS.get(first.split, SPLITS[entry.split]):
            problems.append(
                (entry, f"its patient is in two splits, with {first.name}. Keep a patient in one.")
            )
        elif entry.fold != first.fold:
            problems.append(
                (entry, f"its patient is in two folds, with {first.name}. Keep a patient in one.")
            )
        elif entry.label is None and entry.split != "test":
            problems.append((entry, "it has no label. Give it one, or set its split to test."))
    return problems


def folds_of(entries: Sequence[CaseEntry], folds: int = FOLDS) -> dict[str, int]:
    """Each patient's fold: the list's own, or else dealt out in an order that the rows' does not affect."""
    pool = [entry for entry in entries if entry.split != "test"]
    if any(entry.fold is not None for entry in pool):
        if blank := [entry.name for entry in pool if entry.fold is None]:
            raise InputError(f"case {blank[0]}: it has no fold. Give every case one, or none.")
        return {entry.patient_key: entry.fold for entry in pool if entry.fold is not None}
    patients = sorted({entry.patient_key for entry in pool}, key=digest)
    return {patient: index % folds for index, patient in enumerate(patients)}


def split_cases(cases: str | Path | None, fold: int | None = None, folds: int = FOLDS) -> Split:
    """No patient is on both sides. Cases marked `test`, and those of `fold`, are on neither."""
    if cases is None:
        return Split()
    entries = read_cases(str(cases))
    for entry, problem in split_problems(entries):
        raise InputError(f"{cases}: case {entry.name}: {problem}")
    fold_of = folds_of(entries, folds)
    if fold is not None and fold not in fold_of.values():
        raise InputError(f"{cases}: it has no fold {fold}. Choose one of {sorted({*fold_of.values()})}.")
    used = [entry for entry in entries if entry.split != "test" and fold_of[entry.patient_key] != fold]
    watching = {entry.patient_key for entry in used if SPLITS[entry.split] == "val"} or set(
        sorted({entry.patient_key for entry in used}, key=digest)[::VALIDATE_EVERY]
    )
    training = [entry for entry in used if entry.patient_key not in watching]
    if not training:
        raise InputError(f"{cases}: no case is left to train on. List at least two labelled patients.")
    return Split(training, [entry for entry in used if entry.patient_key in watching])


def patients_seen_by(weights: str | Path | None) -> set[str]:
    """Those that trained or validated these weights, by the record that their run left beside them."""
    path = Path(weights or "").parent / SEEN_FILE
    return set(json.loads(path.read_bytes())) if weights and path.is_file() else set()
