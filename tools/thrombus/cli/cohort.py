"""`thrombus series`, `thrombus import` and `thrombus check`."""

import typer

commands = typer.Typer()
