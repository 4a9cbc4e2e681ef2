"""The `thrombus` command. Heavy imports wait until the arguments have been checked."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from thrombus.cli.console import errors_as_one_line, finish, out
from thrombus.cli.simulate import simulate
from thrombus.errors import InputError

app = typer.Typer(
    help="Segment thrombus on CT. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(simulate, name="simulate")

SCAN_HELP = "a DICOM folder or zip, or a NIfTI, NRRD or MetaImage file."
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each case.")]
Cases = Annotated[Path | None, typer.Option(metavar="CSV", help="A case list, in place of one case.")]
Weights = Annotated[Path | None, typer.Option(metavar="FILE", help="In place of the starter weights.")]
Series = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="Which DICOM series, such as 4, or 4b for a phase.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1... CUDA by default, when present.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads. All cores by default.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of inference.json.")
]


@app.command()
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
    _segment(model, weights, _parsed(settings, device), threads, cases, one_case, output)


@app.command()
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
    _segment("aaa_thrombus_biclstm", weights, _parsed(settings, device), threads, cases, one_case, output)


@app.command()
def evaluate(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The output folder of each run.")],
    cases: Annotated[Path, typer.Option(metavar="CSV", help="The case list, with labels.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the tables and report.")
    ],
) -> None:
    """Score saved results against labels, and compare runs."""
    from thrombus.cli.scoring import score_and_print
    from thrombus.datasets.cases import read_cases

    with errors_as_one_line():
        score_and_print(runs, read_cases(cases), output)


@app.command()
def demo(output: Output = Path("demo"), threads: Threads = None) -> None:
    """Simulate a stroke and an aneurysm, segment both, and draw them beside the truth."""
    from thrombus.demo import run_demo

    _use_threads(threads)
    with errors_as_one_line():
        for line in run_demo(output):
            out.print(line)


def _parsed(settings: list[str] | None, device: str | None) -> dict[str, Any]:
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


def _use_threads(threads: int | None) -> None:
    if threads:
        import SimpleITK as sitk
        import torch

        torch.set_num_threads(threads)
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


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

    _use_threads(threads)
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
