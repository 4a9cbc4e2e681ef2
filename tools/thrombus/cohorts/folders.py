"""A folder for each patient, with scans and labels that are told apart by their names."""

import re
from pathlib import Path

from thrombus.cohorts.archive import header_of, task_of
from thrombus.cohorts.listing import COLUMNS, SCANS_OF, Listing, Row, Task, role_of
from thrombus.errors import InputError
from thrombus.files import files_in
from thrombus.scan.dicom.read import open_stacks
from thrombus.scan.read import is_dicom_source


def list_folders(source: Path, task: Task | None) -> Listing:
    """Empty for an archive, which holds nothing but DICOM images."""
    listing = Listing("a folder for each patient")
    found = {folder: _named_parts(folder) for folder in sorted(source.glob("[!.]*")) if folder.is_dir()}
    paths = [path for parts in found.values() for named in parts.values() for path in named]
    if not any(path.is_file() and path.suffix != ".zip" for path in paths):
        return listing
    for folder, parts in found.items():
        try:
            listing.rows.append({"case": folder.name} | _row(folder, parts, task))
        except InputError as error:
            listing.notes.append(f"Left out: {error}")
    return listing


def _named_parts(folder: Path) -> dict[str | None, list[Path]]:
    parts: dict[str | None, list[Path]] = {}
    files = [file for file in files_in(folder) if not file.name.startswith(".")]
    for file in files:
        if not is_dicom_source(file) or file.suffix.lower() == ".zip":
            without_patient = re.sub(rf"^{re.escape(folder.name)}(?![a-zA-Z])", "", file.name)
            role = role_of(without_patient) or (role_of(file.parent) if file.parent != folder else None)
            parts.setdefault(role, []).append(file)
    for series in sorted({file.parent for file in files} - {folder}):
        if (role := role_of(series)) in ("ncct", "cta") and role not in parts:
            parts.setdefault(role, []).append(series)
    segs = [] if "label" in parts else [file for file in files if header_of(file).get("Modality") == "SEG"]
    if segs:
        parts["label"] = segs
    return parts


def _row(folder: Path, parts: dict[str | None, list[Path]], task: Task | None) -> Row:
    scans = {column: parts[column] for column in _scan_columns(task or "stroke") if column in parts}
    if not scans and None in parts:
        scans = {"ncct" if task == "stroke" else "cta": parts[None]}
    elif not scans:  # a DICOM study, whose series are picked when it is read
        with open_stacks(folder) as stacks:
            scans = {column: [folder] for column in _scan_columns(task or task_of(stacks))}
    columns = scans | {role: parts[role] for role in ("label", "lumen") if role in parts}
    for role, paths in columns.items():
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths)
            raise InputError(f"{folder}: {names} could each be its {role}. Add its row to the list yourself.")
    return {role: paths[0] for role, paths in columns.items()}


def _scan_columns(task: Task) -> list[str]:
    return [COLUMNS[role] for role in SCANS_OF[task]]
