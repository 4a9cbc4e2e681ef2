import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from helpers import MARKER_MM, marker_mm, phantom, restored
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import thrombus
from thrombus import InputError
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.labels import load_label
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.scan.resample import block_mean, paste_mask

FLIPS = st.tuples(*[st.sampled_from([1, -1])] * 3)


def nifti(path, array, *, sform=None, qform=None):
    image = nib.Nifti1Image(array, None)
    image.header.set_sform(sform, code=int(sform is not None))
    image.header.set_qform(qform, code=int(qform is not None))
    nib.save(image, path)
    return path


@given(
    order=st.permutations([0, 1, 2]),
    flips=FLIPS,
    angles=st.tuples(*[st.floats(-40, 40)] * 3),
    suffix=st.sampled_from([".nii", ".nii.gz", ".nrrd", ".mha"]),
)
def test_a_marker_stays_where_it_is_however_it_is_stored(tmp_path_factory, order, flips, angles, suffix):
    axes = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * (0.9, 1.1, 1.5)
    folder = tmp_path_factory.mktemp("stored")
    write_nifti(folder / "source.nii", restored(phantom(axes), order, flips))
    sitk.WriteImage(sitk.ReadImage(folder / "source.nii"), folder / f"scan{suffix}")
    assert marker_mm(load_scan(folder / f"scan{suffix}")) == pytest.approx(MARKER_MM, abs=0.15)


def test_read_scan_gives_hu_with_a_channel_and_a_ras_affine(tmp_path):
    volume = phantom()
    write_nifti(path := tmp_path / "Schädel 頭.nii.gz", volume)
    image = thrombus.read_scan(path)
    assert np.array_equal(image.numpy(), volume.array[None])
    assert image.affine.numpy() == pytest.approx(volume.affine, abs=1e-5)


@pytest.mark.parametrize("form", ["qform", "sform"])
def test_one_form_is_enough(tmp_path, form):
    volume = phantom()
    path = nifti(tmp_path / "a.nii", volume.array[..., None], **{form: volume.affine})
    assert marker_mm(load_scan(path)) == pytest.approx(MARKER_MM, abs=0.1)


def test_the_sform_wins_and_a_mask_carries_both(tmp_path):
    volume, other = phantom(np.array([[0.9, 0, 0], [0, 1.1, 0.4], [0, 0, 1.5]])), np.diag([2.0, 2, 2, 1])
    scan = load_scan(nifti(tmp_path / "a.nii", volume.array, sform=volume.affine, qform=other))
    assert marker_mm(scan) == pytest.approx(MARKER_MM, abs=0.1)
    mask = scan.with_array((scan.array > 0).astype(np.uint8))
    folder = thrombus.Result(status="thrombus", scan=scan, thrombus=mask).save(tmp_path)
    header = nib.load(folder / "thrombus.nii.gz").header
    assert header.get_sform() == pytest.approx(volume.affine, abs=1e-5)
    assert header.get_qform() == pytest.approx(other)


def test_padding_nan_and_scaling_fields_become_plain_hu(tmp_path):
    volume = phantom()
    values = volume.array.astype(np.float32)
    values[0, 0, :3] = np.nan, -3024, -32768
    scan = load_scan(nifti(tmp_path / "float.nii", values, sform=volume.affine))
    assert scan.array[0, 0, :4].tolist() == [-1024, -1024, -1024, -1000]
    scaled = nib.Nifti1Image((2 * (volume.array + 1024)).astype(np.uint16), volume.affine)
    scaled.header.set_slope_inter(0.5, -1024)
    nib.save(scaled, tmp_path / "scaled.nii")
    assert np.array_equal(load_scan(tmp_path / "scaled.nii").array, volume.array)


@pytest.mark.parametrize(
    ("change", "spacing_mm", "message"),
    [
        (lambda hu: hu, None, "left and right are unknown"),
        (lambda hu: (hu + 1000) / 2000, 1, "not HU"),
        (lambda hu: hu + 1024, 1, "not HU"),
        (lambda hu: np.stack([hu, hu], axis=-1), 1, "not a single 3D volume"),
        (lambda hu: hu, 100, "past the limit"),
    ],
)
def test_unusable_nifti_is_refused_with_its_cause(tmp_path, change, spacing_mm, message):
    sform = spacing_mm and np.diag([spacing_mm] * 3 + [1])
    with pytest.raises(InputError, match=rf"bad\.nii: .*{message}"):
        load_scan(nifti(tmp_path / "bad.nii", change(phantom().array), sform=sform))


def test_a_clipped_scan_is_read_with_a_warning(tmp_path):
    volume = phantom()
    scan = load_scan(nifti(tmp_path / "a.nii", volume.array.clip(max=300), sform=volume.affine))
    assert "clipped at 300" in scan.warnings[0]


@given(share=st.floats(0, 0.999), suffix=st.sampled_from([".nii", ".nii.gz", ".nrrd", ".mha"]))
def test_a_truncated_file_is_refused(tmp_path_factory, share, suffix):
    folder = tmp_path_factory.mktemp("cut")
    write_nifti(folder / "source.nii", phantom())
    sitk.WriteImage(sitk.ReadImage(folder / "source.nii"), path := folder / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut"):
        load_scan(path)


def test_block_means_keep_their_place():
    assert marker_mm(block_mean(phantom(), np.array([3, 2, 1]))) == pytest.approx(MARKER_MM, abs=0.15)


def test_a_thin_rod_keeps_its_volume_on_thick_slices():
    rod = np.zeros((60, 20, 20), dtype=bool)
    rod[10:50, 8:12, 8:12] = True  # 20 x 2 x 2 mm, across the boundary of two slices
    thick = Grid((60, 20, 2), np.array([[0.5, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 5, 2.0], [0, 0, 0, 1]]))
    pasted = paste_mask(Volume(rod, np.diag([0.5, 0.5, 0.5, 1])), thick)
    assert pasted.sum() * thick.voxel_mm3 == pytest.approx(80, rel=0.05)


def test_a_label_is_aligned_by_world_coordinates(tmp_path):
    volume = phantom()
    label = volume.with_array(255 * (volume.array > 0).astype(np.float32))
    write_nifti(tmp_path / "label.nii", restored(label, (2, 0, 1), (1, -1, -1)))
    assert np.array_equal(load_label(tmp_path / "label.nii", volume.grid).array, volume.array > 0)
    write_nifti(tmp_path / "classes.nii", volume.with_array(np.digitize(volume.array, [0, 500]).astype("u1")))
    with pytest.raises(InputError, match="2 classes"):
        load_label(tmp_path / "classes.nii")
