"""CSV tables that open safely in a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from thrombus.errors import InputError
from thrombus.files import replacing
from thrombus.report.folder import RESULT_FILE, TABLE_FILE, read_record

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
COLUMNS = ("case", "status", "reason", "series", "slice_mm", "kernel", "side")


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
    """A row for every case in the folder, whichever run put it there."""
    records = [read_record(path.parent) for path in sorted(directory.glob(f"*/{RESULT_FILE}"))]
    rows = [
        {key: record.get(key) for key in COLUMNS}
        | {"warnings": " ".join(record["warnings"])}
        | record["measurements"]
        for record in records
        if "input_id" in record  # other programs write a result.json too
    ]
    write_csv(directory / TABLE_FILE, rows)
