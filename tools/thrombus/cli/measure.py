"""`thrombus measure` and `thrombus compare`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line, out
from thrombus.errors import InputError

commands = typer.Typer()
measure = typer.Typer(help="Measure a mask that you drew or corrected.", no_args_is_help=True)
commands.add_typer(measure, name="measure")

Mask = Annotated[Path | None, typer.Option(metavar="FILE", help="The thrombus. With --cases, each label is.")]
Visit = Annotated[Path, typer.Argument(help="A CTA, or its folder of results.")]


@measure.command()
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
    from thrombus.stroke.runners import ClotMeasurer

    options.use_threads(threads)
    scans = {"ncct": ncct, "cta": cta, "ncct_series": ncct_series, "cta_series": cta_series}
    _measure(ClotMeasurer, cases, scans, {"label": mask, "label_value": label_value}, output)


@measure.command()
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
    from thrombus.aorta.runners import SacMeasurer

    options.use_threads(threads)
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
    from thrombus.datasets.cases import requested_cases
    from thrombus.evaluation.cases import require_labels

    with errors_as_one_line():
        given = {key: value for key, value in masks.items() if value}
        entries = [replace(entry, **given) for entry in requested_cases(cases, **scans)]
        require_labels(entries)
        load_and_run(measurer, [replace(entry, drawn=entry.label) for entry in entries], output)


@commands.command()
def compare(
    earlier: Visit,
    later: Visit,
    output: options.Folder,
    weights: options.Weights = None,
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """The change in an aneurysm's diameter and volume between two visits."""
    from thrombus.aorta import comparison
    from thrombus.report.folder import REPORT_FILE, RESULT_FILE

    def folder_of(path: Path, name: str) -> Path:
        if (path / RESULT_FILE).is_file():
            return path
        from thrombus.datasets.cases import single_case
        from thrombus.pipeline.bundle import load_runner

        runner = load_runner("aaa", weights, options.parse_settings(None, device))
        return replace(runner.segment(single_case(cta=path)), case=name, input_id=None).save(output)

    options.use_threads(threads)
    with errors_as_one_line():
        if (output / REPORT_FILE).exists() and not (output / comparison.COMPARISON_FILE).exists():
            raise InputError(f"{output / REPORT_FILE}: it would be replaced. Choose another output folder.")
        for name in (REPORT_FILE, comparison.COMPARISON_FILE):  # a failure must not leave an old verdict
            (output / name).unlink(missing_ok=True)
        visits = [
            comparison.Visit.read(folder_of(*visit)) for visit in ((earlier, "earlier"), (later, "later"))
        ]
        changes = comparison.compare_visits(visits[0], visits[1], output)
    for (title, unit), change in zip(
        (("Diameter", " mm"), ("Sac volume", "%")), changes.values(), strict=True
    ):
        out.print(f"{title}: {change.reason or f'{change.verdict}, {change.change:+.1f}{unit}'}")
    out.print(f"Report: {output / REPORT_FILE}")
