"""Training every network that a paper's tables compare."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from thrombus.datasets.cases import CaseEntry
from thrombus.tables.models import Model
from thrombus.training.run import train_into


def train_networks(
    networks: Mapping[str, Model],
    entries: Sequence[CaseEntry],
    recipe: Mapping[str, Any],
    overlays: Sequence[str],
    output: Path,
    watch: Callable[[Any], None],
) -> list[Path]:
    """Each in a folder of its name, which is returned. A list without a test split is cross-validated."""
    all_folds = not any(entry.split == "test" for entry in entries)
    folders = [output / "models" / name for name in networks]
    for folder, network in zip(folders, networks.values(), strict=True):
        settings = {"cache_dir": output / "cache", **recipe, **network.settings}
        train_into(folder, network.bundle, settings, overlays, all_folds=all_folds, watch=watch)
    return folders
