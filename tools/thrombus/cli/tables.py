"""`thrombus tables`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line, out, print_table, training_progress
from thrombus.cli.process import use_threads

commands = typer.Typer()


@commands.command()
def tables(
    task: Literal["stroke", "aaa"],
    cases: Annotated[Path, typer.Option(metavar="CSV", help="The case list, with labels.")],
    output: options.Folder,
    weights: Annotated[
        list[Path] | None,
        typer.Option(metavar="RUN", help="In place of its bundle's starter weights. Repeatable."),
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="Your own stroke bundle, as a further row.")
    ] = None,
    train: Annotated[bool, typer.Option("--train", help="First train every network on the list.")] = False,
    paper: options.Paper = False,
    epochs: options.Epochs = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
) -> None:
    """Produce either paper's tables from held-out cases."""
    if (weights and train) or (not train and (paper or epochs or settings)):
        raise typer.BadParameter("--paper, --epochs and --set belong to --train, which excludes --weights.")
    recipe = options.training_settings(settings, None, cases=cases, epochs=epochs)
    use_threads(threads)
    from thrombus.cli.running import run_with_progress
    from thrombus.datasets.cases import read_cases
    from thrombus.report.folder import REPORT_FILE
    from thrombus.tables import aorta, stroke
    from thrombus.tables.models import Model, with_weights
    from thrombus.tables.saving import save_tables
    from thrombus.tables.training import train_networks

    with errors_as_one_line():
        entries, run = read_cases(cases), partial(run_with_progress, quiet=True)
        bundles: list[str | Path] = [*stroke.NETWORKS, *(model or [])]
        if train:
            networks = (
                stroke.by_name(map(Model, bundles)) if task == "stroke" else aorta.variants(paper=paper)
            )
            with training_progress() as watch:
                weights = train_networks(
                    networks, entries, recipe, options.overlays(paper=paper), output, watch
                )
        if task == "stroke":
            *models, locator = with_weights([*bundles, "locator"], weights or [])
            found = stroke.stroke_tables(models, locator, entries, output / "results", run)
        else:
            models = [Model("aaa", path) for path in weights or []] or [Model("aaa")]
            found = aorta.aorta_tables(models, entries, output / "results", run)
        found = {title: rows for title, rows in found.items() if rows}
        trained_on = sorted({each.card["trained_on"] for each in models})
        save_tables(found, trained_on, output)
    for title, rows in found.items():
        print_table(title, rows)
    out.print(f"The weights were trained on {'; '.join(trained_on)}. Report: {output / REPORT_FILE}")
