"""Tables on disk: a CSV file for each, and one page."""

import re
from collections.abc import Sequence
from pathlib import Path

from thrombus.files import write_text
from thrombus.report.folder import REPORT_FILE
from thrombus.report.pages import render
from thrombus.report.tables import write_csv
from thrombus.tables.models import Tables


def save_tables(tables: Tables, trained_on: Sequence[str], output: Path) -> None:
    for title, rows in tables.items():
        write_csv(output / _file_name(title), rows)
    write_text(output / REPORT_FILE, render("tables.html", tables=tables, trained_on=trained_on))


def _file_name(title: str) -> str:
    """
    >>> _file_name("Table 2b. Where the occlusion was detected"), _file_name("The locator alone")
    ('table2b.csv', 'the_locator_alone.csv')
    """
    return re.split(r"[.,]", title)[0].lower().replace("table ", "table").replace(" ", "_") + ".csv"
