"""Scoring one saved result. A case that gave no mask counts as a miss, and is never dropped."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine

from thrombus.datasets.cases import CaseEntry
from thrombus.evaluation.metrics import score
from thrombus.overlap import overlapped
from thrombus.report.folder import ANSWERS, MASK_FILE, case_folder, read_record
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label
from thrombus.scan.resample import points_of

type Row = dict[str, Any]


def score_cases(results_dir: Path, entries: Sequence[CaseEntry]) -> list[Row]:
    return list(overlapped(partial(score_case, results_dir), entries))


def score_case(results_dir: Path, entry: CaseEntry) -> Row:
    assert entry.label is not None
    folder = case_folder(results_dir, entry.name)
    record = read_record(folder)
    status = record.get("status", "not_run")
    mask = load_label(folder / MASK_FILE) if status in ANSWERS else None
    truth = load_label(entry.label, mask.grid if mask else None, entry.label_value)
    scores = score(truth.array, mask.array if mask else np.zeros_like(truth.array), truth.affine)
    row = {
        "case": entry.name,
        "status": status,
        "site": entry.site,
        "side": record.get("side"),
        "review_priority": record.get("review_priority"),
        "trained_on": (record.get("model") or {}).get("trained_on"),
    }
    return row | asdict(scores) | (_box_inclusion(record, truth) if entry.ncct else {})


def _box_inclusion(record: Mapping[str, Any], truth: Volume) -> dict[str, float]:
    """The share of the true clot inside the first and the last box of a stroke result."""
    columns = ("in_initial_box", "in_final_box")
    voxels = points_of(truth)
    if not len(voxels) or "boxes" not in record:
        return dict.fromkeys(columns, 0.0 if len(voxels) else math.nan)
    to_atlas = np.linalg.inv(record["alignment"]["atlas_to_ncct"])
    offsets_mm = apply_affine(to_atlas, voxels) - apply_affine(to_atlas, record["point_ras_mm"])
    index = np.rint(offsets_mm / record["box_voxel_mm"])
    return {
        column: float(((index >= box["start"]) & (index < box["stop"])).all(axis=1).mean())
        for column, box in zip(columns, (record["boxes"][0], record["final_box"]), strict=True)
    }
