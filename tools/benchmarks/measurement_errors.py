"""How far measurements from predicted masks lie from those of the labels, and whether doubt sorts first.

Usage: python tools/benchmarks/measurement_errors.py RESULTS MEASURED_LABELS SCORES
The folders are those of `thrombus stroke` or `aaa`, `thrombus measure` and `thrombus evaluate`.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from thrombus.report.folder import case_folder, read_record


def main(results: Path, labels: Path, scores: Path) -> None:
    with (scores / "metrics.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if float(row["true_volume_mm3"])]
    priorities, dice = ([float(row[key]) for row in rows] for key in ("review_priority", "dice"))
    print(
        f"Rank correlation of review order and Dice, {len(rows)} cases: {-spearmanr(priorities, dice)[0]:.2f}"
    )
    records = [
        [read_record(case_folder(folder, row["case"])) for folder in (results, labels)] for row in rows
    ]
    pairs = [pair for pair in records if all(record.get("status") == "thrombus" for record in pair)]
    for key in ("side", "site"):
        print(f"Same {key}: {sum(found.get(key) == true.get(key) for found, true in pairs)} of {len(pairs)}")
    print("| Measurement | Cases | Median | Median absolute error | Mean error |")
    for name in pairs[0][0]["measurements"]:
        values = np.array([[record["measurements"][name] for record in pair] for pair in pairs], dtype=float)
        found, true = values[np.isfinite(values).all(axis=1)].T
        figures = (np.median(true), np.median(np.abs(found - true)), np.mean(found - true))
        print(f"| `{name}` | {len(true)} | " + " | ".join(f"{figure:.3g}" for figure in figures) + " |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
