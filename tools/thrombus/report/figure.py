"""Cuts through a mask as a Matplotlib figure, to keep as one picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure, SubFigure

from thrombus.files import replacing
from thrombus.report.views import Cut, Layer, middle_of
from thrombus.scan.grid import AIR_HU, Volume
from thrombus.scan.resample import points_of

FOUND_COLOUR, TRUE_COLOUR = "#ff5a4f", "#4fd1ff"


def draw_views(
    panel: SubFigure, views: Sequence[tuple[Layer, str]], *, found: Volume, truth: Volume, width_mm: float
) -> None:
    centre_mm = middle_of(points_of(truth))
    for axes, (layer, view) in zip(panel.subplots(1, len(views)), views, strict=True):
        cut = Cut(view=view, centre_mm=centre_mm, width_mm=width_mm)
        low, high = layer.window_hu
        axes.imshow(cut.of(layer.scan, AIR_HU), cmap="gray", vmin=low, vmax=high, interpolation="bilinear")
        for mask, colour, style in ((truth, TRUE_COLOUR, "dashed"), (found, FOUND_COLOUR, "solid")):
            if (share := cut.of(mask)).max() > 0.5:
                axes.contour(share, [0.5], colors=colour, linewidths=1.1, linestyles=style)
        for x, letter in zip((0.04, 0.96), cut.sides, strict=True):
            axes.text(x, 0.5, letter, color="yellow", ha="center", va="center", transform=axes.transAxes)
        axes.set_title(f"{layer.title}, {view}", fontsize=10)
        axes.set_axis_off()


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
