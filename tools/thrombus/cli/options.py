"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.pipeline.catalogue import find_bundle

SCAN_HELP = "a DICOM folder or zip, or a NIfTI, NRRD or MetaImage file."
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets what is written.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each case.")]
Cases = Annotated[Path | None, typer.Option(metavar="CSV", help="A case list, in place of one case.")]
Weights = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A model.pt, or a folder of folds, in place of the starter weights."),
]
Series = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="Which DICOM series, such as 4, or 4b for a phase.")
]
Shard = Annotated[str | None, typer.Option(metavar="I/N", help="Only this job's share of the list.")]
Ncct = Annotated[Path | None, typer.Option(metavar="PATH", help=f"The unenhanced CT: {SCAN_HELP}")]
Cta = Annotated[Path | None, typer.Option(metavar="PATH", help="The CT angiogram of the same visit.")]
AorticCta = Annotated[Path | None, typer.Argument(metavar="PATH", help=f"The CT angiogram: {SCAN_HELP}")]
Backgrounds = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, metavar="DIR", help="Normal scans to paint into. Procedural by default."
    ),
]
LabelValue = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The thrombus's number or name in a label.")
]
Bundle = Annotated[
    str, typer.Argument(help="A bundle's name, such as weighted_sum, locator or aaa, or its folder.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="The bundle's own number by default.")]
Paper = Annotated[bool, typer.Option("--paper", help="The published size and recipe, from nothing.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1... CUDA by default, when present.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads. All cores by default.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config.")
]


def parse_settings(settings: list[str] | None, device: str | None) -> dict[str, Any]:
    parsed: dict[str, Any] = {"device#name": device} if device else {}
    for setting in settings or []:
        key, equals, text = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"--set {setting} is not KEY=VALUE.")
        try:
            parsed[key] = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except ValueError:
            parsed[key] = text
    return parsed


def training_settings(settings: list[str] | None, device: str | None, **named: Any) -> dict[str, Any]:
    """Paths stay `Path`s, since MONAI would take a text that starts with $ or @ for code."""
    given = {key: value for key, value in named.items() if value is not None}
    return given | parse_settings(settings, device)


def overlays(**wanted: bool) -> list[str]:
    """The names of the configs to lay over train.json."""
    return [name for name, is_wanted in wanted.items() if is_wanted]


def require_bundle(name: str | None) -> None:
    """Refuses a misspelt name before the wait for MONAI."""
    if name:
        find_bundle(name)
