"""The application that MONAI Deploy packages."""

import shutil
from pathlib import Path
from typing import Any

from thrombus.export.needs import bundles_used_by, pinned, requirements_of
from thrombus.export.package import PACKAGE, copy_package
from thrombus.files import write_text
from thrombus.pipeline.catalogue import AAA_BUNDLE, NCCT_BUNDLE, STROKE_BUNDLE

DEPLOY_MAIN = """from pathlib import Path

from {package}.hosts.deploy.app import main

if __name__ == "__main__":
    main({task!r}, {weights})
"""


def write_application(root: Path, folder: Path, card: dict[str, Any], weights: Path | None) -> None:
    task = "aaa" if root.name == AAA_BUNDLE else "stroke"
    package = copy_package(
        bundles_used_by(root) | ({STROKE_BUNDLE, NCCT_BUNDLE} if task == "stroke" else set()), folder
    )
    if chosen := weights or (root.name != STROKE_BUNDLE and root / "models" / "model.pt"):
        shutil.copyfile(chosen, folder / "model.pt")
    located = 'Path(__file__).with_name("model.pt")' if chosen else None
    write_text(folder / "__main__.py", DEPLOY_MAIN.format(package=package, task=task, weights=located))
    write_text(folder / "__init__.py", "")
    host = PACKAGE / "hosts" / "deploy"
    write_text(
        folder / "app.yaml",
        (host / "app.yaml").read_text().format(name=card["name"], version=card["version"]),
    )
    write_text(
        folder / "requirements.txt", pinned(requirements_of(root)) + (host / "requirements.txt").read_text()
    )
    shutil.copyfile(root / "LICENSE", folder / "LICENSE")
