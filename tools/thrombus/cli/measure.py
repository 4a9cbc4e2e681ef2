"""`thrombus measure`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line
from thrombus.cli.process import use_threads

commands = typer.Typer(
    name="measure", help="Measure a mask that you drew or corrected.", no_args_is_help=True
)

Mask = Annotated[Path | None, typer.Option(metavar="FILE", help="The thrombus. With --cases, each label is.")]


@commands.command()
def stroke(
    output: options.Output,
    mask: Mask = None,
    ncct: options.Ncct = None,
    cta: options.Cta = None,
    label_value: options.LabelValue = None,
    cases: options.Cases = None,
    ncct_series: options.Series = None,
    cta_series: options.Series = None,
    threads: options.Threads = None,
) -> None:
    """A clot's volume, length, density and perviousness."""
    if bool(cases) == bool(mask and ncct):
        raise typer.BadParameter("Give either --mask and --ncct, or --cases.")
    use_threads(threads)
    from thrombus.stroke.runners import ClotMeasurer

    scans = {"ncct": ncct, "cta": cta, "ncct_series": ncct_series, "cta_series": cta_series}
    _measure(ClotMeasurer, cases, scans, {"label": mask, "label_value": label_value}, output)


@commands.command()
def aaa(
    output: options.Output,
    cta: options.AorticCta = None,
    mask: Mask = None,
    lumen: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By the starter weights by default.")
    ] = None,
    label_value: options.LabelValue = None,
    cases: options.Cases = None,
    series: options.Series = None,
    threads: options.Threads = None,
) -> None:
    """An aneurysm's volumes and diameters."""
    if bool(cases) == bool(mask and cta):
        raise typer.BadParameter("Give either a scan and --mask, or --cases.")
    use_threads(threads)
    from thrombus.aorta.runners import SacMeasurer

    masks = {"label": mask, "lumen": lumen, "label_value": label_value}
    _measure(SacMeasurer, cases, {"cta": cta, "cta_series": series}, masks, output)


def _measure(
    measurer: Callable[[], Any],
    cases: Path | None,
    scans: dict[str, Any],
    masks: dict[str, Any],
    output: Path,
) -> None:
    from thrombus.cli.running import load_and_run
    from thrombus.datasets.cases import requested_cases, require_labels

    with errors_as_one_line():
        given = {key: value for key, value in masks.items() if value}
        entries = [replace(entry, **given) for entry in requested_cases(cases, **scans)]
        require_labels(entries)
        load_and_run(measurer, [replace(entry, drawn=entry.label) for entry in entries], output)
