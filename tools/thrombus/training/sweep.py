"""The stroke paper's search for a learning rate and a class weight, within a time budget."""

import json
import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState

from thrombus.datasets.splits import SEEN_FILE
from thrombus.errors import InputError, ThrombusError
from thrombus.files import digest, replacing, write_text
from thrombus.training.checkpoints import BEST_FILE
from thrombus.training.run import configure, train

log = logging.getLogger(__name__)

RANGES: dict[str, BaseDistribution] = {
    "learning_rate": FloatDistribution(0.0001, 0.1, log=True),
    "class_weight": FloatDistribution(10, 50),
}


class _OutOfTimeError(Exception):
    pass


def sweep(
    bundle: str,
    settings: Mapping[str, Any],
    overlays: Sequence[str],
    folder: Path,
    *,
    minutes: float,
    trials: int,
) -> FrozenTrial:
    """The budgets count all runs in `folder` together. A trial that was cut short carries on first."""
    study = _open_study(folder, digest(bundle, settings, overlays))
    spent_s, start_s = study.user_attrs.get("seconds", 0), time.monotonic()

    def keep_time(engine: Any) -> None:
        seconds = spent_s + time.monotonic() - start_s
        if seconds > 60 * minutes or engine.state.iteration % engine.state.epoch_length == 0:
            study.set_user_attr("seconds", seconds)
        if seconds > 60 * minutes:
            raise _OutOfTimeError

    while len(study.get_trials(states=(TrialState.COMPLETE, TrialState.FAIL))) < trials:
        if not study.get_trials(states=(TrialState.RUNNING,)):
            study.sampler = optuna.samplers.TPESampler(seed=settings.get("seed", 0) + len(study.trials))
            study.ask(RANGES)
        trial = study.get_trials(states=(TrialState.RUNNING,))[0]
        log.info("Trial %d: %s", trial.number, trial.params)
        places = {"output_dir": folder / f"trial{trial.number}", "cache_dir": folder / "cache"}
        try:
            score = train(configure(bundle, {**places, **settings, **trial.params}, overlays), keep_time)
        except _OutOfTimeError:
            break
        except InputError:
            raise
        except ThrombusError:  # it diverged
            study.tell(trial.number, state=TrialState.FAIL)
        else:
            study.tell(trial.number, score)
    return _keep_best(study, folder)


def _open_study(folder: Path, recipe: str) -> optuna.Study:
    journal = folder / "sweep.log"
    if (folder / BEST_FILE).exists() and not journal.exists():
        raise InputError(f"{folder / BEST_FILE}: it would be replaced. Choose another output folder.")
    folder.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(logging.WARNING)
    # The default lock is a symbolic link, which Windows allows only to administrators.
    storage = optuna.storages.JournalStorage(
        JournalFileBackend(str(journal), JournalFileOpenLock(str(journal)))
    )
    study = optuna.create_study(
        storage=storage, study_name="sweep", direction="maximize", load_if_exists=True
    )
    if study.trials and study.user_attrs["recipe"] != recipe:
        raise InputError(f"{journal}: it is of a sweep with other cases or settings. Choose another folder.")
    study.set_user_attr("recipe", recipe)
    return study


def _keep_best(study: optuna.Study, folder: Path) -> FrozenTrial:
    if not study.get_trials(states=(TrialState.COMPLETE,)):
        raise ThrombusError(f"{folder}: no trial has finished. Run it again with a larger budget.")
    best = study.best_trial
    for name in (SEEN_FILE, BEST_FILE):
        with replacing(folder / name) as draft:
            shutil.copyfile(folder / f"trial{best.number}" / name, draft)
    listed = [{"trial": trial.number, **trial.params, "validation": trial.value} for trial in study.trials]
    write_text(folder / "sweep.json", json.dumps({"best": best.number, "trials": listed}, indent=2))
    return best
