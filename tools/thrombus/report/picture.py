"""Pictures of a mask on its scans."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from thrombus.files import replacing
from thrombus.scan.grid import AIR_HU, Grid, Volume
from thrombus.scan.resample import resample

PIXELS = 360
FOUND_COLOUR, TRUE_COLOUR = "#ff5a4f", "#4fd1ff"
VIEWS = {"axial": 2, "coronal": 1, "sagittal": 0}  # the world axis that each one cuts across


def draw_views(
    panel: SubFigure,
    views: Mapping[str, tuple[Volume, tuple[float, float], str]],
    *,
    found: Volume,
    truth: Volume,
    width_mm: float,
) -> None:
    """One image for each title's (scan, HU window, view), through the thrombus, as radiologists hang them."""
    voxels = np.argwhere(truth.array)
    centre_mm = truth.grid.to_world(voxels[np.linalg.norm(voxels - voxels.mean(axis=0), axis=1).argmin()])
    for axes, (title, (scan, window_hu, view)) in zip(
        panel.subplots(1, len(views)), views.items(), strict=True
    ):
        across = VIEWS[view]
        half_mm = np.where(np.arange(3) == across, 0, width_mm / 2)
        plane = Grid.covering(np.array([centre_mm - half_mm, centre_mm + half_mm]), width_mm / PIXELS)
        image = resample(scan, plane, outside=AIR_HU).squeeze(across).T
        axes.imshow(image, cmap="gray", vmin=window_hu[0], vmax=window_hu[1], origin="lower")
        for mask, colour, style in ((truth, TRUE_COLOUR, "dashed"), (found, FOUND_COLOUR, "solid")):
            if (share := resample(mask, plane).squeeze(across).T).max() > 0.5:
                axes.contour(share, [0.5], colors=colour, linewidths=1.1, linestyles=style)
        axes.invert_xaxis()
        for x, letter in zip((0.04, 0.96), "AP" if view == "sagittal" else "RL", strict=True):
            axes.text(x, 0.5, letter, color="yellow", ha="center", va="center", transform=axes.transAxes)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
