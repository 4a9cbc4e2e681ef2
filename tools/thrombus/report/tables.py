"""CSV tables that open safely in a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from thrombus.errors import InputError
from thrombus.files import replacing, write_text
from thrombus.report.folder import INDEX_FILE, RESULT_FILE, TABLE_FILE, lock, read_record
from thrombus.report.pages import index_page

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SOURCE_COLUMNS = ("series", "cta_series", "slice_mm", "kernel")
COLUMNS = ("case", "status", "reason", *SOURCE_COLUMNS, "side", "site", "review_priority")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value

    try:
        with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows({key: inert(value) for key, value in row.items()} for row in rows)
    except PermissionError as error:
        raise InputError(
            f"{path}: it cannot be replaced, and may be open in Excel. Every case's own files are saved. "
            "Close it and run the command again."
        ) from error


def write_results_table(directory: Path) -> None:
    """The table and the index page, with every case in the folder, whichever run put it there."""
    with lock(directory, f"/{TABLE_FILE}"):
        found = {
            path.parent.name: read_record(path.parent) for path in sorted(directory.glob(f"*/{RESULT_FILE}"))
        }
        # Other programs write a result.json too.
        records = {folder: record for folder, record in found.items() if "review_priority" in record}
        write_text(directory / INDEX_FILE, index_page(records))
        rows = [
            {key: record.get(key) for key in COLUMNS}
            | {"warnings": " ".join(record["warnings"])}
            | record["measurements"]
            for record in records.values()
        ]
        write_csv(directory / TABLE_FILE, rows)
