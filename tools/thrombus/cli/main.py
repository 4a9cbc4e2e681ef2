"""The `thrombus` command. Heavy imports wait until the arguments have been checked."""

from pathlib import Path

import typer

from thrombus.cli import cohort, evaluate, hosts, measure, segment, tables, train
from thrombus.cli.console import errors_as_one_line, out
from thrombus.cli.options import Output, Threads, use_threads
from thrombus.cli.simulate import simulate

app = typer.Typer(
    help="Segment and measure thrombus on CT. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (segment, measure, cohort, train, evaluate, tables, hosts):
    app.add_typer(group.commands)
app.add_typer(simulate, name="simulate")


@app.command()
def demo(output: Output = Path("demo"), threads: Threads = None) -> None:
    """Simulate a stroke and an aneurysm, segment both, and draw them beside the truth."""
    from thrombus.demo import run_demo

    use_threads(threads)
    with errors_as_one_line():
        for line in run_demo(output):
            out.print(line)
