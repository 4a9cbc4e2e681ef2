"""Batches that depend only on the seed, the epoch and their place in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import SimpleITK as sitk
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError
from thrombus.files import digest, replacing
from thrombus.training.cache import Batch, LabelledSource, cached_cases


@dataclass(frozen=True, slots=True)
class Draw:
    epoch: int
    index: int
    shape: Mapping[str, Any]  # passed on to the source


class SimulatedSource(Protocol):
    settings: dict[str, Any]  # whatever changes the result of `draw`
    description: str

    def draw(self, rng: Generator, **shape: Any) -> Batch: ...


class Batches(Dataset[Batch]):
    """Whole batches from the labelled cases in `data`, from simulation, or from both.

    Indexed by a number, as in validation, they are the same in every epoch. Runs that are given one
    `batch_dir` keep their simulated batches there, and so simulate each only once.
    """

    def __init__(
        self,
        *,
        data: Sequence[CaseEntry],
        labelled: LabelledSource,
        simulated: SimulatedSource,
        length: int,
        seed: int,
        cache_dir: str | Path,
        simulated_share: float = 0,
        batch_dir: str | Path | None = None,
        shape: Mapping[str, Any] | None = None,
    ) -> None:
        if not 0 <= simulated_share < 1:
            raise InputError(f"simulated_share is {simulated_share}. Give at least 0 and less than 1.")
        self.entries = data
        self.cases = cached_cases(self.entries, labelled, Path(cache_dir))
        self.labelled, self.simulated = labelled, simulated
        self.simulated_share = simulated_share if self.cases else 1
        self.length, self.seed, self.batch_dir, self.shape = length, seed, batch_dir, shape or {}

    @property
    def description(self) -> str:
        if not self.cases:
            return self.simulated.description.replace(",", " only,", 1)
        labelled = f"{len(self.cases)} labelled case{'s' * (len(self.cases) > 1)}"
        return f"{labelled} and {self.simulated.description}" if self.simulated_share else labelled

    @property
    def fingerprint(self) -> str:
        cases = [case.path.stem for case in self.cases]
        return digest(cases, self.simulated.settings, self.simulated_share, self.length, self.seed)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, key: int | Draw) -> Batch:
        draw = key if isinstance(key, Draw) else Draw(0, key, self.shape)
        rng = np.random.default_rng([self.seed, draw.epoch, draw.index])
        if self.cases and rng.random() >= self.simulated_share:
            batch = self.labelled.draw(rng, self.cases, **draw.shape)
        else:
            batch = {**self._simulate(rng, draw), "cases": ["a simulated case"]}
        tensors = {key: torch.as_tensor(batch[key], dtype=torch.float32) for key in ("image", "label")}
        return batch | tensors

    def _simulate(self, rng: Generator, draw: Draw) -> Batch:
        path = Path(self.batch_dir or "", f"{digest(self.fingerprint, draw)}.npz")
        if self.batch_dir and path.is_file():
            with np.load(path) as stored:
                return dict(stored)
        drawn = self.simulated.draw(rng, **draw.shape)
        batch: Batch = {key: array.astype(np.float16) for key, array in drawn.items()}
        if self.batch_dir:
            with replacing(path) as draft:
                np.savez(draft, **batch)
        return batch


def batch_loader(
    dataset: Batches, *, sampler: Iterable[Draw] | None = None, workers: int = 0
) -> DataLoader[Batch]:
    """Workers last for the whole run, since starting one means importing MONAI again."""
    return DataLoader(
        dataset,
        batch_size=None,
        sampler=sampler,
        num_workers=workers,
        persistent_workers=workers > 0,
        prefetch_factor=4 if workers else None,
        worker_init_fn=_use_one_thread,
        generator=torch.Generator(),  # or each epoch would draw on the generator that training uses
    )


def _use_one_thread(worker: int) -> None:
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
