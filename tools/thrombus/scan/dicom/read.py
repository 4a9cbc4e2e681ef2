"""A DICOM folder or zip as one scan."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from thrombus.errors import InputError
from thrombus.scan.dicom.geometry import lay_out, onto_grid
from thrombus.scan.dicom.headers import find_frames
from thrombus.scan.dicom.pixels import decode
from thrombus.scan.dicom.stacks import choose_stack, find_stacks
from thrombus.scan.grid import Scan
from thrombus.scan.limits import MAX_UNPACKED_BYTES, require_usable_grid


def read_dicom(source: Path, series: str | None, *, first_phase: bool) -> Scan:
    if source.is_dir():
        return _read_folder(source, source, series, first_phase)
    with ZipFile(source) as archive, TemporaryDirectory() as folder:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{source}: it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Zip one series."
            )
        archive.extractall(folder)
        return _read_folder(Path(folder), source, series, first_phase)


def _read_folder(folder: Path, source: Path, series: str | None, first_phase: bool) -> Scan:
    stacks = find_stacks(find_frames(folder, source))
    stack = choose_stack(stacks, source, series, first_phase=first_phase)
    layout = lay_out(stack.frames, source)
    require_usable_grid(source, layout.grid)
    hu = decode(stack.frames)
    header = stack.frames[0].dataset
    chosen_for_user = len(stacks) > 1 and series not in (
        stack.number + stack.phase,
        stack.series_uid + stack.phase,
    )
    return Scan(
        hu if layout.regular else onto_grid(hu, layout),
        layout.grid.affine,
        source=str(source),
        resampled=not layout.regular,
        slice_mm=layout.widest_step_mm,
        patient_id=str(header.get("PatientID", "")) or None,
        series=stack.number + stack.phase,
        kernel=str(header.get("ConvolutionKernel", "")) or None,
        warnings=(f"The series has several phases; the first, {stack}, was used.",)
        if chosen_for_user
        else (),
    )
