"""A hospital's export, however it is filed: a case for each visit, under a neutral name."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import pydicom

from thrombus.cohorts.listing import COLUMNS, SCANS_OF, Listing, Row, Task
from thrombus.errors import InputError, NoCtaError
from thrombus.files import digest, files_in
from thrombus.scan.dicom.choice import choose, unfitness, visits_of
from thrombus.scan.dicom.headers import find_frames
from thrombus.scan.dicom.read import open_stacks
from thrombus.scan.dicom.stacks import Stack, find_stacks
from thrombus.scan.read import reading


def header_of(file: Path) -> pydicom.Dataset:
    """Just enough to file it by; empty if it is not DICOM."""
    with suppress(Exception):  # the reader names a damaged file later, with its patient's others
        return pydicom.dcmread(
            file, stop_before_pixels=True, specific_tags=["PatientID", "PatientName", "Modality"]
        )
    return pydicom.Dataset()


def task_of(stacks: Sequence[Stack]) -> Task:
    return "stroke" if any(not unfitness(stack, "NCCT") for stack in stacks) else "aaa"


def list_archive(source: Path, task: Task | None) -> Listing:
    listing, numbers = Listing("a DICOM archive"), dict[str, int]()
    visits_so_far: dict[str, int] = defaultdict(int)

    def add(patient: str, row: Row, first: Stack | None) -> None:
        neutral = f"patient{numbers.setdefault(patient, len(numbers) + 1):04d}"
        visits_so_far[neutral] += 1
        case = f"{neutral}_{visits_so_far[neutral]}"
        listing.rows.append({"case": case, "patient": neutral} | row)
        tags = {key: first and first.tag(key) for key in ("PatientName", "StudyDate", "AccessionNumber")}
        listing.key.append({"case": case, "PatientID": patient} | tags)

    for patient, place, opening in _patients(source):
        try:
            with reading(place), opening as stacks:
                for visit in visits_of(stacks):
                    row = _row(visit, place, task or task_of(visit), listing)
                    add(min(visit[0].patients) or str(place), row, visit[0])
        except InputError as error:  # listed all the same, so that it fails in the open and is not forgotten
            add(patient, {"cta": place} | ({} if task == "aaa" else {"ncct": place}), None)
            listing.notes.append(f"{listing.rows[-1]['case']} will fail: {error}")
    return listing


def _patients(source: Path) -> Iterator[tuple[str, Path, AbstractContextManager[list[Stack]]]]:
    """Headers are held for one patient at a time. The order gives no name away."""
    by_patient, litter, zips = defaultdict[str, list[Path]](list), defaultdict[Path, list[Path]](list), []
    for file in files_in(source):
        if file.suffix.lower() == ".zip":
            zips.append(file)
        elif not file.name.startswith("."):
            header = header_of(file)
            patient = str(header.get("PatientID") or header.get("PatientName") or file.parent.parent)
            (by_patient[patient] if header.get("Modality") == "CT" else litter[file.parent]).append(file)
    for patient, files in sorted(by_patient.items(), key=lambda item: digest(item[0])):
        beside = [file for folder in {file.parent for file in files} for file in litter[folder]]
        yield patient, _folder_of(files), _stacks_in([*files, *beside])
    for file in sorted(zips, key=digest):
        yield file.name, file, open_stacks(file)


@contextmanager
def _stacks_in(files: list[Path]) -> Iterator[list[Stack]]:
    yield find_stacks(find_frames(files)[0])


def _row(visit: list[Stack], place: Path, task: Task, listing: Listing) -> Row:
    def home(stacks: Sequence[Stack]) -> Path:
        files = [Path(str(frame.file)) for stack in stacks for frame in stack.frames]
        return place if place.is_file() else _folder_of(files)

    roles = SCANS_OF[task]
    try:
        try:
            chosen = choose(visit, home(visit), dict.fromkeys(roles))
        except NoCtaError:
            chosen = choose(visit, home(visit), {"NCCT": None})
    except InputError as error:
        listing.notes.append(f"This visit will fail until its series are named in the list: {error}")
        return {COLUMNS[role]: home(visit) for role in roles}
    row: Row = {}
    for role, choice in chosen.items():
        row[COLUMNS[role]] = home([choice.stack])
        row[f"{COLUMNS[role]}_series"] = choice.stack.series_uid + choice.stack.phase
    return row


def _folder_of(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath({file.parent for file in files}))
