"""`thrombus simulate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.cli.console import errors_as_one_line, out, progress_bar
from thrombus.cli.options import Backgrounds
from thrombus.errors import InputError

commands = typer.Typer(
    name="simulate", help="Write simulated scans, labels and a case list.", no_args_is_help=True
)

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the scans and cases.csv.")]
Count = Annotated[int, typer.Option(min=1, help="How many cases.")]
Seed = Annotated[int, typer.Option(min=0, help="One seed always gives the same cases.")]
Healthy = Annotated[
    float, typer.Option(min=0, max=1, metavar="SHARE", help="Of the cases, those without thrombus.")
]


@commands.command()
def stroke(
    output: Output,
    count: Count = 1,
    seed: Seed = 0,
    healthy: Healthy = 0,
    backgrounds: Backgrounds = None,
    point_error: Annotated[
        float, typer.Option(min=0, metavar="MM", help="Move each point up to this far.")
    ] = 0,
) -> None:
    """Heads with a clot: NCCT, CTA, label and the occlusion point."""
    from thrombus.simulate.head.background import procedural_background, real_backgrounds
    from thrombus.simulate.head.case import simulate_stroke

    with errors_as_one_line():
        heads = real_backgrounds(backgrounds) if backgrounds else [procedural_background()]
        simulate_case = partial(simulate_stroke, backgrounds=heads, point_error_mm=point_error)
        _write(simulate_case, output, count, seed, healthy)


@commands.command()
def aaa(
    output: Output,
    count: Count = 1,
    seed: Seed = 0,
    healthy: Healthy = 0,
    backgrounds: Backgrounds = None,
    only: Annotated[
        str, typer.Option(metavar="PREFIX", help="Use only backgrounds whose names start so.")
    ] = "",
) -> None:
    """Abdomens with an aneurysm, some of them stented: CTA and label."""
    from thrombus.simulate.abdomen.background import real_backgrounds
    from thrombus.simulate.abdomen.case import simulate_aaa

    with errors_as_one_line():
        real = real_backgrounds(backgrounds) if backgrounds else []
        bodies = [body for body in real if body.aorta_slices.size and body.name.startswith(only)]
        if backgrounds and not bodies:
            raise InputError(
                f"{backgrounds}: no scan named {only}* has a centreline. See docs/simulation.md."
            )
        _write(partial(simulate_aaa, backgrounds=bodies), output, count, seed, healthy)


def _write(simulate_case: Callable[..., Any], output: Path, count: int, seed: int, healthy: float) -> None:
    from thrombus.simulate.case import CASE_LIST, write_cohort

    with progress_bar() as bar:
        written = write_cohort(output, simulate_case, count=count, seed=seed, healthy_share=healthy)
        names = list(bar.track(written, total=count, description="Simulating"))
    out.print(f"Wrote {len(names)} simulated cases, listed in {output / CASE_LIST}")
