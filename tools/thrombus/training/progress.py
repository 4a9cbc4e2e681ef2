"""A line for each epoch, and curves for TensorBoard."""

import logging
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from ignite.engine import Events
from torch.utils.tensorboard import SummaryWriter

from thrombus.training.ranks import rank

log = logging.getLogger(__name__)


class LogProgress:
    """List it after `Checkpoints`, whose validation score it reports."""

    def __init__(self, output_dir: str | Path) -> None:
        self.folder = Path(output_dir, "tensorboard")

    def attach(self, engine: Any) -> None:
        if rank() == 0:
            engine.add_event_handler(Events.EPOCH_STARTED, self._start)
            engine.add_event_handler(Events.GET_BATCH_STARTED, self._ask)
            engine.add_event_handler(Events.GET_BATCH_COMPLETED, self._receive)
            engine.add_event_handler(
                Events.ITERATION_COMPLETED, lambda: self.losses.append(engine.state.output["loss"])
            )
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._report)

    def _start(self) -> None:
        self.losses: list[float] = []
        self.start_s, self.waited_s = time.perf_counter(), 0.0

    def _ask(self) -> None:
        self.asked_s = time.perf_counter()

    def _receive(self) -> None:
        self.waited_s += time.perf_counter() - self.asked_s

    def _report(self, engine: Any) -> None:
        state, seconds = engine.state, time.perf_counter() - self.start_s
        figures = {
            "loss": float(np.mean(self.losses)),
            "validation": state.metrics["validation"],
            "data_wait_share": self.waited_s / seconds,
            "learning_rate": state.output["learning_rate"],
        }
        with SummaryWriter(self.folder, filename_suffix=f".{state.epoch}") as writer:
            for name, value in figures.items():
                writer.add_scalar(name, value, state.epoch)
        state.metrics |= figures
        log.info(
            "epoch %d/%d: loss %.4f, validation %.3f, waited for data %.0f%%, %s left",
            state.epoch,
            state.max_epochs,
            figures["loss"],
            figures["validation"],
            100 * figures["data_wait_share"],
            timedelta(seconds=round(seconds * (state.max_epochs - state.epoch))),
        )
