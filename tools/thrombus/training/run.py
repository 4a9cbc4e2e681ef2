"""Running a bundle's train.json."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Events
from monai.bundle import ConfigParser

from thrombus.datasets.cases import read_cases
from thrombus.datasets.splits import FOLDS, folds_of
from thrombus.errors import InputError
from thrombus.pipeline.bundle import apply_settings, build, parse_config, settings_of


def configure(bundle: str | Path, settings: Mapping[str, Any], overlays: Sequence[str] = ()) -> ConfigParser:
    """The training config with `settings` in it, sized to fit the weights that it starts from."""
    parser = parse_config(bundle, "train", *overlays)
    if start_from := settings.get("start_from"):
        parser.update(settings_of(start_from, parser))
    apply_settings(parser, settings)
    starter = parse_config(bundle, "train")
    reshaped = any(parser[key] != starter[key] for key in starter["network_def#card#settings"])
    if reshaped and "start_from" not in settings:
        parser["start_from"] = None  # the starter weights cannot fit
    return parser


def train(parser: ConfigParser, watch: Callable[[Any], None] | None = None) -> float:
    """Train to the end, and return the best validation score. `watch` sees the trainer after each step."""
    for key in ("epochs", "steps_per_epoch", "validation_steps"):
        if not isinstance(value := build(parser, key), int) or value < 1:
            raise InputError(f"{key} is {value}. Give a whole number, at least 1.")
    trainer, checkpoints = build(parser, "train#trainer"), build(parser, "checkpoints")
    if watch:
        trainer.add_event_handler(Events.ITERATION_COMPLETED, watch)
    run_trainer(trainer)
    return checkpoints.best_score


def run_trainer(trainer: Any) -> None:
    if trainer.state.epoch < trainer.state.max_epochs:  # Ignite would start a finished run again
        try:
            trainer.run()
        finally:
            torch.set_flush_denormal(False)  # the plan turns it on


def train_into(
    folder: Path,
    bundle: str | Path,
    settings: Mapping[str, Any],
    overlays: Sequence[str],
    *,
    all_folds: bool,
    watch: Callable[[Any], None] | None = None,
) -> None:
    """One run; or one for each fold, in `folder`/fold0 and so on, with one cache."""
    runs: list[dict[str, Any]] = [{"output_dir": folder}]
    if all_folds:
        folds = sorted({*folds_of(read_cases(settings["cases"]), settings.get("folds", FOLDS)).values()})
        runs = [{"output_dir": folder / f"fold{k}", "cache_dir": folder / "cache", "fold": k} for k in folds]
    for places in runs:
        train(configure(bundle, {**places, **settings}, overlays), watch)
