import numpy as np
import pytest
from helpers import dice
from nibabel.affines import apply_affine

import thrombus
from thrombus.scan.geometry import pose
from thrombus.scan.grid import Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.scan.resample import block_mean, paste_mask, resample
from thrombus.simulate.dicom import write_series
from thrombus.simulate.head.tubes import CLOT, CTA, NCCT, Tubes, footprint
from thrombus.simulate.head.vessels import grow_vessels
from thrombus.stroke.alignment import align_pair, align_to_atlas
from thrombus.stroke.atlas import load_template
from thrombus.stroke.skull import find_head

CISTERN_MM = (0, 0, -20)  # suprasellar, in the atlas


def assert_aligned(scan):
    alignment = align_to_atlas(find_head(scan), load_template())
    assert alignment.brain_dice > 0.92
    assert alignment.midline_error_deg < 4
    return alignment


@pytest.mark.parametrize(
    ("name", "cistern_voxel"),
    [("visible_female", (100, 100, 103)), ("visible_male", (94, 100, 120)), ("ge_thick", (136, 127, 24))],
)
def test_the_atlas_lands_on_the_known_cistern(real_data, name, cistern_voxel):
    scan = load_scan(real_data / "backgrounds" / "head" / f"{name}_ncct.nii.gz")
    found_mm = apply_affine(assert_aligned(scan).atlas_to_ncct, CISTERN_MM)
    assert np.linalg.norm(found_mm - scan.grid.to_world(cistern_voxel)) < 9


@pytest.mark.parametrize("name", ["ge_head_tilt_uneven", "head_cq500_ct0_jpeg_dicom"])
def test_hospital_dicom_aligns_and_does_so_repeatably(real_dicom, name):
    scan = load_scan(real_dicom / name)
    assert np.array_equal(assert_aligned(scan).atlas_to_ncct, assert_aligned(scan).atlas_to_ncct)


def test_movement_between_scans_is_recovered(real_data):
    scan = load_scan(real_data / "real" / "head_cq500_ct5_ncct.nii.gz")
    moved = pose((14, -9, 20), (30, -50, 400))
    other = type(scan)(
        scan.array[:, :, 4:], moved @ scan.grid.crop(np.s_[0:1, 0:1, 4:5]).affine, source="moved"
    )
    point_mm = apply_affine(assert_aligned(scan).atlas_to_ncct, (30, 8, -20))
    found = align_pair(find_head(scan), find_head(other)).ncct_to_cta
    assert apply_affine(found, point_mm) == pytest.approx(apply_affine(moved, point_mm), abs=0.3)


def test_a_clot_painted_into_a_real_head_is_found_through_dicom(real_data, tmp_path):
    scan = load_scan(real_data / "real" / "head_cq500_ct5_ncct.nii.gz")
    to_scan = assert_aligned(scan).atlas_to_ncct
    arteries, _ = grow_vessels(np.random.default_rng(1))
    m1 = next(vessel for vessel in arteries if vessel.name == "M1" and vessel.side == -1)
    parts = []
    for vessel in arteries:
        clot = (vessel is m1) & (vessel.path_mm > m1.path_mm[8])
        cta_hu = np.where(clot, 70, 150 if vessel.parent is m1 else 330)
        parts.append(Tubes.along(vessel.points_mm, vessel.radii_mm, np.where(clot, 62, 40), cta_hu, clot))
    fine = scan.grid.rescaled((1, 1, 1 / 3))
    painting = footprint(Tubes.join(parts), fine.moved(np.linalg.inv(to_scan)))
    images = {
        NCCT: resample(scan, fine),
        CTA: resample(scan, fine),
        CLOT: np.zeros(fine.shape, "f4", order="F"),
    }
    for column, image in images.items():
        painting.paint(image, column)
    ncct = block_mean(Volume(images[NCCT], fine.affine), np.array([1, 1, 3]))
    write_series(tmp_path / "ncct", ncct.with_array(as_hu(ncct.array)))
    write_nifti(tmp_path / "cta.nii", Volume(as_hu(images[CTA]), pose((3, 2, -4), (5, 5, 5)) @ fine.affine))

    result = thrombus.segment_stroke(
        tmp_path / "ncct", tmp_path / "cta.nii", apply_affine(to_scan, m1.points_mm[8])
    )
    assert (result.status, result.details["side"]) == ("thrombus", "left")
    assert (
        dice(result.thrombus.array, paste_mask(Volume(images[CLOT], fine.affine), result.thrombus.grid)) > 0.6
    )


@pytest.mark.parametrize(
    "name", ["visible_female_ncct", "visible_male_ncct", "ge_thick_ncct", "head_cq500_ct5_ncct"]
)
def test_no_clot_is_found_in_an_ncct_that_shows_none(real_data, name):
    assert thrombus.segment_stroke(next(real_data.rglob(f"{name}.nii.gz"))).status == "none_found"


@pytest.mark.parametrize("name", ["ge_head_tilt_uneven", "head_cq500_ct0_jpeg_dicom"])
def test_nor_in_thick_slices_which_could_hide_one(real_dicom, name):
    assert "nothing was found, but" in thrombus.segment_stroke(real_dicom / name).reason
