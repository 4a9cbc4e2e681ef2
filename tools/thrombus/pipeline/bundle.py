"""Building the parts of a bundle from its configs."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser

from thrombus.errors import InputError, ThrombusError
from thrombus.nets.weights import read_weights
from thrombus.pipeline.runner import CaseRunner

SHIPPED = Path(str(files("thrombus.bundles")))


def find_bundle(name: str | Path) -> Path:
    """A shipped bundle by its name or short name, or the folder of a user's own."""
    for root in (SHIPPED / name, SHIPPED / f"stroke_thrombus_{name}", Path(name)):
        if (root / "configs" / "inference.json").is_file():
            return root
    shipped = ", ".join(sorted(path.parents[1].name for path in SHIPPED.glob("*/configs/inference.json")))
    raise InputError(f"{name}: there is no such bundle. Give a bundle's folder, or one of {shipped}.")


def parse_config(bundle: str | Path, *names: str, **overrides: Any) -> ConfigParser:
    """The named configs of a bundle, each laid over the one before."""
    root = find_bundle(bundle)
    parser = ConfigParser()
    parser.read_config([root / "configs" / f"{name}.json" for name in names])
    parser.update({"bundle_root": str(root), **overrides})
    return parser


def build(parser: ConfigParser, key: str) -> Any:
    """Instantiate one part, without the layers of RuntimeError that MONAI wraps our errors in."""
    try:
        return parser.get_parsed_content(key)
    except RuntimeError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ThrombusError):
            cause = cause.__cause__
        raise cause or error from None


def load_runner(
    bundle: str | Path, weights: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> CaseRunner:
    """The bundle's inference pipeline, sized to fit `weights`, with `settings` in place of config values."""
    parser = parse_config(bundle, "inference")
    if weights is not None:
        card = read_weights(weights)[1]
        fitting = card["settings"] if card["name"] == parser["network_def#card#name"] else {}
        # Only plain values: MONAI would run a string from the file that starts with $, or a _target_.
        if not all(key in parser["network_def#card#settings"] and _is_plain(v) for key, v in fitting.items()):
            raise InputError(f"{weights}: its settings hold code. Give a model.pt that train.json wrote.")
        parser.update({**fitting, "weights": Path(weights)})
    for key, value in (settings or {}).items():
        if key not in parser:
            raise InputError(f"{key}: {bundle} has no such setting. See its configs/inference.json.")
        parser[key] = value
    return build(parser, "evaluator")


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(not key.startswith("_") and _is_plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return not isinstance(value, str) or value.isidentifier()
