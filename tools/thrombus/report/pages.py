"""HTML pages that work offline: one for each case, and one for a cohort."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from thrombus.report.quantities import QUANTITIES
from thrombus.report.views import ACROSS, PIXELS, Cut, Display, Picture, pictures

type Record = Mapping[str, Any]  # the content of a result.json

PLOT_SIZE = np.array([540, 190])


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"quantities": QUANTITIES, "pixels": PIXELS, "finding": finding, "plot": plot}
    return environment


def finding(record: Record) -> str:
    """The answer in a few words."""
    measured = record["measurements"]
    side, site = record.get("side"), record.get("site")
    place = f"on the {side}" if site == "unknown" else f"in the {side} {site}" if side else "in the aorta"
    headlines = {"thrombus": f"Thrombus {place}", "none_found": "No thrombus found"}
    parts = [headlines.get(record["status"], record["status"].capitalize())]
    for name, words in (("volume_mm3", "{}"), ("length_mm", "{} long"), ("max_diameter_mm", "aorta {} wide")):
        if measured.get(name):
            parts.append(words.format(QUANTITIES[name].spelt(measured[name])))
    return ", ".join(parts)


def plot(curves: Mapping[str, tuple[Sequence[float], Sequence[float]]]) -> dict[str, Any]:
    """Polylines and ticks for diameters against distance, both in millimetres."""
    points = {name: np.column_stack(curve) for name, curve in curves.items()}
    limits = np.ceil(np.vstack([*points.values(), (10, 30)]).max(axis=0) / 10) * 10
    scale = PLOT_SIZE / limits * (1, -1)
    steps = (20 if limits[0] <= 200 else 50, 10)
    return {
        "lines": {
            name: " ".join(f"{x:.1f},{y:.1f}" for x, y in line * scale) for name, line in points.items()
        },
        "ticks": [
            {value: round(value * factor, 1) for value in range(0, int(limit) + 1, step)}
            for limit, factor, step in zip(limits, scale, steps, strict=True)
        ],
    }


def case_page(record: Record, display: Display | None) -> tuple[str, str | None]:
    """The report, and a thumbnail as SVG if there is anything to show."""
    if display is None:
        return render("case.html", record=record), None

    def cut(view: str, centre_mm: Any) -> list[Picture]:
        through = Cut(view=view, centre_mm=np.array(centre_mm), width_mm=display.width_mm)
        return pictures(display.layers, through, display.outlines)

    by_layer = zip(*(cut(view, display.centre_mm) for view in ACROSS), strict=True)
    views = [picture for row in by_layer for picture in row]
    thrombus = {name: mask for name, mask in display.outlines.items() if name == "thrombus"}
    page = render(
        "case.html",
        record=record,
        views=views,
        slices={level: cut("axial", (*display.centre_mm[:2], level)) for level in display.levels_mm},
        projections=[pictures([layer], through, thrombus)[0] for layer, through in display.projections],
        alignment=[
            pictures([layer], through, {"guide": mask})[0] for layer, through, mask in display.alignment
        ],
    )
    return page, render("picture.svg", picture=views[-len(ACROSS)])


def index_page(records: Mapping[str, Record]) -> str:
    """`records` are by folder name."""
    by_need = sorted(records.items(), key=lambda item: -item[1]["review_priority"])
    return render("index.html", records=by_need)
