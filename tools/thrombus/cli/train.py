"""`thrombus train` and `thrombus sweep`."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line, out, showing_log, training_progress
from thrombus.cli.process import use_threads

commands = typer.Typer()

Labelled = Annotated[
    Path | None, typer.Option(metavar="CSV", help="Labelled cases. Without them, simulated ones.")
]
Seed = Annotated[int | None, typer.Option(min=0)]


@commands.command()
def train(
    bundle: options.Bundle,
    output: options.Folder,
    cases: Labelled = None,
    epochs: options.Epochs = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from these.")] = None,
    scratch: Annotated[bool, typer.Option("--scratch", help="Start from nothing.")] = False,
    paper: options.Paper = False,
    fold: Annotated[int | None, typer.Option(min=0, metavar="K", help="Leave this fold out.")] = None,
    all_folds: Annotated[
        bool, typer.Option("--all-folds", help="Cross-validate, and pool the scores.")
    ] = False,
    simulated: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="Of the batches.")
    ] = None,
    backgrounds: options.Backgrounds = None,
    seed: Seed = None,
    device: options.Device = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
) -> None:
    """Fine-tune a bundle from its starter weights. The same command carries on after a stop."""
    if scratch and weights:
        raise typer.BadParameter("Give either --scratch or --weights.")
    if all_folds and fold is not None:
        raise typer.BadParameter("Give either --all-folds or --fold.")
    if not cases and (all_folds or fold is not None):
        raise typer.BadParameter("Folds need --cases.")
    given = options.training_settings(
        settings,
        device,
        cases=cases,
        epochs=epochs,
        start_from=weights,
        fold=fold,
        seed=seed,
        simulated_share=simulated,
        dataset_dir=backgrounds,
    ) | ({"start_from": None} if scratch else {})
    overlays = options.overlays(paper=paper, multi_gpu_train="WORLD_SIZE" in os.environ)
    with errors_as_one_line():
        options.require_bundle(bundle)
        use_threads(threads)
        from thrombus.training.ranks import rank
        from thrombus.training.run import train_into

        with training_progress() as watch:
            train_into(output, bundle, given, overlays, all_folds=all_folds, watch=watch)
        if rank() == 0:
            if all_folds and cases:
                _score_folds(bundle, cases, output)
            out.print(f"Use it with --weights {output if all_folds else output / 'model.pt'}")


def _score_folds(bundle: str, cases: Path, folder: Path) -> None:
    from thrombus.cli.running import run_with_progress
    from thrombus.cli.scoring import score_and_print
    from thrombus.datasets.cases import read_cases
    from thrombus.evaluation.held_out import held_out
    from thrombus.pipeline.bundle import load_runner

    shares = held_out(folder, [entry for entry in read_cases(cases) if entry.split != "test"])
    for weights, entries in shares.items():
        run_with_progress(load_runner(bundle, weights), entries, folder / "results")
    scored = [entry for share in shares.values() for entry in share]
    score_and_print([folder / "results"], scored, folder / "scores")


@commands.command()
def sweep(
    bundle: options.Bundle,
    output: options.Folder,
    minutes: Annotated[float, typer.Option(min=0, help="In all, with earlier runs in this folder.")],
    cases: Labelled = None,
    trials: Annotated[int, typer.Option(min=1, help="At most.")] = 100,
    epochs: options.Epochs = None,
    paper: options.Paper = False,
    seed: Seed = None,
    device: options.Device = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
) -> None:
    """Search for a stroke network's learning rate and class weight, as the paper did."""
    given = options.training_settings(settings, device, cases=cases, epochs=epochs, seed=seed)
    with errors_as_one_line(), showing_log(logging.INFO):
        options.require_bundle(bundle)
        use_threads(threads)
        from thrombus.training.sweep import sweep

        best = sweep(bundle, given, options.overlays(paper=paper), output, minutes=minutes, trials=trials)
    found = " ".join(f"--set {key}={value:.3g}" for key, value in best.params.items())
    out.print(
        f"Best validation score {best.value:.3f}, with {found}. Use it with --weights {output / 'model.pt'}"
    )
