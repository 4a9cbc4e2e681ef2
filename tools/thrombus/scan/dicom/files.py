"""The files of a folder or a zip, alike. A zip is never unpacked, so no copy is left behind."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thrombus.errors import InputError
from thrombus.files import files_in
from thrombus.scan.limits import MAX_UNPACKED_BYTES

type File = Path | zipfile.Path


@contextmanager
def open_files(source: Path) -> Iterator[list[File]]:
    """Hidden files, such as those that macOS adds, are left out."""
    if source.is_dir() or source.suffix.lower() != ".zip":
        yield [file for file in files_in(source) if not file.name.startswith(".")]
        return
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{source}: it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Zip one study.")
        root = zipfile.Path(archive)
        members = (root / name for name in sorted(archive.namelist()) if not name.endswith("/"))
        yield [member for member in members if not member.name.startswith(".")]
