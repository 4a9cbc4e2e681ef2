"""Which weights may be scored on which cases."""

from collections.abc import Sequence
from pathlib import Path

from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.splits import SEEN_FILE, patients_seen_by
from thrombus.errors import InputError
from thrombus.nets.weights import read_weights, weight_files


def held_out(weights: Path | None, entries: Sequence[CaseEntry]) -> dict[Path | None, list[CaseEntry]]:
    """Cases that no fold saw go to the ensemble, and the others to a fold that did not see them, if any."""
    if weights is None:
        return {None: list(entries)}
    files = weight_files(weights)
    for file in files:
        unrecorded = (
            "labelled" in read_weights(file)[1]["trained_on"] and not file.with_name(SEEN_FILE).is_file()
        )
        if unrecorded and any(entry.split != "test" for entry in entries):
            raise InputError(
                f"{file}: it has no {SEEN_FILE} beside it to say whom it was trained on. "
                "Give its run's folder, or set the split of the unseen cases to test."
            )
    seen = {file: patients_seen_by(file) for file in files}
    shares: dict[Path | None, list[CaseEntry]] = {}
    for entry in entries:
        if blind := [file for file in files if entry.patient_key not in seen[file]]:
            shares.setdefault(weights if blind == files else blind[0], []).append(entry)
    return shares
