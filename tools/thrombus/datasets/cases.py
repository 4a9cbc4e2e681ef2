"""`cases.csv`, as programs write it and as spreadsheets save it."""

import csv
import hashlib
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thrombus.errors import InputError
from thrombus.scan.read import is_dicom_source, scan_name

FILE_COLUMNS = {"ncct", "cta", "label"}
POINT_COLUMNS = ("point_x", "point_y", "point_z")


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseEntry:
    name: str
    ncct: Path | None = None
    cta: Path | None = None
    point_mm: Sequence[float] | None = None
    ncct_series: str | None = None
    cta_series: str | None = None
    label: Path | None = None
    label_value: str | None = None  # which class or segment is thrombus, if the label has several
    drawn: Path | None = None  # a mask to measure, in place of the network's
    lumen: Path | None = None  # likewise
    patient: str | None = None
    site: str | None = None
    split: str | None = None
    fold: int | None = None
    input_id: str | None = None  # see Result.input_id

    @property
    def patient_key(self) -> str:
        return (self.patient or self.name).casefold()

    def without_paths(self, message: str) -> str:
        """Where a list gives a patient's DICOM folder a neutral name, results keep to that name."""
        for path in filter(None, () if self.input_id else (self.ncct, self.cta)):
            if is_dicom_source(path) and path.exists() and self.name.casefold() not in str(path).casefold():
                message = message.replace(str(path), f"(the folder of {self.name})")
        return message


def single_case(
    *,
    ncct: str | Path | None = None,
    cta: str | Path | None = None,
    point: Sequence[float] | None = None,
    ncct_series: str | int | None = None,
    cta_series: str | int | None = None,
) -> CaseEntry:
    """A case named after its scan."""
    ncct_path, cta_path = (None if path is None else Path(str(path)) for path in (ncct, cta))
    scan, series = (ncct_path, ncct_series) if ncct_path else (cta_path, cta_series)
    if scan is None:
        raise InputError("No scan was given. Give a scan, or a case list.")
    return CaseEntry(
        name=scan_name(scan) or "case",
        ncct=ncct_path,
        cta=cta_path,
        point_mm=point,
        ncct_series=None if ncct_series is None else str(ncct_series),
        cta_series=None if cta_series is None else str(cta_series),
        # A digest, because paths often hold a patient's name.
        input_id=hashlib.sha256(bytes(scan.resolve()) + str(series).encode()).hexdigest()[:16],
    )


def requested_cases(cases: str | Path | None, shard: str | None = None, **one_case: Any) -> list[CaseEntry]:
    """A list's cases, or its share for job `I/N`; or else the single one that `one_case` describes."""
    if not cases:
        return [single_case(**one_case)] if any(value is not None for value in one_case.values()) else []
    job = re.fullmatch(r"(\d+)/([1-9]\d*)", str(shard or "0/1"))
    if not job or int(job[1]) > int(job[2]):
        raise InputError(f"shard {shard}: it is not I/N. Give, say, 2/8 for the second of eight jobs.")
    return read_cases(str(cases))[int(job[1]) % int(job[2]) :: int(job[2])]  # so jobs may count from 0 or 1


def read_cases(path: str | Path) -> list[CaseEntry]:
    path = Path(path)
    entries: dict[str, CaseEntry] = {}
    for line, row in _rows(path):
        where = f"{path}, line {line}"
        if not (name := row.get("case")):
            raise InputError(f"{where}: the case has no name. Fill it in, or delete the row.")
        if not FILE_COLUMNS & row.keys():
            raise InputError(f"{where}: {name} has no scan. Give its path, or delete the row.")
        if name.casefold() in entries:  # Windows and macOS would give both one folder
            raise InputError(f"{where}: the case {name} is listed twice. Give each case its own name.")
        ncct, cta, label, lumen = (
            path.parent / row[column].replace("\\", "/") if column in row else None
            for column in ("ncct", "cta", "label", "lumen")
        )
        entries[name.casefold()] = CaseEntry(
            name=name,
            ncct=ncct,
            cta=cta,
            label=label,
            lumen=lumen,
            point_mm=_point(row, where),
            ncct_series=row.get("ncct_series"),
            cta_series=row.get("cta_series"),
            label_value=row.get("label_value"),
            fold=_fold(row, where),
            patient=row.get("patient"),
            site=row.get("site"),
            split=row.get("split", "").lower() or None,
        )
    if not entries:
        raise InputError(f"{path}: it lists no cases. Add a row for each.")
    return list(entries.values())


def require_labels(entries: Sequence[CaseEntry]) -> None:
    for entry in entries:
        if entry.label is None:
            raise InputError(f"{entry.name}: the case has no label. Fill in the label column.")


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The filled cells of each row under the header, which may follow a title, with its line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: it cannot be opened ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            header = ["_".join(cell.lower().split()) for cell in cells]
            if "case" in header and FILE_COLUMNS & set(header):
                if repeated := {column for column in header if column and header.count(column) > 1}:
                    raise InputError(f"{path}: the column {min(repeated)} appears twice. Keep one.")
                rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
                return [(line, _named(header, row, f"{path}, line {line}")) for line, row in rows if any(row)]
    raise InputError(f"{path}: no row names the columns. Start with a header such as case,ncct,cta.")


def _named(header: list[str], cells: list[str], where: str) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise InputError(f"{where}: it has more cells than the header. Put quotes round values with commas.")
    # The apostrophe is how tables, ours too, keep a spreadsheet from running a cell.
    return {
        column: re.sub(r"^'(?=[=+@-])", "", cell) for column, cell in zip(header, cells, strict=False) if cell
    }


def _fold(row: dict[str, str], where: str) -> int | None:
    if "fold" not in row:
        return None
    if not (number := re.fullmatch(r"(\d+)([.,]0*)?", row["fold"])):
        raise InputError(f"{where}: the fold is {row['fold']}. Give a whole number, such as 0.")
    return int(number[1])


def _point(row: dict[str, str], where: str) -> tuple[float, ...] | None:
    cells = [row.get(column, "") for column in POINT_COLUMNS]
    if not any(cells):
        return None
    try:
        point = tuple(float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for cell in cells)
    except ValueError:
        point = (math.nan,)
    if not all(map(math.isfinite, point)):
        raise InputError(
            f"{where}: the point {cells} is not three numbers. Give x, y and z in RAS millimetres."
        )
    return point
