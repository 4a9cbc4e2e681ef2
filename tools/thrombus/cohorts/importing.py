"""From a cohort in any known layout to its case list."""

import os
from pathlib import Path

from thrombus.cohorts.archive import list_archive
from thrombus.cohorts.folders import list_folders
from thrombus.cohorts.listing import Listing, Row, Task
from thrombus.cohorts.nnunet import list_nnunet
from thrombus.cohorts.public import list_aaa_set, list_isles
from thrombus.cohorts.sacs import split_sac
from thrombus.errors import InputError
from thrombus.files import replacing
from thrombus.report.folder import folder_name
from thrombus.report.tables import write_csv
from thrombus.scan.labels import load_label
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan


def import_cohort(
    source: Path, path: Path, task: Task | None = None, label_value: str | None = None
) -> Listing:
    key, labels = path.with_name(f"{path.stem}_key.csv"), path.with_name(f"{path.stem}_labels")
    for taken in filter(Path.exists, (path, key, labels)):
        raise InputError(f"{taken}: it is already there, and is kept. Choose another name.")
    listing = _find(source, task, label_value)
    for row in listing.rows:
        if label_value:
            row["label_value"] = label_value
    aneurysms = [row for row in listing.rows if row.get("label") and "ncct" not in row]
    sacs = sum(_separate(row, labels, listing) for row in aneurysms)
    if sacs:
        listing.notes.append(
            f"{sacs} labels include the lumen. Thrombus and lumen are split by HU, and saved in {labels}."
        )
    if listing.key:
        write_csv(key, listing.key)
        listing.notes.append(
            f"{key} names the patients. Keep it, and the list's paths, as private as the scans."
        )
    filled = [{column: value for column, value in row.items() if value is not None} for row in listing.rows]
    write_csv(path, [{column: _cell(value, path.parent) for column, value in row.items()} for row in filled])
    return listing


def _find(source: Path, task: Task | None, label_value: str | None) -> Listing:
    if not source.is_dir():
        raise InputError(f"{source}: there is no such folder. Check the path.")
    finders = (
        lambda: list_nnunet(source, task, label_value),
        lambda: list_isles(source),
        lambda: list_aaa_set(source),
        lambda: list_folders(source, task),
        lambda: list_archive(source, task),
    )
    for find in finders:
        if (listing := find()).rows:
            return listing
        if listing.notes:
            raise InputError(f"{source}: no case could be listed. {listing.notes[0]}")
    raise InputError(f"{source}: no CT scans were found in a known layout. See docs/training.md.")


def _separate(row: Row, folder: Path, listing: Listing) -> bool:
    try:
        scan = load_scan(row["cta"], role="aortic CTA")
        parts = split_sac(load_label(row["label"], scan.grid, row.get("label_value")), scan)
    except InputError as error:
        listing.notes.append(f"{row['case']} will fail: {error}")
        return False
    for column, mask in zip(("label", "lumen"), parts or (), strict=False):
        row[column], row["label_value"] = folder / f"{folder_name(row['case'])}_{column}.nii.gz", None
        with replacing(row[column]) as draft:
            write_nifti(draft, mask.with_array(mask.array.astype("uint8")))
    return bool(parts)


def _cell(value: object, folder: Path) -> object:
    if not isinstance(value, Path):
        return value
    value, folder = value.resolve(), folder.resolve()
    return Path(os.path.relpath(value, folder) if value.drive == folder.drive else value).as_posix()
