"""Tables 1 to 4 of Mojtahedi et al."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine

from thrombus.datasets.cases import CaseEntry
from thrombus.evaluation.cases import Row
from thrombus.evaluation.cohort import summarise
from thrombus.evaluation.statistics import estimate, paired_test
from thrombus.report.folder import case_folder, folder_name, read_record
from thrombus.scan.labels import load_label
from thrombus.scan.resample import points_of
from thrombus.stroke.anatomy import proximal_end
from thrombus.stroke.runners import ClotMeasurer
from thrombus.tables.models import Model, Run, Tables, spelt, unanswered_table, unseen_by_all

NETWORKS = ("weighted_sum", "concat", "add", "unet", "ncct_only")
DETECTED_WITHIN_MM = 15  # of the true clot
ABLATIONS: dict[str, dict[str, Any]] = {
    "without the moving box": {"moving_box": False},
    "without the flexible box": {"flexible_box": False},
    "without post-processing": {"closing_voxels": 0, "min_component_voxels": 0, "select_blobs": False},
}


def by_name(models: Iterable[Model]) -> dict[str, Model]:
    return {model.name: model for model in models}


def stroke_tables(
    compared: Sequence[Model], locator: Model, entries: Sequence[CaseEntry], folder: Path, run: Run
) -> Tables:
    """The first model is the one that is split by site and ablated."""
    models = by_name(compared)
    unseen = unseen_by_all([*models.values(), locator], entries)
    labelled = [replace(entry, drawn=entry.label) for entry in entries if entry.label]
    run(ClotMeasurer(), labelled, folder / "labels")
    truths = {entry.name: read_record(case_folder(folder / "labels", entry.name)) for entry in labelled}
    locator.segment(unseen, folder / "locator", run)
    located = {entry.name: read_record(case_folder(folder / "locator", entry.name)) for entry in unseen}
    healthy = [entry.name for entry in unseen if truths[entry.name]["status"] == "none_found"]
    pointed = [
        _with_point(entry, located[entry.name], truths[entry.name])
        for entry in unseen
        if entry.name not in healthy
    ]
    cases, detected = [entry for entry, _ in pointed], {entry.name for entry, found in pointed if found}

    best = next(iter(models))
    ablated = {
        f"{best} {title}": replace(models[best], settings=change) for title, change in ABLATIONS.items()
    }
    runs = {
        name: model.score(cases, folder / folder_name(name), run)
        for name, model in {**models, **ablated}.items()
    }
    sites = sorted({row["site"] for row in runs[best] if row["site"]})
    groups = {"Held out": unseen, "Others": [entry for entry in labelled if entry.name not in located]}
    return {
        "Table 1. The clots": [
            {"Cases": name} | _characteristics([truths[entry.name] for entry in group])
            for name, group in groups.items()
            if group
        ],
        "Table 2. The networks": [
            {"Network": name, "Parameters": f"{model.parameters / 1e6:.2f} M"}
            | _scores(runs[name], runs[best])
            for name, model in models.items()
        ],
        "Table 2b. Where the occlusion was detected": [
            {"Network": name}
            | _scores(*([row for row in runs[n] if row["case"] in detected] for n in (name, best)))
            for name in models
        ],
        f"Table 3. By site, {best}": [
            {"Site": site} | _scores([row for row in runs[best] if row["site"] == site]) for site in sites
        ],
        "Table 4. Ablations": [{"Run": name} | _scores(runs[name], runs[best]) for name in (best, *ablated)],
        "The locator alone": [
            {
                "Sensitivity": spelt(estimate([entry.name in detected for entry in cases]).mean),
                "Specificity": spelt(
                    estimate([located[name]["status"] == "none_found" for name in healthy]).mean
                ),
            }
        ],
    } | unanswered_table(runs)


def _with_point(entry: CaseEntry, located: Row, truth: Row) -> tuple[CaseEntry, bool]:
    """The locator's point if it found the clot, or else the list's or the label's; and whether it did."""
    if truth["status"] != "thrombus" or entry.label is None:
        return entry, False
    clot_mm = points_of(load_label(entry.label, value=entry.label_value))
    entry = replace(entry, site=entry.site or truth["site"])
    found_mm = located.get("point_ras_mm")
    if found_mm and np.linalg.norm(clot_mm - found_mm, axis=1).min() <= DETECTED_WITHIN_MM:
        return replace(entry, point_mm=found_mm), True
    to_ncct = np.array(truth["alignment"]["atlas_to_ncct"])
    end_mm = apply_affine(to_ncct, proximal_end(apply_affine(np.linalg.inv(to_ncct), clot_mm)))
    return replace(entry, point_mm=entry.point_mm or end_mm.tolist()), False


def _characteristics(truths: Sequence[Row]) -> dict[str, str]:
    clots = [truth for truth in truths if truth["status"] == "thrombus"]
    columns = {"Volume, mm3": "volume_mm3", "Length, mm": "length_mm", "Density, HU": "density_hu"}
    return {
        "With a clot": str(len(clots)),
        "Right side, %": spelt(estimate([100 * (clot["side"] == "right") for clot in clots]).mean, 0),
    } | {
        title: spelt(estimate([c["measurements"][name] for c in clots]), 0) for title, name in columns.items()
    }


def _scores(rows: Sequence[Row], against: Sequence[Row] | None = None) -> dict[str, str]:
    summary = summarise(rows)
    scores, missed = summary["scores"], summary["missed_share"]
    figures = {
        "Cases": str(len(rows)),
        "Dice": spelt(scores["dice"]),
        "Surface Dice": spelt(scores["surface_dice"]),
        "HD95, mm": spelt(scores["hd95_mm"].mean, 1),
        "Stray components": spelt(scores["stray_components"].mean),
        "Missed, %": spelt(missed and 100 * missed, 0),
        "Volume ICC": spelt(summary["volume_icc"]),
    }
    if against is not None:
        test = paired_test(*([row["dice"] for row in run] for run in (rows, against)))
        figures["p against the first"] = spelt(test.p if test else None, 3)
    return figures
