"""A DICOM folder, zip or multi-frame file as scans."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from thrombus.errors import InputError
from thrombus.scan.dicom.choice import Choice, Role, choose
from thrombus.scan.dicom.files import open_files
from thrombus.scan.dicom.geometry import lay_out, onto_grid
from thrombus.scan.dicom.headers import find_frames
from thrombus.scan.dicom.pixels import decode
from thrombus.scan.dicom.stacks import Stack, find_stacks
from thrombus.scan.grid import Scan
from thrombus.scan.limits import require_usable_grid


@contextmanager
def open_stacks(source: Path) -> Iterator[list[Stack]]:
    with open_files(source) as files:
        frames, others = find_frames(files)
        if not frames:
            found = f", only {', '.join(sorted(others))} files" if others else ""
            raise InputError(
                f"{source}: it holds no CT slices{found}. Give a CT as DICOM, NIfTI, NRRD or MetaImage."
            )
        yield find_stacks(frames)


def read_dicom(source: Path, wanted: Mapping[Role, str | None]) -> list[Scan]:
    """A scan for each role; see `choose`."""
    with open_stacks(source) as stacks:
        # A UID names one patient's series beyond doubt, whatever else lies in the folder.
        uids = {series.rstrip("abcdef") for series in wanted.values() if series}  # less a phase's letter
        named = [stack for stack in stacks if stack.series_uid and stack.series_uid in uids]
        by_uid = all(series and any(stack.is_called(series) for stack in named) for series in wanted.values())
        if len({patient for stack in (named if by_uid else stacks) for patient in stack.patients}) > 1:
            raise InputError(f"{source}: it holds scans of more than one patient. Give one patient's folder.")
        return [_scan(choice, source) for choice in choose(stacks, source, wanted).values()]


def _scan(choice: Choice, source: Path) -> Scan:
    stack = choice.stack
    layout = lay_out(stack.frames, source)
    require_usable_grid(source, layout.grid)
    hu = decode(stack.frames)
    return Scan(
        hu if layout.regular else onto_grid(hu, layout),
        layout.grid.affine,
        source=str(source),
        resampled=not layout.regular,
        slice_mm=layout.widest_step_mm,
        dicom=stack,
        chosen_as=choice.why,
    )
