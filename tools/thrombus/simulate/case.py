"""Simulated cases, and cohorts of them on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from thrombus.errors import InputError
from thrombus.files import replacing
from thrombus.overlap import overlapped
from thrombus.report.tables import write_csv
from thrombus.scan.grid import Volume
from thrombus.scan.nifti import write_nifti

CASE_LIST = "cases.csv"


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatedCase:
    volumes: dict[str, Volume]  # by their column in a case list: ncct, cta, label
    facts: dict[str, Any] = field(default_factory=dict)  # further columns

    def save(self, directory: Path, name: str) -> dict[str, Any]:
        """Write the volumes, and return the case's row with paths relative to `directory`."""
        paths = {column: f"{name}/{column}.nii.gz" for column in self.volumes}
        for column, volume in self.volumes.items():
            with replacing(directory / paths[column]) as draft:
                write_nifti(draft, volume)
        return {"case": name, **paths, **self.facts}


def write_cohort(
    directory: Path, simulate: Callable[..., SimulatedCase], *, count: int, seed: int, healthy_share: float
) -> Iterator[str]:
    """Yields each case's name once it is written. `simulate(rng, healthy=...)` makes one case."""
    if (directory / CASE_LIST).exists():
        raise InputError(f"{directory / CASE_LIST}: a case list is already here. Choose another folder.")

    def write(index: int) -> dict[str, Any]:
        healthy = int((index + 1) * healthy_share) > int(index * healthy_share)  # spread evenly
        return simulate(case_rng(seed, index), healthy=healthy).save(directory, f"sim{seed}_{index:03d}")

    rows = []
    for row in overlapped(write, range(count)):
        rows.append(row)
        yield row["case"]
    write_csv(directory / CASE_LIST, rows)


def case_rng(seed: int, index: int) -> Generator:
    """The spawn key keeps every cohort apart from the streams that training draws on."""
    return np.random.default_rng(np.random.SeedSequence([seed, index], spawn_key=[1]))
