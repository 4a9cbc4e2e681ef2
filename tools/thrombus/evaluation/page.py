"""A cohort's scores as one page that works offline."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from thrombus.evaluation.cases import Row
from thrombus.evaluation.statistics import BlandAltman
from thrombus.report.pages import render

SCORE_TITLES = {
    "dice": "Dice",
    "dice_on_thrombus_slices": "Dice, thrombus slices only",
    "jaccard": "Jaccard",
    "surface_dice": "Surface Dice at 1 mm",
    "hd95_mm": "HD95, mm",
    "precision": "Precision",
    "total_overlap": "Recall (total overlap)",
    "false_negative": "False negative",
    "false_positive": "False positive",
    "stray_components": "Non-overlapping components",
}


def render_page(summary: Mapping[str, Any], positive_rows: Mapping[str, Sequence[Row]]) -> str:
    plots = {
        name: _bland_altman_png(positive_rows[name], agreement)
        for name, run in summary["runs"].items()
        if (agreement := run["volume_bland_altman_mm3"])
    }
    return render("scores.html", **summary, titles=SCORE_TITLES, plots=plots)


def _bland_altman_png(rows: Sequence[Row], agreement: BlandAltman) -> str:
    predicted, true = np.array([(row["predicted_volume_mm3"], row["true_volume_mm3"]) for row in rows]).T
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.scatter((predicted + true) / 2, predicted - true, s=14)
    axes.axhline(agreement.bias, color="black", linewidth=1)
    for limit in agreement.limits:
        axes.axhline(limit, color="black", linewidth=1, linestyle="dashed")
    axes.set(xlabel="Mean of the two volumes, mm³", ylabel="Predicted minus true, mm³")
    figure.savefig(png := io.BytesIO(), dpi=130)
    return base64.b64encode(png.getvalue()).decode()
