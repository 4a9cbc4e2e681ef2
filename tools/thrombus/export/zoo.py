"""A bundle as a model zoo wants it."""

import json
import re
from pathlib import Path
from typing import Any

from thrombus.export.needs import CORE_PACKAGES, bundles_used_by, metadata_of, pinned, requirements_of
from thrombus.export.package import copy_package, copy_renamed, sources_in
from thrombus.files import write_text
from thrombus.pipeline.catalogue import SHIPPED

CARD_HEADER = """---
license: apache-2.0
library_name: monai
pipeline_tag: image-segmentation
tags: [monai, medical, ct, thrombus]
---

"""
EXPORTED = """
## This export

The weights were trained on {trained_on}. The folder `{package}` is a private copy of the shared code, so
only the packages in `requirements.txt` are needed. With `highdicom`, DICOM input also gets a SEG and
an SR. Before `monai.bundle.load`, put this bundle's folder on `sys.path`.

There is no TorchScript model, and `ckpt_export` does not apply: the network alone cannot give a mask,
since the inferer decides from each answer where to look next, and PyTorch 2.16 drops TorchScript.
"""


def write_zoo_bundle(root: Path, folder: Path, card: dict[str, Any], weights: Path | None) -> None:
    package, shipped = copy_package(bundles_used_by(root), folder), root.parent == SHIPPED.resolve()
    files = {
        place: file for place, file in sources_in(root).items() if not (shipped and place.suffix == ".py")
    }
    copy_renamed(files | ({Path("models", "model.pt"): weights} if weights else {}), folder, package)
    for name in ("inference", "train"):
        _update(folder / "configs" / f"{name}.json", card["settings"])
    requirements = requirements_of(root)
    further = {name: version for name, version in requirements.items() if name not in CORE_PACKAGES}
    changes: dict[str, Any] = {"required_packages_version": further}
    manual = (root / "docs" / "README.md").read_text(encoding="utf-8")
    if weights:  # the starter's scores and provenance are not theirs
        trained_on = card["trained_on"]
        description = metadata_of(root)["description"].partition(" The starter")[0]
        changes |= {"data_source": trained_on, "description": f"{description} Trained on {trained_on}."}
        manual = _without_starter(manual, trained_on)
    _update(folder / "configs" / "metadata.json", changes)
    manual += EXPORTED.format(trained_on=card["trained_on"], package=package)
    write_text(folder / "docs" / "README.md", manual)
    write_text(folder / "README.md", CARD_HEADER + manual)
    write_text(
        folder / "docs" / "data_license.txt", manual.partition("## Credits")[2].partition("\n## ")[0].lstrip()
    )
    write_text(folder / "requirements.txt", pinned(requirements))


def _without_starter(manual: str, trained_on: str) -> str:
    unscored = "## Scores\n\nThese weights have not been scored here.\n\n"
    manual = re.sub(r"(?ms)^## Scores$.*?(?=^## )", unscored, manual)
    return re.sub(r"(?m)^\| Starter weights .*$", lambda _: f"| Weights | Trained on {trained_on} |", manual)


def _update(path: Path, changes: dict[str, Any]) -> None:
    content = json.loads(path.read_bytes())
    if content | changes != content:  # or it keeps its layout
        write_text(path, json.dumps(content | changes, indent=2))
