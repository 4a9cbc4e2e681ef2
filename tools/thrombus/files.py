"""Writing files so that a reader, or a crash, never meets half of one; and telling files apart."""

import glob
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

DRAFT_PREFIX = ".draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft with the same name, which takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:24]


def files_in(path: Path) -> list[Path]:
    """The file itself, or every file under a folder."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def content_digest(path: Path) -> str:
    """The same for the same bytes, wherever they lie."""
    parts = []
    for file in _parts_of(path):
        with file.open("rb") as stream:
            parts.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digest(sorted(parts))


def stamp(path: Path) -> str:
    """Changes whenever a file does, or any file in a folder, and is far quicker than reading them."""
    stats = [(file.name, file.stat()) for file in _parts_of(path)]
    return digest(path.resolve(), [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])


def _parts_of(path: Path) -> list[Path]:
    """A detached header counts with its voxels."""
    companions = path.parent.glob(f"{glob.escape(path.stem)}.*") if path.suffix in (".mhd", ".nhdr") else []
    return sorted(filter(Path.is_file, {*files_in(path), *companions}))
