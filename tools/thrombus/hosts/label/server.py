"""Starting MONAI Label on a study folder."""

import json
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

from thrombus.datasets.studies import app_folder
from thrombus.errors import InputError
from thrombus.files import write_text

HOST = "127.0.0.1"


def serve(studies: Path, port: int, origins: list[str]) -> None:
    if not find_spec("monailabel"):
        raise InputError("MONAI Label is not installed here. Set its environment up as in docs/label.md.")
    app = app_folder(studies)
    write_text(app / "main.py", "from thrombus.hosts.label.app import ThrombusApp  # noqa: F401\n")
    options = {
        "app": app,
        "studies": studies,
        "host": HOST,
        "port": port,
        "uvicorn_app": f"{__package__}.asgi:app",
    }
    words = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
    sys.argv[1:] = ["start_server", *words, "--conf", "origins", json.dumps(origins)]
    runpy.run_module("monailabel.main", run_name="__main__")
