"""The layout of a MONAI Label study folder. All but the 3D images lies beside it, or Label would list it."""

import json
from pathlib import Path

TASKS_FILE = "tasks.json"  # stroke or aaa, for each image's file name


def cta_folder(studies: Path) -> Path:
    return studies.with_name(f"{studies.name}_cta")


def app_folder(studies: Path) -> Path:
    return studies.with_name(f"{studies.name}_app")


def cta_beside(ncct: Path) -> Path | None:
    path = cta_folder(ncct.absolute().parent) / ncct.name
    return path if path.is_file() else None


def recorded_tasks(studies: Path) -> dict[str, str]:
    path = app_folder(studies) / TASKS_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}
