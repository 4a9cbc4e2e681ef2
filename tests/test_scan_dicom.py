import os
import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from helpers import MARKER_MM, marker_mm, phantom, restored
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, uid
from pydicom.pixels import apply_rescale
from pydicom.uid import EnhancedCTImageStorage, MRImageStorage, RLELossless, generate_uid
from scipy.spatial.transform import Rotation

from thrombus import InputError
from thrombus.scan.dicom.headers import find_frames
from thrombus.scan.dicom.pixels import decode
from thrombus.scan.grid import Grid
from thrombus.scan.read import load_scan
from thrombus.scan.resample import resample
from thrombus.scan.worker import isolated
from thrombus.simulate.dicom import ct_slices, write_series


def save(folder, images):
    """In shuffled order, without extensions, in a subfolder."""
    (folder / "DICOM").mkdir(parents=True, exist_ok=True)
    images = list(images)
    for name, image in zip(np.random.default_rng(0).permutation(len(images)), images, strict=True):
        image.save_as(folder / "DICOM" / f"IM{name}", enforce_file_format=True)
    return folder


def assert_same(scan, volume):
    assert not scan.resampled
    assert np.abs(resample(scan, volume.grid) - volume.array).max() < 2


@given(
    order=st.permutations([0, 1, 2]),
    flips=st.tuples(*[st.sampled_from([1, -1])] * 3),
    angles=st.tuples(*[st.floats(-30, 30)] * 3),
)
def test_any_slice_orientation_gives_the_same_image(tmp_path_factory, order, flips, angles):
    volume = phantom(
        Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * (1.8, 2.2, 3), (20, 16, 10)
    )
    assert_same(
        load_scan(save(tmp_path_factory.mktemp("s"), ct_slices(restored(volume, order, flips)))), volume
    )


def test_rounded_cosines_and_positions_need_no_resampling(tmp_path):
    images = list(ct_slices(phantom(Rotation.from_euler("x", 17, degrees=True).as_matrix() * (1, 1, 1.25))))
    for image in images:
        image.ImageOrientationPatient = np.round(image.ImageOrientationPatient, 3).tolist()
        image.ImagePositionPatient = np.round(image.ImagePositionPatient, 1).tolist()
    scan = load_scan(save(tmp_path, images))
    assert not scan.resampled
    assert marker_mm(scan) == pytest.approx(MARKER_MM, abs=0.15)


@pytest.mark.parametrize("tilt_deg", [0, 25, -25])
def test_tilted_and_uneven_slices_are_resampled_from_their_true_positions(tmp_path, tilt_deg):
    axes = Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix()
    axes[:, 2] = (0, 0, 0.75)
    images = list(ct_slices(phantom(axes, (48, 48, 56))))
    scan = load_scan(save(tmp_path, images[:34] + images[34::2]))
    assert scan.resampled
    assert scan.coarsest_mm == pytest.approx(1.5 * np.cos(np.radians(tilt_deg)), abs=0.01)
    assert scan.affine[:3, :3].T @ scan.affine[:3, :3] == pytest.approx(
        np.diag(scan.grid.spacing_mm**2), abs=1e-6
    )
    assert marker_mm(scan) == pytest.approx(MARKER_MM, abs=0.15)


def test_scouts_copies_and_litter_are_passed_over_in_a_zip_too(tmp_path):
    volume = phantom()
    images = list(ct_slices(volume))
    scout = next(
        ct_slices(restored(volume, (0, 2, 1), (1, 1, 1)), SeriesInstanceUID=images[0].SeriesInstanceUID)
    )
    dose_screen = next(ct_slices(volume))
    del dose_screen.ImagePositionPatient
    folder = save(tmp_path / "study", [*images, images[3], scout, dose_screen])
    (folder / ".DS_Store").write_bytes(b"\0" * 300)
    (folder / "report.txt").write_text("no acute finding")
    assert_same(load_scan(folder), volume)
    assert_same(load_scan(shutil.make_archive(tmp_path / "study", "zip", folder)), volume)


def test_each_slice_has_its_own_rescale_and_rle_is_decoded(tmp_path):
    volume = phantom()
    images = list(ct_slices(volume))
    for image in images[::2]:
        image.set_pixel_data(image.pixel_array * 2 + 100, "MONOCHROME2", 16)
        image.RescaleSlope, image.RescaleIntercept = 0.5, -1074
        image.compress(RLELossless)
    assert_same(load_scan(save(tmp_path, images)), volume)


