"""What an importer finds."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from thrombus.scan.dicom.choice import Role
from thrombus.scan.read import scan_name

type Task = Literal["stroke", "aaa"]
type Row = dict[str, Any]  # by the columns of a case list

SCANS_OF: dict[Task, tuple[Role, ...]] = {"stroke": ("NCCT", "CTA"), "aaa": ("aortic CTA",)}
COLUMNS = {"NCCT": "ncct", "CTA": "cta", "aortic CTA": "cta"}
NAME_PATTERNS = {
    "label": r"labels?|seg\w*|ma?sks?|gt|roi|thromb\w*|clot",
    "lumen": r"lumen",
    "ncct": r"ncct|nect|nc|nativ\w*|plain|unenhanced|non ?con\w*",
    "cta": r"m?cta|ce|cect|angio\w*|arteri\w*",
}


@dataclass
class Listing:
    layout: str
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    key: list[Row] = field(default_factory=list)  # from neutral names to the patients


def role_of(name: str | Path) -> str | None:
    """The column that a file or channel's name points to.

    >>> role_of("CE001_gt-label.nrrd"), role_of("lumen_mask.nii"), role_of("Head NCCT"), role_of("scan.nii")
    ('label', 'lumen', 'ncct', None)
    """
    words = re.sub(r"[\W_\d]+", " ", scan_name(name).lower())
    found = [role for role, pattern in NAME_PATTERNS.items() if re.search(rf"\b({pattern})\b", words)]
    return "lumen" if "lumen" in found else next(iter(found), None)
