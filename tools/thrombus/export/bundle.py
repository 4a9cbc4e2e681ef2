"""A bundle for a model zoo, or the application that MONAI Deploy packages."""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from thrombus.errors import InputError
from thrombus.export.package import PACKAGE, copy_package, copy_renamed, sources_in
from thrombus.files import DRAFT_PREFIX, write_text
from thrombus.nets.weights import weight_files
from thrombus.pipeline.bundle import (
    AAA_BUNDLE,
    LOCATOR_BUNDLE,
    NCCT_BUNDLE,
    SHIPPED,
    STROKE_BUNDLE,
    find_bundle,
    load_runner,
)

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
DEPLOY_MAIN = """from pathlib import Path

from {package}.hosts.deploy.app import main

if __name__ == "__main__":
    main({task!r}, {weights})
"""


def export_bundle(
    bundle: str | Path, directory: Path, weights: Path | None = None, *, deploy: bool = False
) -> Path:
    """Writes a folder and its zip in `directory`, and returns the folder."""
    root = find_bundle(bundle).resolve()
    if weights and len(weight_files(weights)) > 1:
        raise InputError(f"{weights}: it holds several folds. Give one model.pt.")
    if deploy and root.parent != SHIPPED.resolve():
        raise InputError(
            f"{root}: only the shipped bundles have a Deploy application. Give one, with your weights."
        )
    card = load_runner(root, weights).network.card
    folder = directory / (f"{root.name}_deploy" if deploy else root.name)
    for taken in filter(Path.exists, (folder, folder.with_name(f"{folder.name}.zip"))):
        raise InputError(f"{taken}: it is already there, and is kept. Choose another folder.")
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory, prefix=DRAFT_PREFIX) as scratch:
        draft = Path(scratch, folder.name)
        (_write_application if deploy else _write_bundle)(
            root, draft, card, weights and weight_files(weights)[0]
        )
        archive = Path(shutil.make_archive(str(draft), "zip", scratch, folder.name))
        draft.rename(folder)
        archive.rename(directory / archive.name)
    return folder


def _bundles_used_by(root: Path) -> set[str]:
    text = (root / "configs" / "inference.json").read_text(encoding="utf-8")
    return {*re.findall(r"thrombus\.bundles\.(\w+)", text), *[LOCATOR_BUNDLE] * ("LocateOcclusion" in text)}


def _write_bundle(root: Path, folder: Path, card: dict[str, Any], weights: Path | None) -> None:
    package, shipped = copy_package(_bundles_used_by(root), folder), root.parent == SHIPPED.resolve()
    files = {
        place: file for place, file in sources_in(root).items() if not (shipped and place.suffix == ".py")
    }
    copy_renamed(files | ({Path("models", "model.pt"): weights} if weights else {}), folder, package)
    for name in ("inference", "train"):
        _update(folder / "configs" / f"{name}.json", card["settings"])
    requirements = _requirements(root)
    changes: dict[str, Any] = {
        "required_packages_version": {
            k: v for k, v in requirements.items() if k not in ("monai", "torch", "numpy")
        }
    }
    manual = (root / "docs" / "README.md").read_text(encoding="utf-8")
    if weights:  # the starter's scores and provenance are not theirs
        description = _metadata(root)["description"].partition(" The starter")[0]
        changes |= {
            "data_source": card["trained_on"],
            "description": f"{description} Trained on {card['trained_on']}.",
        }
        manual = re.sub(
            r"(?ms)^## Scores$.*?(?=^## )",
            "## Scores\n\nThese weights have not been scored here.\n\n",
            manual,
        )
        manual = re.sub(
            r"(?m)^\| Starter weights .*$", lambda _: f"| Weights | Trained on {card['trained_on']} |", manual
        )
    _update(folder / "configs" / "metadata.json", changes)
    manual += EXPORTED.format(trained_on=card["trained_on"], package=package)
    write_text(folder / "docs" / "README.md", manual)
    write_text(folder / "README.md", CARD_HEADER + manual)
    write_text(
        folder / "docs" / "data_license.txt", manual.partition("## Credits")[2].partition("\n## ")[0].lstrip()
    )
    write_text(folder / "requirements.txt", _pinned(requirements))


def _write_application(root: Path, folder: Path, card: dict[str, Any], weights: Path | None) -> None:
    task = "aaa" if root.name == AAA_BUNDLE else "stroke"
    package = copy_package(
        _bundles_used_by(root) | ({STROKE_BUNDLE, NCCT_BUNDLE} if task == "stroke" else set()), folder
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
        folder / "requirements.txt", _pinned(_requirements(root)) + (host / "requirements.txt").read_text()
    )
    shutil.copyfile(root / "LICENSE", folder / "LICENSE")


def _metadata(root: Path) -> dict[str, Any]:
    return json.loads((root / "configs" / "metadata.json").read_bytes())


def _requirements(root: Path) -> dict[str, str]:
    metadata = _metadata(root)
    core = {
        "monai": metadata["monai_version"],
        "torch": metadata["pytorch_version"],
        "numpy": metadata["numpy_version"],
    }
    return {
        name: version
        for name, version in (core | metadata["required_packages_version"]).items()
        if name != "thrombus-bundles"
    }


def _pinned(requirements: dict[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in requirements.items())


def _update(path: Path, changes: dict[str, Any]) -> None:
    content = json.loads(path.read_bytes())
    if content | changes != content:  # or it keeps its layout
        write_text(path, json.dumps(content | changes, indent=2))
