"""Simulate a patient of each kind, segment them, and compare with the known truth."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure, SubFigure

from thrombus.api import segment_aaa, segment_stroke
from thrombus.errors import ThrombusError
from thrombus.evaluation.metrics import score
from thrombus.report.figure import draw_views, save_figure
from thrombus.report.folder import INDEX_FILE
from thrombus.report.result import Result
from thrombus.report.tables import write_results_table
from thrombus.report.views import ACROSS
from thrombus.scan.grid import Volume
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import case_rng
from thrombus.simulate.head.background import procedural_background
from thrombus.simulate.head.case import simulate_stroke

SEED = 0


def run_demo(directory: Path) -> Iterator[str]:
    """Yields a line to show as each part is done."""
    figure = Figure(figsize=(10.5, 8), layout="constrained")
    rows = figure.add_gridspec(2, 1)
    upper, lower = (figure.add_subfigure(row) for row in (rows[0], rows[1]))
    yield _stroke(directory, upper)
    yield _aneurysm(directory, lower)
    figure.supxlabel("Solid red: segmented. Dashed blue: the simulated truth.", fontsize=10)
    save_figure(figure, directory / "demo.png")
    write_results_table(directory)
    yield f"Picture: {directory / 'demo.png'}. Reports: {directory / INDEX_FILE}"


def _stroke(directory: Path, panel: SubFigure) -> str:
    case = simulate_stroke(case_rng(SEED, 0), [procedural_background()])
    row = case.save(directory / "scans", "stroke")
    result = segment_stroke(*(directory / "scans" / row[column] for column in ("ncct", "cta")))
    found, line = _compare(result, case.volumes["label"], directory, "Simulated stroke", "mm3", 1)
    assert result.display
    ncct, cta = result.display.layers
    views = [(ncct, "axial"), (cta, "axial"), (cta, "coronal")]
    draw_views(panel, views, found=found, truth=case.volumes["label"], width_mm=70)
    panel.suptitle(line)
    return line


def _aneurysm(directory: Path, panel: SubFigure) -> str:
    case = simulate_aaa(case_rng(SEED, 1), kind="channel")
    result = segment_aaa(directory / "scans" / case.save(directory / "scans", "aneurysm")["cta"])
    found, line = _compare(result, case.volumes["label"], directory, "Simulated aneurysm", "mL", 1000)
    assert result.display
    views = [(result.display.layers[0], view) for view in ACROSS]
    draw_views(panel, views, found=found, truth=case.volumes["label"], width_mm=150)
    panel.suptitle(line)
    return line


def _compare(
    result: Result, truth: Volume, directory: Path, title: str, unit: str, mm3_per_unit: int
) -> tuple[Volume, str]:
    replace(result, case=title.split()[-1], input_id=None).save(directory)
    if result.thrombus is None:
        raise ThrombusError(result.reason)
    scores = score(truth.array > 0, result.thrombus.array > 0, truth.affine)
    found, true = scores.predicted_volume_mm3 / mm3_per_unit, scores.true_volume_mm3 / mm3_per_unit
    return result.thrombus, f"{title}: volume {found:.1f} {unit} (truth {true:.1f}), Dice {scores.dice:.2f}"
