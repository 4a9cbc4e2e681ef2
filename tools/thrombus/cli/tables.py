"""`thrombus tables`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line, out, print_table
from thrombus.cli.train import training_progress
from thrombus.errors import InputError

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
    from thrombus.cli.running import run_with_progress
    from thrombus.datasets.cases import read_cases
    from thrombus.tables import aorta, stroke
    from thrombus.tables.models import Model

    def run(*arguments: Any) -> None:
        run_with_progress(*arguments, quiet=True)

    options.use_threads(threads)
    with errors_as_one_line():
        entries, results = read_cases(cases), output / "results"
        folds, overlays = not any(entry.split == "test" for entry in entries), ["paper"] * paper
        if task == "stroke":
            bundles: list[str | Path] = [*stroke.NETWORKS, *(model or [])]
            if train:
                weights = [_train(bundle, recipe, overlays, output, folds=folds) for bundle in bundles]
            *models, locator = _with_weights([*bundles, "locator"], weights or [])
            named = {Path(each.bundle).resolve().name: each for each in models}
            found = stroke.stroke_tables(named, locator, entries, results, run)
        else:
            if train:
                changes = aorta.variants("mask_rcnn" if paper else "unet")
                weights = [
                    _train("aaa", recipe | change, overlays, output, folds=folds) for change in changes
                ]
            models = [Model("aaa", path) for path in weights or [None]]  # type: ignore[list-item]
            found = aorta.aorta_tables(models, entries, results, run)
        _save(
            {title: rows for title, rows in found.items() if rows},
            {m.card["trained_on"] for m in models},
            output,
        )


def _train(
    bundle: str | Path, recipe: dict[str, Any], overlays: list[str], output: Path, *, folds: bool
) -> Path:
    """From nothing for an aneurysm, since only one of its networks has starter weights."""
    from thrombus.training import run

    name = "_".join(str(recipe[key]) for key in ("backbone", "sequence_length") if key in recipe)
    folder = output / "models" / (name or Path(bundle).resolve().name)
    settings = {"cache_dir": output / "cache"} | ({"start_from": None} if bundle == "aaa" else {}) | recipe
    with training_progress() as watch:
        if folds:
            run.train_folds(bundle, settings, overlays, folder, watch)
        else:
            run.train(run.configure(bundle, {"output_dir": folder, **settings}, overlays), watch)
    return folder


def _with_weights(bundles: Sequence[str | Path], weights: Sequence[Path]) -> list[Any]:
    from thrombus.pipeline.bundle import bundle_of, parse_config
    from thrombus.tables.models import Model

    names, given = [parse_config(b, "inference")["network_def#card#name"] for b in bundles], {}
    for path in weights:
        if (name := bundle_of(path)) not in names or name in given:
            raise InputError(
                f"{path}: it is for {name}. Give one run a bundle, and your own bundle with --model."
            )
        given[name] = path
    return [Model(bundle, given.get(name)) for bundle, name in zip(bundles, names, strict=True)]


def _save(found: dict[str, Any], trained_on: set[str], output: Path) -> None:
    from thrombus.files import write_text
    from thrombus.report.pages import render
    from thrombus.report.tables import write_csv

    for title, rows in found.items():
        name = re.split(r"[.,]", title)[0].lower().replace("table ", "table").replace(" ", "_")
        write_csv(output / f"{name}.csv", rows)
        print_table(title, rows)
    write_text(output / "report.html", render("tables.html", tables=found, trained_on=sorted(trained_on)))
    out.print(
        f"The weights were trained on {'; '.join(sorted(trained_on))}. Report: {output / 'report.html'}"
    )
