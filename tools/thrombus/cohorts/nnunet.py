"""nnU-Net datasets of either version, and the Medical Segmentation Decathlon's."""

import json
import re
from pathlib import Path
from typing import Any

from thrombus.cohorts.listing import Listing, Row, Task, role_of
from thrombus.errors import InputError
from thrombus.scan.labels import THROMBUS_NAMES
from thrombus.scan.read import is_dicom_source, reading, scan_name


def list_nnunet(source: Path, task: Task | None, label_value: str | None) -> Listing:
    path, listing = source / "dataset.json", Listing("an nnU-Net or Decathlon dataset")
    if not path.is_file():
        return listing
    with reading(path):
        description = json.loads(path.read_bytes())
    named = description.get("channel_names") or description.get("modality") or {"0": "CT"}
    channels, has_channels = _channels(named, task, listing), _files_are_channels(source)
    value = label_value or _thrombus_class(path, description.get("labels", {}))
    for suffix, split in (("Tr", None), ("Ts", "test")):
        labels = {scan_name(file): file for file in _images(source / f"labels{suffix}")}
        rows: dict[str, Row] = {}
        for file in _images(source / f"images{suffix}"):
            numbered = re.fullmatch(r"(.+)_(\d{4})", scan_name(file))
            name, channel = scan_name(file), 0
            if numbered and has_channels:
                name, channel = numbered[1], int(numbered[2])
            row = rows.setdefault(name, {"case": name, "split": split})
            if channel in channels:
                row[channels[channel]] = file
        for name, row in rows.items():
            if len(channels) > 1 and "cta" not in row:
                raise InputError(
                    f"{row['ncct']}: it has no file for its CTA. Save each scan as a file of its own."
                )
            listing.rows.append(row | {"label": labels.get(name), "label_value": value})
    return listing


def _files_are_channels(source: Path) -> bool:
    """A Decathlon file has no channel number, though its case number may look like one."""
    images, labels = ({*map(scan_name, _images(source / name))} for name in ("imagesTr", "labelsTr"))
    return all(re.search(r"_000\d$", name) for name in images) and not images & labels


def _images(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if not is_dicom_source(file))


def _channels(names: dict[str, str], task: Task | None, listing: Listing) -> dict[int, str]:
    roles = {int(number): role_of(name) for number, name in names.items()}
    if len(roles) == 1:
        return {0: "ncct" if task == "stroke" or (task is None and roles[0] == "ncct") else "cta"}
    known = {number: role for number, role in roles.items() if role in ("ncct", "cta")}
    if sorted(known.values()) != ["cta", "ncct"]:
        first = "cta" if known.get(0) == "cta" or known.get(1) == "ncct" else "ncct"
        known = {0: first, 1: "ncct" if first == "cta" else "cta"}
        listing.notes.append(
            f"Channel 0 is taken as the {first.upper()}. thrombus check finds out if that is wrong."
        )
    return {number: role for number, role in known.items() if task != "aaa" or role == "cta"}


def _thrombus_class(path: Path, labels: dict[str, Any]) -> str | None:
    pairs = [(key, value) if key.isdigit() else (str(value), key) for key, value in labels.items()]
    classes = {number: name for number, name in pairs if number != "0" and name != "ignore"}
    named = [number for number, name in classes.items() if THROMBUS_NAMES.search(name) and number.isdigit()]
    if len(classes) > 1 and len(named) != 1:
        listed = ", ".join(f"{number} {name}" for number, name in classes.items())
        raise InputError(f"{path}: it has several classes ({listed}). Name the thrombus with --label-value.")
    return named[0] if len(classes) > 1 else None
