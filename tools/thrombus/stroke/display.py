"""What a stroke case's report shows."""

import numpy as np

from thrombus.report.views import Cut, Display, Layer, middle_of
from thrombus.scan.grid import Volume
from thrombus.scan.resample import points_of
from thrombus.stroke.atlas import load_template
from thrombus.stroke.case import StrokeCase

NCCT_WINDOW_HU, CTA_WINDOW_HU = (0, 90), (0, 350)
PROJECTION_WINDOW_HU, BONE_WINDOW_HU = (40, 450), (-100, 1200)
CIRCLE_OF_WILLIS_MM, MID_BRAIN_MM = np.array([0, 4, -17]), np.array([0, -18, 10])  # in the atlas
CLOSE_MM, BOTH_SIDES_MM, WHOLE_HEAD_MM = 70, 125, 220
MOST_SLICES = 21
SKULL_HU = 400


def stroke_layers(case: StrokeCase) -> list[Layer]:
    cta = case.aligned_cta
    return [Layer("NCCT", case.scan, NCCT_WINDOW_HU), *([Layer("CTA", cta, CTA_WINDOW_HU)] if cta else [])]


def stroke_display(case: StrokeCase, clot: Volume | None) -> Display:
    cta, midline_mm = case.aligned_cta, case.aligned.to_ncct(CIRCLE_OF_WILLIS_MM)
    if clot:
        points_mm = points_of(clot)
        centre_mm, heights_mm = middle_of(points_mm), (points_mm[:, 2].min() - 3, points_mm[:, 2].max() + 3)
    else:
        centre_mm = midline_mm if case.atlas_point_mm is None else case.aligned.to_ncct(case.atlas_point_mm)
        heights_mm = (centre_mm[2] - 15, centre_mm[2] + 15)
    both_sides_mm = np.array([midline_mm[0], *centre_mm[1:]])
    slabs = [
        Cut(view=view, centre_mm=both_sides_mm, width_mm=BOTH_SIDES_MM, slab_mm=16)
        for view in ("axial", "coronal")
    ]
    axial, sagittal = (
        Cut(view=view, centre_mm=case.aligned.to_ncct(MID_BRAIN_MM), width_mm=WHOLE_HEAD_MM)
        for view in ("axial", "sagittal")
    )
    brain, overview = load_template().moved(case.aligned.from_atlas[0]), case.heads[0].hu
    alignment = [
        (Layer("Atlas on the NCCT", case.scan, NCCT_WINDOW_HU), cut, brain) for cut in (axial, sagittal)
    ]
    if cta:
        skull = overview.with_array(overview.array / (2 * SKULL_HU))  # outlines run at one half
        alignment.append((Layer("NCCT's skull on the CTA", cta, BONE_WINDOW_HU), axial, skull))
    return Display(
        layers=stroke_layers(case),
        centre_mm=centre_mm,
        width_mm=CLOSE_MM if clot else BOTH_SIDES_MM,
        outlines={"thrombus": clot} if clot else {},
        levels_mm=np.linspace(*heights_mm, min(round(np.ptp(heights_mm)) + 1, MOST_SLICES)).tolist(),
        projections=[(Layer("CTA projection", cta, PROJECTION_WINDOW_HU), slab) for slab in slabs if cta],
        alignment=alignment,
    )
