"""Batches that depend only on the seed, the epoch and their place in it."""

from collections.abc import Callable

import numpy as np
import torch
from ignite.engine import Engine, Events
from numpy.random import Generator
from torch.utils.data import Dataset

from thrombus.scan.grid import Array


class SeededBatches(Dataset[dict[str, torch.Tensor]]):
    """`draw(rng)` makes one whole batch, so give the loader `batch_size=None`.

    They are the same every time, as validation wants, unless `NewBatchesEachEpoch` watches them.
    """

    def __init__(self, draw: Callable[[Generator], dict[str, Array]], *, length: int, seed: int) -> None:
        self.draw, self.length, self.seed = draw, length, seed
        self.epoch = 0

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        batch = self.draw(np.random.default_rng([self.seed, self.epoch, index]))
        return {key: torch.as_tensor(array, dtype=torch.float32) for key, array in batch.items()}


class NewBatchesEachEpoch:
    def __init__(self, batches: SeededBatches) -> None:
        self.batches = batches

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(
            Events.EPOCH_STARTED, lambda: setattr(self.batches, "epoch", engine.state.epoch)
        )
