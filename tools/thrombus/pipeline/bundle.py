"""Building the parts of a bundle from its configs."""

import sys
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser

from thrombus.errors import InputError, cause_of
from thrombus.nets.weights import read_weights, weight_files
from thrombus.pipeline.catalogue import SHIPPED, find_bundle
from thrombus.pipeline.runner import CaseRunner


def parse_config(bundle: str | Path, *names: str, **overrides: Any) -> ConfigParser:
    """The named configs of a bundle, each laid over the one before."""
    root = find_bundle(bundle)
    if root.parent != SHIPPED and str(root.absolute()) not in sys.path:
        sys.path.append(str(root.absolute()))  # as `monai.bundle run` does, for a user's own code
    parser = ConfigParser()
    parser.read_config([root / "configs" / f"{name}.json" for name in names])
    parser.update({"bundle_root": str(root), **overrides})
    return parser


def build(parser: ConfigParser, key: str) -> Any:
    """Instantiate one part, without the layers of RuntimeError that MONAI wraps our errors in."""
    try:
        return parser.get_parsed_content(key)
    except RuntimeError as error:
        raise cause_of(error) or error from None


def load_runner(
    bundle: str | Path, weights: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> CaseRunner:
    """The bundle's inference pipeline, sized to fit `weights`, with `settings` in place of config values."""
    parser = parse_config(bundle, "inference")
    if weights is not None:
        parser.update({**settings_of(weights, parser), "weights": Path(weights)})
    apply_settings(parser, settings or {})
    return build(parser, "evaluator")


def bundle_of(weights: str | Path) -> str:
    return read_weights(weight_files(weights)[0])[1]["name"]


def settings_of(weights: str | Path, parser: ConfigParser) -> dict[str, Any]:
    """The config values that these weights were trained with; none if they are another bundle's."""
    card = read_weights(weight_files(weights)[0])[1]
    fitting = card["settings"] if card["name"] == parser["network_def#card#name"] else {}
    # Only plain values: MONAI would run a string from the file that starts with $, or a _target_.
    if not all(key in parser["network_def#card#settings"] and _is_plain(v) for key, v in fitting.items()):
        raise InputError(f"{weights}: its settings hold code. Give a model.pt that train.json wrote.")
    return fitting


def apply_settings(parser: ConfigParser, settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if key not in parser:
            raise unknown_setting(key, parser.get())
        parser[key] = value


def unknown_setting(key: str, known: Iterable[str]) -> InputError:
    close = get_close_matches(key, list(known), n=1)
    hint = f"Did you mean {close[0]}?" if close else "See the bundle's configs."
    return InputError(f"{key}: there is no such setting. {hint}")


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(not key.startswith("_") and _is_plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return not isinstance(value, str) or value.isidentifier()
