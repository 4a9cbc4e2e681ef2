"""Each labelled case is preprocessed once, and then read from disk a crop at a time."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from thrombus.datasets.cases import CaseEntry
from thrombus.errors import InputError, ThrombusError
from thrombus.files import content_digest, digest, replacing, write_text
from thrombus.overlap import overlapped
from thrombus.scan.grid import Array, Volume
from thrombus.training.ranks import rank, world_size

log = logging.getLogger(__name__)

type Batch = dict[str, Any]  # `image` and `label`, and from labelled cases their names under `cases`


@dataclass(frozen=True, slots=True)
class CachedCase:
    name: str
    path: Path
    facts: dict[str, Any]

    def channels(self) -> list[Volume]:
        """Mapped, not read, so memory does not grow with the cohort."""
        affine = np.array(self.facts["affine"])
        return [Volume(channel.T, affine) for channel in np.load(self.path, mmap_mode="r")]


class LabelledSource(Protocol):
    settings: dict[str, Any]  # whatever changes the result of `prepare`

    def prepare(self, entry: CaseEntry) -> tuple[Sequence[Array], dict[str, Any]]:
        """Channels (X, Y, Z) of one type, and facts about them that include their `affine`."""
        ...

    def draw(self, rng: Generator, cases: Sequence[CachedCase], **shape: Any) -> Batch: ...


def cached_cases(entries: Sequence[CaseEntry], source: LabelledSource, folder: Path) -> list[CachedCase]:
    first = len(entries) * rank() // world_size()  # processes that share a disk then share the work
    turn = [*entries[first:], *entries[:first]]
    cached = {case.name: case for case in overlapped(lambda entry: _cached(entry, source, folder), turn)}
    return [cached[entry.name] for entry in entries]


def _cached(entry: CaseEntry, source: LabelledSource, folder: Path) -> CachedCase:
    contents = [path and content_digest(path) for path in (entry.ncct, entry.cta, entry.label, entry.lumen)]
    choices = [entry.ncct_series, entry.cta_series, entry.label_value, entry.point_mm, entry.site]
    path = folder / f"{digest(type(source).__name__, source.settings, contents, choices)}.npy"
    record = path.with_suffix(".json")
    if not record.is_file():
        log.info("Preprocessing %s", entry.name)
        try:
            channels, facts = source.prepare(entry)
        except ThrombusError as error:
            raise InputError(f"case {entry.name}: {error}") from error
        with replacing(path) as draft:
            np.save(draft, np.ascontiguousarray([channel.T for channel in channels]))
        write_text(record, json.dumps(facts, default=np.ndarray.tolist))
    return CachedCase(entry.name, path, json.loads(record.read_bytes()))


def pick[T](rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]
