"""`thrombus measure` and `thrombus compare`."""

import typer

commands = typer.Typer()
