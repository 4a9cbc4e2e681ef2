"""Scores across a cohort, for one run or several side by side."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import combinations
from pathlib import Path
from typing import Any

from thrombus.datasets.cases import CaseEntry, require_labels
from thrombus.errors import InputError
from thrombus.evaluation.cases import Row, score_cases
from thrombus.evaluation.metrics import Scores
from thrombus.evaluation.page import render_page
from thrombus.evaluation.statistics import bland_altman, estimate, icc, paired_test
from thrombus.files import write_text
from thrombus.report.folder import ANSWERS, REPORT_FILE, RESULT_FILE
from thrombus.report.tables import write_csv


def evaluate_runs(folders: Sequence[Path], entries: Sequence[CaseEntry], output_dir: Path) -> dict[str, Any]:
    """Write `metrics.csv`, `summary.json` and `report.html`, and return the summary."""
    require_labels(entries)
    for folder in folders:
        if not any(folder.glob(f"*/{RESULT_FILE}")):
            raise InputError(f"{folder}: it holds no results. Give the output folder of a segmentation run.")
    names = [folder.absolute().name for folder in folders]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    runs = {name: score_cases(folder, entries) for name, folder in zip(names, folders, strict=True)}
    summary = {
        "runs": {name: summarise(rows) for name, rows in runs.items()},
        "paired_dice": [
            {"runs": pair, "test": paired_test(*(_column(_positive(runs[name]), "dice") for name in pair))}
            for pair in combinations(runs, 2)
        ],
    }
    text = json.dumps(summary, indent=2, default=asdict, allow_nan=False)
    write_csv(
        output_dir / "metrics.csv",
        [{"case": row["case"], "run": name} | row for name, rows in runs.items() for row in rows],
    )
    page = render_page(summary, {name: _positive(rows) for name, rows in runs.items()})
    write_text(output_dir / "summary.json", text)
    write_text(output_dir / REPORT_FILE, page)
    return summary


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    """Overlap and agreement are over the cases that truly have a thrombus; specificity is over the others."""
    positive, negative = _positive(rows), [row for row in rows if not row["true_volume_mm3"]]
    volumes = _column(positive, "predicted_volume_mm3"), _column(positive, "true_volume_mm3")
    sites = sorted({row["site"] for row in positive if row["site"]})
    return {
        "cases": len(rows),
        "trained_on": sorted({row["trained_on"] for row in rows if row["trained_on"]}),
        "unanswered": {row["case"]: row["status"] for row in rows if row["status"] not in ANSWERS},
        "sensitivity": estimate([row["status"] == "thrombus" for row in positive]).mean,
        "specificity": estimate([row["status"] == "none_found" for row in negative]).mean,
        **_overlap(positive),
        "volume_icc": icc(list(zip(*volumes, strict=True))),
        "volume_bland_altman_mm3": bland_altman(*volumes),
        "by_site": {site: _overlap([row for row in positive if row["site"] == site]) for site in sites},
        "box_recall": {
            box: {
                "partly": estimate([row[column] > 0 for row in positive]).mean,
                "wholly": estimate([row[column] == 1 for row in positive]).mean,
            }
            for box, column in (("initial", "in_initial_box"), ("final", "in_final_box"))
            if all(column in row for row in rows)
        },
    }


def _overlap(positive: Sequence[Row]) -> dict[str, Any]:
    return {
        "with_thrombus": len(positive),
        "missed_share": estimate([row["dice"] == 0 for row in positive]).mean,
        "scores": {metric.name: estimate(_column(positive, metric.name)) for metric in fields(Scores)},
    }


def _positive(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["true_volume_mm3"]]


def _column(rows: Sequence[Row], name: str) -> list[float]:
    return [row[name] for row in rows]
