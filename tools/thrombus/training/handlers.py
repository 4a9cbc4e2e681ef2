"""Handlers for MONAI's trainer."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from torch import nn

from thrombus.errors import InputError, ThrombusError
from thrombus.files import replacing
from thrombus.nets.weights import save_weights

log = logging.getLogger(__name__)


class SaveWeights:
    """Writes `model.pt` after every epoch."""

    def __init__(self, network: nn.Module, output_dir: str | Path, *, float16: bool = True) -> None:
        self.network, self.path, self.float16 = network, Path(output_dir, "model.pt"), float16

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(
            Events.EPOCH_COMPLETED, lambda: save_weights(self.network, self.path, float16=self.float16)
        )


class Resumable:
    """Keeps `checkpoint.pt`, with the state of the trainer and of `parts`, and can carry on from it."""

    def __init__(self, parts: Mapping[str, Any], output_dir: str | Path, *, resume: bool) -> None:
        self.parts, self.path, self.resume = parts, Path(output_dir, "checkpoint.pt"), resume

    def attach(self, engine: Engine) -> None:
        parts = {"trainer": engine} | {name: part for name, part in self.parts.items() if part is not None}
        engine.add_event_handler(Events.EPOCH_COMPLETED, lambda: self._save(parts))
        if self.resume:
            epochs = engine.state.max_epochs
            for name, state in torch.load(self.path, map_location="cpu", weights_only=True).items():
                parts[name].load_state_dict(state)
            engine.state.max_epochs = epochs  # the config decides, not the checkpoint
        elif self.path.exists():
            raise InputError(
                f"{self.path}: a run is already here. Add --resume True, or change --output_dir."
            )

    def _save(self, parts: Mapping[str, Any]) -> None:
        with replacing(self.path) as draft:
            torch.save({name: part.state_dict() for name, part in parts.items()}, draft)


class LogProgress:
    """One line an epoch. A loss that is not finite stops the run before anything is saved."""

    def attach(self, engine: Engine) -> None:
        self.losses: list[float] = []
        self.start_s = time.process_time()
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._record)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._report)

    def _record(self, engine: Engine) -> None:
        loss = torch.as_tensor(engine.state.output["loss"]).item()  # type: ignore[index]
        if not np.isfinite(loss):
            raise ThrombusError(f"The loss is {loss} at step {engine.state.iteration}. Lower learning_rate.")
        self.losses.append(loss)

    def _report(self, engine: Engine) -> None:
        minutes = (time.process_time() - self.start_s) / 60
        state = engine.state
        log.info(
            "epoch %d/%d: loss %.4f, %.1f CPU minutes",
            state.epoch,
            state.max_epochs,
            np.mean(self.losses),
            minutes,
        )
        self.losses.clear()
