"""`thrombus export` and `thrombus label`."""

from pathlib import Path
from typing import Annotated

import typer

from thrombus.cli import options
from thrombus.cli.console import err, errors_as_one_line, out, progress_bar
from thrombus.errors import ThrombusError

commands = typer.Typer()
label = typer.Typer(help="Annotate and fine-tune in MONAI Label.", no_args_is_help=True)
commands.add_typer(label, name="label")

ZOO_LIMIT_BYTES = 25_000_000


@commands.command()
def export(
    bundle: options.Bundle,
    output: options.Folder,
    weights: options.Weights = None,
    deploy: Annotated[bool, typer.Option("--deploy", help="As a MONAI Deploy application.")] = False,
) -> None:
    """Write a bundle as a folder and a zip that run without this project."""
    with errors_as_one_line():
        options.require_bundle(bundle)
        from thrombus.export.bundle import export_bundle

        folder = export_bundle(bundle, output, weights, deploy=deploy)
    out.print(f"Wrote {folder} and {folder}.zip")
    if any(path.stat().st_size > ZOO_LIMIT_BYTES for path in folder.glob("models/*")):
        out.print(
            "  For the MONAI model zoo, host models/model.pt elsewhere and name it in a large_files.yml."
        )


@label.command()
def prepare(cases: Annotated[Path, typer.Argument(metavar="CSV")], output: options.Folder) -> None:
    """Add the cases of a list to a study folder."""
    from thrombus.datasets.cases import read_cases
    from thrombus.hosts.label.studies import add_case

    failures = 0
    with errors_as_one_line(), progress_bar() as bar:
        entries = read_cases(cases)
        for entry in bar.track(entries, description="Preparing"):
            try:
                add_case(entry, output.resolve())
            except ThrombusError as error:
                err.print(f"{entry.name}: {error.status}: {error}")
                failures += 1
    out.print(f"{len(entries) - failures} of {len(entries)} cases are in {output}")
    raise typer.Exit(bool(failures))


@label.command()
def serve(
    studies: Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False)],
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A web viewer that may connect.")
    ] = None,
) -> None:
    """Start MONAI Label on 127.0.0.1, with every model that fits the study folder."""
    from thrombus.hosts.label.server import serve

    with errors_as_one_line():
        serve(studies.resolve(), port, origin or [])
