"""Which labelled cases train a network, and which watch it."""

from pathlib import Path

from thrombus.datasets.cases import CaseEntry, read_cases
from thrombus.errors import InputError

SPLITS = {None: "train", "train": "train", "val": "val", "validation": "val", "test": "test"}
VALIDATE_EVERY = 10  # patients, when the list marks none; the stroke paper keeps 20 of 228


def training_and_validation(path: str | Path) -> tuple[list[CaseEntry], list[CaseEntry]]:
    """No patient is in both, and cases marked `test` are in neither."""
    entries = read_cases(path)
    split_of: dict[str, str] = {}
    for entry in entries:
        if entry.split not in SPLITS:
            raise InputError(f"{path}: {entry.name} has the split {entry.split}. Use train, val or test.")
        split = SPLITS[entry.split]
        if entry.label is None and split != "test":
            raise InputError(f"{path}: {entry.name} has no label. Give it one, or set its split to test.")
        if split_of.setdefault(entry.patient or entry.name, split) != split:
            raise InputError(f"{path}: the patient of {entry.name} is in two splits. Keep a patient in one.")
    if "val" not in split_of.values():
        trained = [patient for patient, split in split_of.items() if split == "train"]
        split_of |= dict.fromkeys(trained[::-VALIDATE_EVERY], "val")
    training, validation = (
        [e for e in entries if split_of[e.patient or e.name] == s] for s in ("train", "val")
    )
    if not training:
        raise InputError(f"{path}: no case is left to train on. List at least two labelled patients.")
    return training, validation
