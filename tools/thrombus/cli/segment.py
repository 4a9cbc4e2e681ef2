"""`thrombus stroke` and `thrombus aaa`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.cli.console import errors_as_one_line, finish
from thrombus.cli.options import (
    SCAN_HELP,
    Cases,
    Device,
    Output,
    Series,
    Settings,
    Threads,
    Weights,
    parse_settings,
    use_threads,
)
from thrombus.errors import InputError

commands = typer.Typer()


@commands.command()
def stroke(
    output: Output,
    ncct: Annotated[Path | None, typer.Option(metavar="PATH", help=f"The unenhanced CT: {SCAN_HELP}")] = None,
    cta: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The CT angiogram of the same visit.")
    ] = None,
    point: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y Z", help="On the clot, in RAS mm of the NCCT."),
    ] = None,
    cases: Cases = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="A bundle's name or folder.")] = "weighted_sum",
    weights: Weights = None,
    ncct_series: Series = None,
    cta_series: Series = None,
    device: Device = None,
    threads: Threads = None,
    settings: Settings = None,
) -> None:
    """Segment the clot of an acute stroke, from an NCCT, a CTA and a point on the clot."""
    if (ncct is None) == (cases is None) or (cases and (cta or point or ncct_series or cta_series)):
        raise typer.BadParameter("Give either --ncct, --cta and --point, or --cases.")
    one_case = {
        "ncct": ncct,
        "cta": cta,
        "point": point,
        "ncct_series": ncct_series,
        "cta_series": cta_series,
    }
    _segment(model, weights, parse_settings(settings, device), threads, cases, one_case, output)


@commands.command()
def aaa(
    output: Output,
    cta: Annotated[Path | None, typer.Argument(metavar="PATH", help=f"The CT angiogram: {SCAN_HELP}")] = None,
    cases: Cases = None,
    weights: Weights = None,
    series: Series = None,
    device: Device = None,
    threads: Threads = None,
    settings: Settings = None,
) -> None:
    """Segment the thrombus of an abdominal aortic aneurysm, from a CTA of any extent."""
    if (cta is None) == (cases is None) or (cases and series):
        raise typer.BadParameter("Give either a scan or --cases.")
    one_case = {"cta": cta, "cta_series": series}
    _segment(
        "aaa_thrombus_biclstm", weights, parse_settings(settings, device), threads, cases, one_case, output
    )


def _segment(
    bundle: str,
    weights: Path | None,
    settings: dict[str, Any],
    threads: int | None,
    cases: Path | None,
    one_case: dict[str, Any],
    output: Path,
) -> None:
    from thrombus.cli.running import run_with_progress
    from thrombus.pipeline.bundle import load_runner
    from thrombus.pipeline.runner import requested_cases
    from thrombus.report.result import Result

    use_threads(threads)
    with errors_as_one_line():
        entries = requested_cases(cases, **one_case)
        try:
            runner = load_runner(bundle, weights, settings)
        except InputError as error:
            if not cases:
                Result(
                    status="failed", reason=str(error), case=entries[0].name, input_id=entries[0].input_id
                ).save(output)
            raise
        finish(run_with_progress(runner, entries, output))
