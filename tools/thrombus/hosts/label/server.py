"""Starting MONAI Label on a study folder."""

import json
import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

from thrombus.datasets.studies import app_folder
from thrombus.errors import InputError
from thrombus.files import write_text

HOST = "127.0.0.1"


def serve(studies: Path, port: int) -> None:
    if not find_spec("monailabel"):
        raise InputError("MONAI Label is not installed here. Set its environment up as in docs/label.md.")
    app = app_folder(studies)
    write_text(app / "main.py", "from thrombus.hosts.label.app import ThrombusApp  # noqa: F401\n")
    # By default any web page that the user has open could read the scans from this server.
    os.environ.setdefault("MONAI_LABEL_CORS_ORIGINS", json.dumps([f"http://{HOST}:{port}"]))
    sys.argv[1:] = [
        "start_server",
        "--app",
        str(app),
        "--studies",
        str(studies),
        "--host",
        HOST,
        "--port",
        str(port),
    ]
    runpy.run_module("monailabel.main", run_name="__main__")
