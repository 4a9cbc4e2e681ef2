"""The shipped bundles, by name. Finding one needs no MONAI, so a misspelt name is refused at once."""

from importlib.resources import files
from pathlib import Path

from thrombus.errors import InputError

SHIPPED = Path(str(files("thrombus.bundles")))
AAA_BUNDLE, LOCATOR_BUNDLE = "aaa_thrombus_biclstm", "stroke_occlusion_locator"
STROKE_BUNDLE, NCCT_BUNDLE = "stroke_thrombus_weighted_sum", "stroke_thrombus_ncct_only"


def find_bundle(name: str | Path) -> Path:
    """A shipped bundle by its name or short name, or the folder of a user's own."""
    short = {"aaa": AAA_BUNDLE, "locator": LOCATOR_BUNDLE}.get(str(name), f"stroke_thrombus_{name}")
    for root in (SHIPPED / name, SHIPPED / short, Path(name)):
        if (root / "configs" / "inference.json").is_file():
            return root
    shipped = ", ".join(sorted(path.parents[1].name for path in SHIPPED.glob("*/configs/inference.json")))
    raise InputError(f"{name}: there is no such bundle. Give a bundle's folder, or one of {shipped}.")
