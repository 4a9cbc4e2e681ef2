"""Tables 1 to 3 of Jung et al."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.evaluation.cases import Row
from thrombus.evaluation.cohort import summarise
from thrombus.report.folder import folder_name
from thrombus.tables.models import Model, Run, Tables, spelt, unanswered_table, unseen_by_all

PAPERS_LENGTH = 5
COLUMNS = {
    "TO": "total_overlap",
    "Dice": "dice_on_thrombus_slices",
    "Jaccard": "jaccard_on_thrombus_slices",
    "FN": "false_negative",
    "FP": "false_positive_on_thrombus_slices",
    "Whole-scan Dice": "dice",
    "Whole-scan Jaccard": "jaccard",
    "Whole-scan FP": "false_positive",
}


def variants(*, paper: bool) -> dict[str, Model]:
    """Every network that the three tables need. Only one has starter weights, so all start from nothing."""
    best = "mask_rcnn" if paper else "unet"
    backbones = (best, "mask_rcnn", "unet", "unet_plus_plus", "mhed")
    pairs = [*((name, PAPERS_LENGTH) for name in backbones), ("unet_3d", 1), (best, 3), (best, 7)]
    return {
        f"{name}_{length}": Model(
            "aaa", None, {"backbone": name, "sequence_length": length, "start_from": None}
        )
        for name, length in pairs
    }


def aorta_tables(models: Sequence[Model], entries: Sequence[CaseEntry], folder: Path, run: Run) -> Tables:
    """The first model is the one that the others are set against."""
    cases = unseen_by_all(models, entries)
    kinds = {(m.card["settings"]["backbone"], m.card["settings"]["sequence_length"]): m for m in models}
    if len(kinds) < len(models):
        raise InputError(
            "Two weights have one backbone and sequence length. Compare those with thrombus evaluate."
        )
    best = next(iter(kinds))
    for (backbone, _), model in list(kinds.items()):
        kinds.setdefault((backbone, 1), replace(model, settings={"use_biclstm": False}))
    runs = {
        kind: model.score(cases, folder / folder_name(_title(*kind)), run) for kind, model in kinds.items()
    }

    def table(chosen: list[tuple[str, int]]) -> list[dict[str, str]]:
        return [{"Method": _title(*kind)} | _scores(runs[kind]) for kind in dict.fromkeys(chosen)]

    return {
        "Table 1. The methods": table([*(kind for kind in runs if kind[1] == 1), best]),
        "Table 2. Each backbone without and with the Bi-CLSTM": table(
            sorted(kind for kind in runs if kind[1] in (1, best[1]) and (kind[0], best[1]) in runs)
        ),
        "Table 3. Sequence length": table(
            sorted(kind for kind in runs if kind[0] == best[0] and kind[1] > 1)
        ),
    } | unanswered_table({_title(*kind): rows for kind, rows in runs.items()})


def _title(backbone: str, length: int) -> str:
    return backbone if length == 1 else f"{backbone} + Bi-CLSTM of {length}"


def _scores(rows: Sequence[Row]) -> dict[str, str]:
    scores = summarise(rows)["scores"]
    return {"Cases": str(len(rows))} | {title: spelt(scores[name].mean, 3) for title, name in COLUMNS.items()}
