"""The answer for one case."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from monai.data import MetaTensor

from thrombus.errors import InputError
from thrombus.files import replacing
from thrombus.report.folder import MASK_FILE, RESULT_FILE, SCAN_FILE, case_folder, read_record
from thrombus.scan.grid import Scan, Volume
from thrombus.scan.nifti import write_nifti

FORMAT = 1
INTERRUPTED = "The run stopped while this case was being saved. Run it again."


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """`status` is thrombus, none_found, inconclusive or failed. Only the first two have a mask."""

    status: str
    reason: str | None = None
    case: str = "case"
    input_id: str | None = None  # set when the case is named after its file, to tell namesakes apart
    warnings: tuple[str, ...] = ()
    model: dict[str, str] | None = None
    measurements: dict[str, float | None] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # further top-level entries of result.json
    seconds: dict[str, float] = field(default_factory=dict)
    scan: Scan | None = field(default=None, repr=False)
    thrombus: Volume | None = field(default=None, repr=False)

    @property
    def mask(self) -> MetaTensor | None:
        """0 or 1, shaped (1, X, Y, Z), on the grid that `read_scan` gives for the same input."""
        if self.thrombus is None:
            return None
        return MetaTensor(
            torch.from_numpy(self.thrombus.array)[None], affine=torch.tensor(self.thrombus.affine)
        )

    def save(self, directory: str | Path) -> Path:
        """Write this case's own folder in `directory`, in place of any earlier result, and return it."""
        folder = case_folder(Path(directory), self.case, self.input_id)
        volumes: dict[str, Volume] = {}
        if self.thrombus and self.scan:
            volumes = {MASK_FILE: self.thrombus} | ({SCAN_FILE: self.scan} if self.scan.resampled else {})
        listed = read_record(folder).get("files", [])
        earlier = [name for name in (MASK_FILE, SCAN_FILE) if name in listed]
        for name in volumes:
            if name not in earlier and (folder / name).exists():
                raise InputError(
                    f"{folder / name}: no earlier run wrote this file, so it is kept. Save elsewhere."
                )
        # Until every file is whole the record says so, and a crash cannot pair it with the wrong mask.
        unfinished = Result(status="failed", reason=INTERRUPTED, case=self.case, input_id=self.input_id)
        unfinished._write_record(folder, sorted({*earlier, *volumes}))
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        for name, volume in volumes.items():
            with replacing(folder / name) as draft:
                write_nifti(draft, volume, qform=self.scan.qform if self.scan else None)
        self._write_record(folder, list(volumes))
        return folder

    def _write_record(self, folder: Path, files: list[str]) -> None:
        record = {
            "format": FORMAT,
            "case": self.case if self.input_id is None else folder.name,
            "status": self.status,
            "reason": self.reason,
            "warnings": self.warnings,
            "model": self.model,
            "measurements": self.measurements,
            **self.details,
            "seconds": self.seconds,
            "files": files,
            "input_id": self.input_id,
        }
        with replacing(folder / RESULT_FILE) as draft:
            draft.write_text(
                json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False), encoding="utf-8"
            )
