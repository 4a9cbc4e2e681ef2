"""Weights that describe themselves, and still are a bare state dict for stock MONAI tools."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from thrombus.errors import InputError
from thrombus.files import replacing

CARD_BYTES = 4096

type Card = dict[str, Any]


class DescribedNetwork(nn.Module):
    """A network with a card: its `name`, `version`, `trained_on`, and the config `settings` it needs."""

    card_json: Tensor

    def __init__(self, card: Card | None = None) -> None:
        super().__init__()
        blank = {"name": type(self).__name__, "version": "0", "trained_on": "nothing", "settings": {}}
        text = json.dumps(blank | (card or {})).encode()
        if len(text) > CARD_BYTES:
            raise InputError(f"The model's card is longer than {CARD_BYTES} bytes. Shorten trained_on.")
        self.register_buffer("card_json", torch.tensor(list(text.ljust(CARD_BYTES)), dtype=torch.uint8))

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


def load_weights(network: DescribedNetwork, path: str | Path, device: torch.device) -> DescribedNetwork:
    """Load strictly, and return the network on `device`, ready for inference."""
    state, card = read_weights(path)
    expected = network.card
    if card["name"] != expected["name"]:
        raise InputError(
            f"{path}: these weights are for {card['name']}. Give weights for {expected['name']}."
        )
    for key, value in expected["settings"].items():
        if card["settings"].get(key) != value:
            raise InputError(
                f"{path}: it was trained with {key}={card['settings'].get(key)}, but the config has {value}. "
                f"Give weights that fit, or set {key} to match."
            )
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(
            f"{path}: its layers do not fit {expected['name']}. Give weights that do."
        ) from error
    return network.to(device).eval()


def save_weights(network: nn.Module, path: Path, *, float16: bool = False) -> None:
    state = {
        name: (value.half() if float16 and value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    with replacing(path) as draft:
        torch.save(state, draft)