def test_enhanced_multi_frame(tmp_path):
    def group(**sequences):
        item = Dataset()
        for name, tags in sequences.items():
            setattr(item, name, [Dataset()])
            getattr(item, name)[0].update(tags)
        return item

    volume = phantom()
    images = list(ct_slices(volume))[::-1]
    enhanced = deepcopy(images[0])
    enhanced.SOPClassUID = EnhancedCTImageStorage
    enhanced.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    moved = {
        "PlaneOrientationSequence": ["ImageOrientationPatient"],
        "PixelMeasuresSequence": ["PixelSpacing"],
        "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
    }
    enhanced.SharedFunctionalGroupsSequence = [
        group(**{name: {tag: enhanced.pop(tag).value for tag in tags} for name, tags in moved.items()})
    ]
    enhanced.PerFrameFunctionalGroupsSequence = [
        group(PlanePositionSequence={"ImagePositionPatient": image.ImagePositionPatient}) for image in images
    ]
    del enhanced.ImagePositionPatient
    assert_same(load_scan(save(tmp_path, [enhanced])), volume)


@pytest.mark.parametrize("second_acquisition", [1, 2])
def test_phases_are_never_merged(tmp_path, second_acquisition):
    first, series = phantom(), generate_uid()
    second = first.with_array(first.array // 2)
    phases = [
        *ct_slices(first, SeriesInstanceUID=series, AcquisitionNumber=1, AcquisitionTime="101500"),
        *ct_slices(
            second, SeriesInstanceUID=series, AcquisitionNumber=second_acquisition, AcquisitionTime="101530"
        ),
    ]
    save(tmp_path, phases)
    with pytest.raises(InputError, match=r"2 volumes: 1a .*; 1b "):
        load_scan(tmp_path)
    assert_same(load_scan(tmp_path, "1b"), second)
    chosen = load_scan(tmp_path, role="aortic CTA")
    assert_same(chosen, first)
    assert "series 1a" in chosen.chosen_as


def test_several_series_need_a_choice(tmp_path):
    first, second = phantom(), phantom(shape=(48, 40, 20))
    save(tmp_path, [*ct_slices(first, SeriesNumber=2), *ct_slices(second, SeriesNumber=3)])
    with pytest.raises(InputError, match="2 volumes"):
        load_scan(tmp_path)
    with pytest.raises(InputError, match="no series 9"):
        load_scan(tmp_path, "9")
    assert_same(load_scan(tmp_path, "3"), second)


@pytest.mark.parametrize("missing", [[2], [10], [10, 11, 12], [10, 12], [23]])
def test_a_gap_is_refused(tmp_path, missing):
    write_series(tmp_path, phantom())
    for number in missing:
        (tmp_path / f"{number:04d}.dcm").unlink()
    with pytest.raises(InputError, match=rf"missing between {missing[0] - 1:04d}\.dcm"):
        load_scan(tmp_path)


@pytest.mark.parametrize("kept_bytes", [0, 100, 140, 400, 700, 2000, -1])
def test_a_truncated_last_slice_is_named(tmp_path, kept_bytes):
    path = write_series(tmp_path, phantom()) / "0024.dcm"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"0024\.dcm"):
        load_scan(tmp_path)


def test_two_patients_and_other_modalities_are_refused(tmp_path):
    both = [*ct_slices(phantom(), PatientID="a"), *ct_slices(phantom(), PatientID="b")]
    with pytest.raises(InputError, match="more than one patient"):
        load_scan(save(tmp_path / "two", both))
    with pytest.raises(InputError, match="no CT slices, only MR"):
        load_scan(save(tmp_path / "mr", ct_slices(phantom(), Modality="MR", SOPClassUID=MRImageStorage)))


@pytest.mark.parametrize(
    ("name", "series", "landmark_mm", "hu", "tolerance_hu"),
    [
        ("ge_head_tilt_uneven", None, (15.1, 23.5, 50.5), 1, 8),
        ("philips_phantom_tilt", None, (-16.9, -141.7, 754.7), 95, 5),
        ("head_cq500_ct0_jpeg_dicom", None, (2.9, -13.6, 5.0), 33, 5),
        ("hcc002_two_acquisitions", "4a", (2.9, 13.3, -240.0), 343, 25),
        ("hcc002_two_acquisitions", "4b", (2.9, 13.3, -240.0), 153, 25),
    ],
)
def test_real_series_have_their_landmarks_in_place(real_dicom, name, series, landmark_mm, hu, tolerance_hu):
    patch = Grid.covering(landmark_mm + np.array([[-1.5, -1.5, 0], [1.5, 1.5, 0]]), 0.5)
    assert resample(load_scan(real_dicom / name, series), patch).mean() == pytest.approx(hu, abs=tolerance_hu)


