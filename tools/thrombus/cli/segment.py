"""`thrombus stroke` and `thrombus aaa`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line
from thrombus.cli.process import use_threads

if TYPE_CHECKING:
    from thrombus.pipeline.runner import Runner

commands = typer.Typer()


@commands.command()
def stroke(
    output: options.Output,
    study: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="A DICOM folder or zip to pick both scans from.")
    ] = None,
    ncct: options.Ncct = None,
    cta: options.Cta = None,
    point: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y Z", help="On the clot, in RAS mm of the NCCT. Found by default."),
    ] = None,
    cases: options.Cases = None,
    shard: options.Shard = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A bundle's name or folder. weighted_sum, or ncct_only without a CTA."
        ),
    ] = None,
    weights: options.Weights = None,
    ncct_series: options.Series = None,
    cta_series: options.Series = None,
    device: options.Device = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
) -> None:
    """Find, segment and measure the clot of an acute stroke."""
    inputs = sum(given is not None for given in (study, ncct, cases))
    one_case_options = point or ncct_series or cta_series
    if inputs != 1 or (cta and not ncct) or (cases and one_case_options) or (shard and not cases):
        raise typer.BadParameter("Give a study; or --ncct, with --cta if there is one; or --cases.")
    changes = options.parse_settings(settings, device)

    def load() -> "Runner":
        options.require_bundle(model)
        use_threads(threads)
        from thrombus.stroke.runners import stroke_runner

        return stroke_runner(model, weights, changes)

    scans = {"ncct": ncct or study, "cta": cta or study, "ncct_series": ncct_series, "cta_series": cta_series}
    _run(load, cases, shard, scans | {"point": point}, output)


@commands.command()
def aaa(
    output: options.Output,
    cta: options.AorticCta = None,
    cases: options.Cases = None,
    shard: options.Shard = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="The folder of your own bundle.")] = "aaa",
    weights: options.Weights = None,
    series: options.Series = None,
    device: options.Device = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
) -> None:
    """Segment and measure an abdominal aortic aneurysm and its thrombus, in a CTA of any extent."""
    if (cta is None) == (cases is None) or (cases and series) or (shard and not cases):
        raise typer.BadParameter("Give either a scan or --cases.")
    changes = options.parse_settings(settings, device)

    def load() -> "Runner":
        options.require_bundle(model)
        use_threads(threads)
        from thrombus.pipeline.bundle import load_runner

        return load_runner(model, weights, changes)

    _run(load, cases, shard, {"cta": cta, "cta_series": series}, output)


def _run(
    load: Callable[[], "Runner"], cases: Path | None, shard: str | None, scans: dict[str, Any], output: Path
) -> None:
    from thrombus.cli.running import load_and_run
    from thrombus.datasets.cases import requested_cases

    with errors_as_one_line():
        load_and_run(load, requested_cases(cases, shard, **scans), output)
