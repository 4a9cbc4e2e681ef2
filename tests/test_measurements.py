"""On phantoms whose answers are known from geometry."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from nibabel.affines import apply_affine

import thrombus
from thrombus.aorta.profile import profile_of
from thrombus.report.quantities import Unmeasured
from thrombus.scan.geometry import pose
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.nifti import write_nifti
from thrombus.scan.resample import uncropped
from thrombus.stroke.anatomy import ICA_TERMINUS_MM
from thrombus.stroke.measurements import measure_clot

HEAD_GRIDS = [
    ((0.4, 0.4, 0.5), (0, 0, 0)),
    ((0.5, 0.45, 1.0), (20, -10, 35)),
    ((0.7, 0.7, 0.7), (90, 180, 10)),
]
BODY_GRIDS = [((0.8, 0.8, 1.0), (0, 0, 0)), ((0.7, 1.0, 2.5), (0, 0, 30)), ((1.0, 1.0, 1.5), (80, 170, 10))]


def grid_round(centre_mm, half_mm, spacing_mm, angles_deg):
    turn = pose(angles_deg, np.add(centre_mm, 0.13))
    corners = Grid.covering(np.outer([-1, 1], half_mm), 1.0).corners_mm @ turn[:3, :3]
    return Grid.covering(corners, spacing_mm).moved(turn)


@pytest.mark.parametrize("stored", HEAD_GRIDS)
def test_a_quarter_circle_is_measured_along_its_bend(stored):
    grid = grid_round((30, 5, -20), (15, 15, 5), *stored)
    x, y, z = np.moveaxis(grid.centres_mm - (25, 0, -20), -1, 0)
    tube = (np.hypot(np.hypot(x, y) - 10, z) <= 1.8) & (x >= 0) & (y >= 0)
    ncct = Volume(np.where(tube, 55, 30), grid.affine)
    clot = measure_clot(ncct.with_array(tube), ncct, None, np.eye(4))
    assert clot.length_mm == pytest.approx(15.7, abs=1.0)  # the chord is 14.1
    assert clot.volume_mm3 == pytest.approx(np.pi * 1.8**2 * 15.7, rel=0.03)
    assert clot.density_hu == pytest.approx(55, abs=0.01)
    assert clot.void_fraction_percent == Unmeasured("There is no CTA.")


def arteries(grid, *, opposite_hu=290):
    """A clot 12 mm along the right M1. The left M1 lies 3 mm from its mirror image."""
    x, y, z = np.moveaxis(grid.centres_mm - ICA_TERMINUS_MM, -1, 0)
    right, left = (np.hypot(y, z) <= 1.8) & (x > -2), (np.hypot(y - 3, z) <= 1.8) & (x < -25)
    clot = right & (x >= 12) & (x <= 27)
    ncct = np.select([clot, right | left], [50, 40], 30)
    cta = np.select([clot, left, right & (x < 12), right], [65, opposite_hu, 290, 60], 30)
    return [Volume(array, grid.affine) for array in (clot, ncct, cta)]


@pytest.mark.parametrize("stored", HEAD_GRIDS)
def test_perviousness_and_distance_against_worked_values(stored):
    clot = measure_clot(*arteries(grid_round((0, 4, -20), (52, 12, 10), *stored)), np.eye(4))
    assert clot.attenuation_increase_hu == pytest.approx(15, abs=0.1)
    assert clot.void_fraction_percent == pytest.approx(6, abs=0.7)
    assert clot.relative_density_ratio == pytest.approx(1.25, abs=0.05)
    assert clot.ica_t_distance_mm == pytest.approx(12, abs=1.5)
    assert clot.length_mm == pytest.approx(15, abs=1.5)


def test_what_needs_the_opposite_artery_is_null_with_a_reason_if_that_is_not_enhanced():
    clot = measure_clot(
        *arteries(grid_round((0, 4, -20), (52, 12, 10), *HEAD_GRIDS[0]), opposite_hu=40), np.eye(4)
    )
    assert "opposite side" in clot.void_fraction_percent.reason


def test_a_single_voxel_can_be_measured():
    mask = np.zeros((3, 3, 3), dtype=bool)
    mask[1, 1, 1] = True
    volume = Volume(mask, np.diag([0.5, 0.5, 5, 1]))
    assert measure_clot(volume, volume.with_array(50 * mask), None, np.eye(4)).length_mm == pytest.approx(
        5, abs=1
    )


def cylinder(grid, tilt_deg, lumen_offset_mm=0, half_length_mm=55):
    x, y, z = np.moveaxis(apply_affine(np.linalg.inv(pose((0, tilt_deg, 0))), grid.centres_mm), -1, 0)
    within = np.abs(z) <= half_length_mm
    masks = (np.hypot(x, y) <= 25) & within, (np.hypot(x, y - lumen_offset_mm) <= 10) & within
    return [Volume(mask, grid.affine) for mask in masks]


@pytest.mark.parametrize("stored", BODY_GRIDS)
@pytest.mark.parametrize(("tilt_deg", "offset_mm", "thickness_mm"), [(0, 0, 15), (30, 10, 25), (40, 0, 15)])
def test_tilt_inflates_only_the_axial_diameter(stored, tilt_deg, offset_mm, thickness_mm):
    profile = profile_of(*cylinder(grid_round((0, 0, 0), (62, 30, 64), *stored), tilt_deg, offset_mm))
    assert profile.diameter_mm.max() == pytest.approx(50, abs=1)
    assert profile.axial_diameter_mm.max() == pytest.approx(50 / np.cos(np.radians(tilt_deg)), abs=1.2)
    assert np.nanmax(profile.thickness_mm) == pytest.approx(thickness_mm, abs=1.3)


def test_drawn_masks_of_a_tube_that_the_scan_cuts_off(tmp_path):
    sac, lumen = cylinder(
        grid_round((0, 0, 0), (80, 30, 50), (0.9, 0.9, 2), (0, 0, 0)), 40, half_length_mm=200
    )
    volumes = {
        "cta": np.select([lumen.array, sac.array], [600, 35], -100),
        "mask": sac.array & ~lumen.array,
        "lumen": lumen.array,
    }
    for name, array in volumes.items():
        write_nifti(tmp_path / f"{name}.nii", sac.with_array(array.astype(np.int16)))
    result = thrombus.measure_aaa(tmp_path / "mask.nii", tmp_path / "cta.nii", tmp_path / "lumen.nii")
    measured, length_mm = result.measurements, 102 / np.cos(np.radians(40))
    assert measured["max_diameter_mm"] == pytest.approx(50, abs=1)
    assert measured["sac_volume_mm3"] == pytest.approx(np.pi * 25**2 * length_mm, rel=0.03)
    assert measured["sac_volume_mm3"] == measured["lumen_volume_mm3"] + measured["volume_mm3"]
    assert np.array_equal(result.volumes["sac"].array, sac.array)
    assert (measured["density_hu"], result.model) == (35, None)
    assert "lower bound" in result.warnings[0]


def test_measuring_a_saved_clot_repeats_its_result(stroke_case, stroke_result, tmp_path):
    folder = replace(stroke_result, display=None).save(tmp_path)
    again = thrombus.measure_stroke(folder / "thrombus.nii.gz", stroke_case["ncct"], stroke_case["cta"])
    same = [name for name in again.measurements if name != "ica_t_distance_mm"]  # which depends on the site
    assert [again.measurements[name] for name in same] == [stroke_result.measurements[name] for name in same]
    assert again.details["side"] == stroke_case.truth.facts["side"]


@given(mask=arrays(bool, (4, 5, 6)), start=st.tuples(*[st.integers(0, 7)] * 3))
def test_a_crop_goes_back_to_where_it_was_cut(mask, start):
    whole = Grid((12, 12, 14), pose((10, -25, 40), (5, -80, 3), (-0.4, 0.5, 2)))
    region = tuple(slice(first, first + n) for first, n in zip(start, mask.shape, strict=True))
    expected = np.zeros(whole.shape)
    expected[region] = mask
    assert np.array_equal(uncropped(Volume(mask, whole.crop(region).affine), whole), expected)
