"""Replacing a case's files, so that no crash leaves a wrong result and nothing of the user's is lost."""

import json
import logging
import shutil
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thrombus.errors import InputError, one_line
from thrombus.files import DRAFT_PREFIX, content_digest, replacing, write_text
from thrombus.report.folder import MASK_FILE, REPORT_FILE, RESULT_FILE, SCAN_FILE, THUMBNAIL_FILE, read_record
from thrombus.report.pages import case_page
from thrombus.scan.nifti import write_nifti

if TYPE_CHECKING:
    from thrombus.report.result import Result

log = logging.getLogger(__name__)

type Writers = dict[str, Callable[[Path], Any]]  # by file name

INTERRUPTED = "The run stopped while this case was being saved. Run it again."


def save_case(result: "Result", folder: Path) -> None:
    record = result.record | ({"case": folder.name} if result.input_id else {})
    writers = _volumes(result) | _dicom(result, record) | _pages(result, record)
    before = read_record(folder)
    earlier = [path for path in folder.glob("*") if path.name in before.get("files", [])]
    for name in writers:
        if folder / name not in earlier and (folder / name).exists():
            raise InputError(
                f"{folder / name}: no earlier run wrote this file, so it is kept. Save elsewhere."
            )
    _set_edits_aside(earlier, before.get("mask_digests", {}))
    # Until every file is whole the record says so, and a crash cannot pair it with the wrong mask.
    unfinished = type(result)(
        status="failed", reason=INTERRUPTED, case=record["case"], input_id=result.input_id
    )
    _write_record(folder, unfinished.record | {"files": sorted({*before.get("files", []), *writers})})
    for path in earlier:
        path.unlink(missing_ok=True)
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):  # of a run that was killed
        shutil.rmtree(draft)
    for name, write in writers.items():
        with replacing(folder / name) as draft:
            write(draft)
    masks = [name for name in writers if name.endswith(".nii.gz") and name != SCAN_FILE]
    digests = {name: content_digest(folder / name) for name in masks}
    _write_record(folder, record | {"files": list(writers), "mask_digests": digests})


def _set_edits_aside(paths: list[Path], digests: dict[str, str]) -> None:
    """A mask that was corrected in place is the user's work."""
    for path in paths:
        if path.name in digests and content_digest(path) != digests[path.name]:
            names = (path.with_name(f"edited-{number}-{path.name}") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            log.warning("%s had been edited, and is kept as %s", path, kept.name)


def _volumes(result: "Result") -> Writers:
    scan = result.scan
    if not (scan and result.thrombus):
        return {}
    volumes = {MASK_FILE: result.thrombus} | ({SCAN_FILE: scan} if scan.resampled else {})
    volumes |= {f"{name}.nii.gz": volume for name, volume in result.volumes.items()}
    return {
        name: partial(write_nifti, volume=volume, qform=scan.qform if volume.affine is scan.affine else None)
        for name, volume in volumes.items()
    }


def _dicom(result: "Result", record: dict[str, Any]) -> Writers:
    if not (result.scan and result.scan.dicom and _has_highdicom()):
        return {}
    try:
        from thrombus.report.dicom.objects import dicom_objects

        return {name: dataset.save_as for name, dataset in dicom_objects(result).items()}
    except Exception as error:  # a source can break the standard in any way, and the mask is still good
        log.debug("No DICOM output", exc_info=True)
        record["warnings"].append(f"No DICOM SEG or SR could be made from this series ({one_line(error)}).")
        return {}


@cache
def _has_highdicom() -> bool:
    if not (found := find_spec("highdicom")):
        log.warning("No DICOM SEG or SR is written. For them: pip install 'thrombus-bundles[dicom]'")
    return bool(found)


def _pages(result: "Result", record: dict[str, Any]) -> Writers:
    texts = zip((REPORT_FILE, THUMBNAIL_FILE), case_page(record, result.display), strict=True)
    return {name: partial(Path.write_text, data=text, encoding="utf-8") for name, text in texts if text}


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    write_text(folder / RESULT_FILE, json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False))
