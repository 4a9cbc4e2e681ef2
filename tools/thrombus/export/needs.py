"""What a bundle needs in order to run: other bundles, and packages."""

import json
import re
from pathlib import Path
from typing import Any

from thrombus.pipeline.catalogue import LOCATOR_BUNDLE

# By their keys in metadata.json.
CORE_PACKAGES = {"monai": "monai_version", "torch": "pytorch_version", "numpy": "numpy_version"}


def bundles_used_by(root: Path) -> set[str]:
    text = (root / "configs" / "inference.json").read_text(encoding="utf-8")
    named = set(re.findall(r"thrombus\.bundles\.(\w+)", text))
    return named | {LOCATOR_BUNDLE} if "LocateOcclusion" in text else named


def metadata_of(root: Path) -> dict[str, Any]:
    return json.loads((root / "configs" / "metadata.json").read_bytes())


def requirements_of(root: Path) -> dict[str, str]:
    metadata = metadata_of(root)
    versions = {name: metadata[key] for name, key in CORE_PACKAGES.items()}
    versions |= metadata["required_packages_version"]
    return {name: version for name, version in versions.items() if name != "thrombus-bundles"}


def pinned(requirements: dict[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in requirements.items())
