"""The layout of a MONAI Label study folder: 3D images, and each NCCT's CTA in a folder beside them."""

from pathlib import Path


def cta_folder(studies: Path) -> Path:
    """Outside the study folder, where MONAI Label would list every file as an image."""
    return studies.with_name(f"{studies.name}_cta")


def cta_beside(ncct: Path) -> Path | None:
    path = cta_folder(ncct.absolute().parent) / ncct.name
    return path if path.is_file() else None
