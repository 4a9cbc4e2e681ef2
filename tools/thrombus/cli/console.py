"""Messages, progress and exit codes."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from thrombus.errors import ThrombusError

EXIT_CODES = {"failed": 1, "inconclusive": 3}

# Case names and paths are users' text, so nothing in them is markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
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


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)


def finish(statuses: Sequence[str]) -> None:
    """Sum a cohort up, and exit with the code of its worst case."""
    if len(statuses) > 1:
        out.print(", ".join(f"{count} {status}" for status, count in Counter(statuses).most_common()))
    for status, code in EXIT_CODES.items():
        if status in statuses:
            sys.exit(code)
