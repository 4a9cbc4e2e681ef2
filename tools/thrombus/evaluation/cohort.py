"""Scoring a folder of results. A case that gave no mask counts as a miss, and is never dropped."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.evaluation.metrics import Scores, score
from thrombus.files import replacing
from thrombus.report.folder import MASK_FILE, case_folder, read_record
from thrombus.report.tables import write_csv
from thrombus.scan.read import load_label

ANSWERS = ("thrombus", "none_found")


def require_labels(entries: Sequence[CaseEntry]) -> None:
    for entry in entries:
        if entry.label is None:
            raise InputError(
                f"{entry.name}: the case has no label to score against. Fill in the label column."
            )


def score_results(results_dir: Path, entries: Sequence[CaseEntry], output_dir: Path) -> dict[str, Any]:
    """Write `metrics.csv` and `summary.json`, and return the summary."""
    require_labels(entries)
    rows = [_score_case(case_folder(results_dir, entry.name), entry) for entry in entries]
    positive = [row for row in rows if row["true_volume_mm3"] > 0]
    negative = [row for row in rows if row["true_volume_mm3"] == 0]
    summary = {
        "cases": len(rows),
        "with_thrombus": len(positive),
        "mean": {metric.name: _mean([row[metric.name] for row in positive]) for metric in fields(Scores)},
        "undefined": {
            m.name: n for m in fields(Scores) if (n := sum(math.isnan(row[m.name]) for row in positive))
        },
        "missed_share": _mean([row["dice"] == 0 for row in positive]),
        "specificity": _mean([row["status"] == "none_found" for row in negative]),
        "unanswered": {row["case"]: row["status"] for row in rows if row["status"] not in ANSWERS},
    }
    write_csv(output_dir / "metrics.csv", rows)
    with replacing(output_dir / "summary.json") as draft:
        draft.write_text(json.dumps(summary, indent=2), encoding="utf-8")
    return summary


def _score_case(folder: Path, entry: CaseEntry) -> dict[str, Any]:
    assert entry.label is not None
    status = read_record(folder).get("status", "not_run")
    mask = load_label(folder / MASK_FILE) if status in ANSWERS else None
    truth = load_label(entry.label, mask.grid if mask else None)
    predicted = mask.array if mask else np.zeros_like(truth.array)
    return {"case": entry.name, "status": status, **asdict(score(truth.array, predicted, truth.affine))}


def _mean(values: Sequence[float]) -> float | None:
    defined = [value for value in values if not math.isnan(value)]
    return round(sum(defined) / len(defined), 4) if defined else None
