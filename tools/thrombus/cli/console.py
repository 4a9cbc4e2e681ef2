"""Messages, progress and exit codes."""

import io
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from thrombus.errors import ThrombusError

EXIT_CODES = {"failed": 1, "inconclusive": 3}

if isinstance(sys.stdout, io.TextIOWrapper):  # a redirected stream on Windows cannot spell every name
    sys.stdout.reconfigure(errors="backslashreplace")

# Case names and paths are users' text, so nothing in them is markup.
out = Console(
    width=None if sys.stdout.isatty() else 160, markup=False, highlight=False, emoji=False, soft_wrap=True
)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except ThrombusError as error:
        err.print(f"{error.status}: {error}")
        sys.exit(EXIT_CODES[error.status])
    except OSError as error:
        err.print(
            f"failed: {error.filename}: {error.strerror}. Choose a folder that can be written and has room."
        )
        sys.exit(EXIT_CODES["failed"])


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(record.getMessage())


@contextmanager
def showing_log(level: int) -> Iterator[None]:
    """Prints the project's log above any progress bar. Ignite's would repeat each error with a traceback."""
    ours, handler = logging.getLogger(__name__.partition(".")[0]), _Printer()
    logging.getLogger("ignite.engine.engine.SupervisedTrainer").disabled = True
    ours.addHandler(handler)
    ours.setLevel(level)
    try:
        yield
    finally:
        ours.removeHandler(handler)


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)


@contextmanager
def training_progress() -> Iterator[Callable[[Any], None]]:
    with showing_log(logging.INFO), progress_bar() as bar:
        task = bar.add_task("Training", total=None)
        yield lambda engine: bar.update(
            task, completed=engine.state.iteration, total=engine.state.max_epochs * engine.state.epoch_length
        )


def print_table(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(title=title, title_justify="left", box=SIMPLE_HEAD)
    for column in rows[0]:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row.values()))
    out.print(table, soft_wrap=False)


def finish(statuses: Sequence[str]) -> None:
    """Sum a cohort up, and exit with the code of its worst case."""
    if len(statuses) > 1:
        out.print(", ".join(f"{count} {status}" for status, count in Counter(statuses).most_common()))
    for status, code in EXIT_CODES.items():
        if status in statuses:
            sys.exit(code)
