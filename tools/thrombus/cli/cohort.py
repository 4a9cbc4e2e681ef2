"""`thrombus series`, `thrombus import` and `thrombus check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from thrombus.cli import options
from thrombus.cli.console import err, errors_as_one_line, out, print_table, progress_bar
from thrombus.cli.process import use_threads

commands = typer.Typer()


@commands.command()
def series(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A DICOM folder or zip.")]) -> None:
    """List the CT volumes in a study, and which of them each task would take."""
    from thrombus.cohorts.study import describe_study

    with errors_as_one_line():
        rows, choices = describe_study(folder)
    print_table(str(folder), rows)
    for task, choice in choices.items():
        out.print(f"thrombus {task}: {choice}")


@commands.command("import")
def import_cases(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A dataset, patients' folders or an archive.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="CSV", help="The case list to write.")],
    task: Annotated[
        Literal["stroke", "aaa"] | None, typer.Option(help="Judged from the scans by default.")
    ] = None,
    label_value: options.LabelValue = None,
) -> None:
    """Make a case list from a cohort as it lies. No scan is copied or renamed."""
    from thrombus.cohorts.importing import import_cohort

    with errors_as_one_line(), err.status("Importing"):
        listing = import_cohort(source, output, task, label_value)
    strokes = sum("ncct" in row for row in listing.rows)
    labelled = sum(bool(row.get("label")) for row in listing.rows)
    counts = f"{strokes} stroke and {len(listing.rows) - strokes} aneurysm cases, {labelled} of them labelled"
    out.print("\n  ".join([f"Read as {listing.layout}: {counts}, listed in {output}", *listing.notes]))


@commands.command()
def check(
    cases: Annotated[Path, typer.Argument(metavar="CSV", help="The case list.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="HTML", help="The contact sheet. Beside the list by default."),
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Find every problem in a labelled cohort before training, and draw each case."""
    use_threads(threads)
    from thrombus.cohorts.check import check_cases
    from thrombus.datasets.cases import read_cases
    from thrombus.files import write_text
    from thrombus.report.pages import render

    sheet = output or cases.with_name(f"{cases.stem}_check.html")
    with errors_as_one_line(), progress_bar() as bar:
        entries = read_cases(cases)
        checked = list(bar.track(check_cases(entries), total=len(entries), description="Checking"))
        write_text(sheet, render("check.html", cases=sorted(checked, key=lambda case: not case.problems)))
    for case in checked:
        for line in (*case.problems, *(f"note: {note}" for note in case.notes)):
            out.print(f"{case.name}: {line}")
    faulty = sum(bool(case.problems) for case in checked)
    out.print(f"{faulty} of {len(checked)} cases have problems. Contact sheet: {sheet}")
    raise typer.Exit(bool(faulty))
