"""`thrombus compare`."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thrombus.cli import options
from thrombus.cli.console import errors_as_one_line, out
from thrombus.cli.process import use_image_threads, use_threads

if TYPE_CHECKING:
    from thrombus.pipeline.runner import Runner

commands = typer.Typer()

Visit = Annotated[Path, typer.Argument(help="A CTA, or its folder of results.")]
LINES = {"diameter_mm": ("Diameter", " mm"), "volume_percent": ("Sac volume", "%")}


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
    from thrombus.datasets.cases import single_case
    from thrombus.report.folder import REPORT_FILE, RESULT_FILE

    @cache
    def runner() -> "Runner":
        use_threads(threads)
        from thrombus.pipeline.bundle import load_runner

        return load_runner("aaa", weights, options.parse_settings(None, device))

    def visit(path: Path, name: str) -> comparison.Visit:
        if not (path / RESULT_FILE).is_file():
            path = replace(runner().segment(single_case(cta=path)), case=name, input_id=None).save(output)
        return comparison.Visit.read(path)

    use_image_threads(threads)
    with errors_as_one_line():
        comparison.remove_old_verdict(output)
        changes = comparison.compare_visits(visit(earlier, "earlier"), visit(later, "later"), output)
    for name, change in changes.items():
        title, unit = LINES[name]
        out.print(f"{title}: {change.reason or f'{change.verdict}, {change.change:+.1f}{unit}'}")
    out.print(f"Report: {output / REPORT_FILE}")
