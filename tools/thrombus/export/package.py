"""A private copy of this package, under a name that no other version of it shares."""

import re
from collections.abc import Iterable
from pathlib import Path

from thrombus.files import content_digest, digest, files_in
from thrombus.pipeline.catalogue import SHIPPED

PACKAGE = Path(__file__).parents[1]
_MODULES = "|".join(sorted({"bundles", *(path.stem for path in PACKAGE.iterdir())} - {"__pycache__"}))
_REFERENCE = re.compile(rf"(?<![\w.-])thrombus(?=\.(?:{_MODULES})\b| import )|(?<=qualname = )thrombus")
LEFT_OUT = ("__pycache__", "export", "label")


def sources_in(folder: Path, under: Path = Path()) -> dict[Path, Path]:
    """From where each file will lie to where it is."""
    files = {file.relative_to(folder): file for file in files_in(folder)}
    return {
        under / place: file
        for place, file in files.items()
        if not {*place.parts} & {*LEFT_OUT} and place.parts[0][0] != "."
    }


def copy_package(bundles: Iterable[str], destination: Path) -> str:
    """With the named shipped bundles, and no others. Returns the copy's name."""
    files = {place: file for place, file in sources_in(PACKAGE).items() if place.parts[0] != "bundles"}
    files[Path("bundles", "__init__.py")] = SHIPPED / "__init__.py"
    for bundle in bundles:
        shipped = sources_in(SHIPPED / bundle, Path("bundles", bundle))
        files |= {place: file for place, file in shipped.items() if "docs" not in place.parts}
    name = (
        f"thrombus_{digest({place.as_posix(): content_digest(file) for place, file in files.items()})[:10]}"
    )
    copy_renamed(files, destination / name, name)
    return name


def copy_renamed(files: dict[Path, Path], destination: Path, name: str) -> None:
    for place, file in files.items():
        content = file.read_bytes()
        if file.suffix in (".py", ".json", ".conf"):
            content = _REFERENCE.sub(name, content.decode()).encode()
        (destination / place).parent.mkdir(parents=True, exist_ok=True)
        (destination / place).write_bytes(content)
