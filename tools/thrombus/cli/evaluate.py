"""`thrombus evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from thrombus.cli.console import errors_as_one_line

commands = typer.Typer()


@commands.command()
def evaluate(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The output folder of each run.")],
    cases: Annotated[Path, typer.Option(metavar="CSV", help="The case list, with labels.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the tables and report.")
    ],
) -> None:
    """Score saved results against labels, and compare runs."""
    from thrombus.cli.scoring import score_and_print
    from thrombus.datasets.cases import read_cases

    with errors_as_one_line():
        score_and_print(runs, read_cases(cases), output)
