"""Weights that describe themselves, and still are a bare state dict for stock MONAI tools."""

import json
import pickle
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch
from torch import Tensor, nn

from thrombus.errors import InputError
from thrombus.files import replacing
from thrombus.nets.ensemble import Ensemble

CARD_BYTES = 4096
LONGEST_PROVENANCE = 500  # each round of fine-tuning adds to it
UNTRAINED = "nothing"

type Card = dict[str, Any]


class DescribedNetwork(nn.Module):
    """A network with a card: its `name`, `version`, `trained_on`, and the config `settings` it needs."""

    card_json: Tensor

    def __init__(self, card: Card | None = None) -> None:
        super().__init__()
        empty = torch.tensor(list(b"{}".ljust(CARD_BYTES)), dtype=torch.uint8, device="cpu")
        self.register_buffer("card_json", empty)
        blank = {"name": type(self).__name__, "version": "0", "trained_on": UNTRAINED, "settings": {}}
        self.describe(**blank | (card or {}))
        self.register_load_state_dict_pre_hook(_refuse_misfits)

    def describe(self, **entries: Any) -> None:
        card = self.card | entries
        card["trained_on"] = shorten(card["trained_on"], LONGEST_PROVENANCE)
        self.card_json.copy_(torch.tensor(list(json.dumps(card).encode().ljust(CARD_BYTES)), device="cpu"))

    @property
    def card(self) -> Card:
        return _decode(self.card_json)


def _decode(card_json: Tensor) -> Card:
    return json.loads(card_json.cpu().numpy().tobytes())


def read_weights(path: str | Path) -> tuple[Mapping[str, Tensor], Card]:
    """Never runs code from the file."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such weights file. Check the path.")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return state, _decode(state["card_json"])
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: these are not thrombus weights; the file is damaged, holds code or is another kind of "
            "checkpoint. Give a model.pt that a bundle's train.json wrote."
        ) from error


def _refuse_misfits(network: DescribedNetwork, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Runs in every `load_state_dict`, since MONAI Label loads loosely and would only log a misfit."""
    if f"{prefix}card_json" not in state:
        raise InputError("these are not thrombus weights. Give a model.pt that a bundle's train.json wrote.")
    card, expected = _decode(state[f"{prefix}card_json"]), network.card
    if card["name"] != expected["name"]:
        raise InputError(f"these weights are for {card['name']}. Give weights for {expected['name']}.")
    for key, value in expected["settings"].items():
        if card["settings"].get(key) != value:
            raise InputError(
                f"it was trained with {key}={card['settings'].get(key)}, but the config has {value}. "
                f"Give weights that fit, or set {key} to match."
            )


def weight_files(path: str | Path) -> list[Path]:
    """The file itself; or for a run's folder, its folds' best weights or else its own."""
    path = Path(path)
    return (sorted(path.glob("fold*/model.pt")) or [path / "model.pt"]) if path.is_dir() else [path]


def load_weights(network: DescribedNetwork, path: str | Path, device: torch.device) -> Any:
    """Load strictly, and return the network on `device`, ready for inference. Folds make an ensemble."""
    files = weight_files(path)
    if len(files) > 1:
        return Ensemble([load_weights(deepcopy(network), file, device) for file in files]).eval()
    state, _ = read_weights(files[0])
    try:
        network.load_state_dict(state)
    except InputError as error:
        raise InputError(f"{files[0]}: {error}") from error
    except RuntimeError as error:
        name = network.card["name"]
        raise InputError(f"{files[0]}: its layers do not fit {name}. Give weights that do.") from error
    return network.to(device).eval()


def save_weights(network: nn.Module, path: Path) -> None:
    """As float16, which halves the file and is finer than the bfloat16 that the networks compute in."""
    state = {
        name: (value.half() if value.is_floating_point() and value.abs().max() < 6e4 else value)
        .cpu()
        .contiguous()
        for name, value in network.state_dict().items()
    }
    with replacing(path) as draft:
        torch.save(state, draft)
