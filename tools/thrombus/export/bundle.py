"""Writing an export whole or not at all, as a folder and a zip."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from thrombus.errors import InputError
from thrombus.export.deploy import write_application
from thrombus.export.zoo import write_zoo_bundle
from thrombus.files import DRAFT_PREFIX
from thrombus.nets.weights import weight_files
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.catalogue import (
    SHIPPED,
    find_bundle,
)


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
        write = write_application if deploy else write_zoo_bundle
        write(root, draft, card, weights and weight_files(weights)[0])
        archive = Path(shutil.make_archive(str(draft), "zip", scratch, folder.name))
        draft.rename(folder)
        archive.rename(directory / archive.name)
    return folder
