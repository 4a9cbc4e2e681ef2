"""The `thrombus` command. Heavy imports wait until the arguments have been checked."""

from pathlib import Path

import typer

from thrombus.cli import cohort, compare, evaluate, hosts, measure, segment, simulate, tables, train
from thrombus.cli.console import errors_as_one_line, out
from thrombus.cli.options import Output, Threads
from thrombus.cli.process import run_as_process, use_threads

app = typer.Typer(
    help="Segment and measure thrombus on CT. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (segment, measure, compare, cohort, train, evaluate, tables, hosts, simulate):
    app.add_typer(group.commands)


@app.command()
def demo(output: Output = Path("demo"), threads: Threads = None) -> None:
    """Simulate a stroke and an aneurysm, segment both, and draw them beside the truth."""
    use_threads(threads)
    from thrombus.demo import run_demo

    with errors_as_one_line():
        for line in run_demo(output):
            out.print(line)


def main() -> None:
    run_as_process(lambda: app(prog_name="thrombus"))
