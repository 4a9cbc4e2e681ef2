"""The layout of an output folder."""

import json
import re
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from thrombus.files import digest

RESULT_FILE, MASK_FILE, SCAN_FILE = "result.json", "thrombus.nii.gz", "scan.nii.gz"
REPORT_FILE, THUMBNAIL_FILE = "report.html", "thumbnail.svg"
SEG_FILE, SR_FILE = "thrombus.dcm", "measurements.dcm"
TABLE_FILE, INDEX_FILE = "results.csv", "index.html"
ANSWERS = ("thrombus", "none_found")  # the statuses that come with a mask

# Whatever Windows, macOS or Linux forbids in a name or reads as a path, and the escape sign itself.
_UNSAFE = re.compile(r'[<>:"/\\|?*%\x00-\x1f]|^\.|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.I)


def folder_name(case: str) -> str:
    """A name that stays inside the output folder, and differs for different cases.

    >>> folder_name("../x"), folder_name("Müller 007")
    ('%2E.%2Fx', 'Müller 007')
    """
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", case)


def case_folder(directory: Path, case: str, input_id: str | None = None) -> Path:
    """Given an `input_id`, a folder with another input's result is passed over for `case-2` and so on."""
    folder, numbers = directory / folder_name(case), count(2)
    while input_id and read_record(folder).get("input_id", input_id) != input_id:
        folder = directory / f"{folder_name(case)}-{next(numbers)}"
    return folder


def lock(directory: Path, name: str) -> FileLock:
    """Keeps runs that share an output folder out of each other's way. A killed run's lock is freed."""
    (directory / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(directory / ".locks" / f"{digest(name.casefold())}.lock")


def read_record(folder: Path) -> dict[str, Any]:
    """A case's result.json, or nothing if it has none."""
    path = folder / RESULT_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}