@given(share=st.floats(0, 0.999), number=st.sampled_from([1, 4, 8]))
def test_any_truncation_of_any_slice_is_refused(tmp_path_factory, share, number):
    folder = write_series(tmp_path_factory.mktemp("cut"), phantom(shape=(8, 8, 8)))
    path = folder / f"{number:04d}.dcm"
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        load_scan(folder)


def test_big_endian_with_signed_padding(tmp_path):
    volume = phantom()
    for image in ct_slices(volume):
        hu = image.pixel_array.astype(int) - 1024
        hu[0, :2] = -2000, -32768
        image.PixelData, image.PixelRepresentation, image.RescaleIntercept = hu.astype(">i2").tobytes(), 1, 0
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        pydicom.dcmwrite(tmp_path / f"{image.InstanceNumber}", image, enforce_file_format=True)
    volume.array[:2, 0] = -1024
    assert_same(load_scan(tmp_path), volume)


@pytest.mark.parametrize("codec", ["JPEG", "JPEGLS", "JPEG2000"])
def test_each_lossless_jpeg_is_decoded(tmp_path, codec):
    volume, syntaxes = (
        phantom(shape=(48, 40, 4)),
        {"JPEG": uid.JPEGLosslessSV1, "JPEGLS": uid.JPEGLSLossless, "JPEG2000": uid.JPEG2000Lossless},
    )
    images = list(ct_slices(volume))
    for image in images:
        if codec == "JPEGLS":
            image.compress(syntaxes[codec])
            continue
        sitk.WriteImage(
            sitk.GetImageFromArray(image.pixel_array), tmp_path / "frame.dcm", True, compressor=codec
        )
        encoded = pydicom.dcmread(tmp_path / "frame.dcm")
        image["PixelData"], image.file_meta.TransferSyntaxUID = (
            encoded["PixelData"],
            encoded.file_meta.TransferSyntaxUID,
        )
        assert image.file_meta.TransferSyntaxUID == syntaxes[codec]
    assert_same(load_scan(save(tmp_path / "series", images)), volume)


def test_pydicoms_own_ct_files_decode_to_its_values_or_are_refused_truly():
    decoded = 0
    for path in sorted((Path(pydicom.__file__).parent / "data" / "test_files").rglob("*")):
        if (
            not (path.is_file() and pydicom.misc.is_dicom(path))
            or pydicom.dcmread(path).get("Modality") != "CT"
        ):
            continue
        dataset = pydicom.dcmread(path)
        try:
            frames, others = find_frames([path])
            hu = decode(frames)[..., 0].T if frames else None
        except InputError:
            assert "PixelData" not in dataset, path
            continue
        if hu is None:
            positioned = dataset.get("ImagePositionPatient") and "LOCALIZER" not in dataset.get(
                "ImageType", []
            )
            assert others
            assert not (positioned and dataset.SOPClassUID == uid.CTImageStorage), path
        else:
            assert np.array_equal(hu, apply_rescale(dataset.pixel_array, dataset).clip(-1024).round()), path
            decoded += 1
    assert decoded > 5


def test_a_crash_in_the_decoder_costs_only_its_own_file():
    with pytest.raises(RuntimeError, match="decoder crashed"):
        isolated(os.abort)
    assert not isolated(
        eval, "__import__('thrombus.scan.dicom.pixels') and 'torch' in __import__('sys').modules"
    )


def test_oversized_input_is_refused_from_its_headers(tmp_path, monkeypatch):
    images = list(ct_slices(phantom()))
    for image in images:
        image.Rows, image.Columns, image.PixelSpacing = 20_000, 20_000, [0.1, 0.1]
    with pytest.raises(InputError, match="past the limit"):
        load_scan(save(tmp_path / "huge", images))
    monkeypatch.setattr("thrombus.scan.dicom.files.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        load_scan(shutil.make_archive(tmp_path / "huge", "zip", tmp_path / "huge"))
