"""Making a study folder from a case list. This needs no MONAI Label."""

import json
from pathlib import Path

from thrombus.aorta.preprocessing import ReadCta
from thrombus.datasets.cases import CaseEntry
from thrombus.datasets.studies import TASKS_FILE, app_folder, cta_folder, recorded_tasks
from thrombus.files import replacing, write_text
from thrombus.pipeline.runner import Attempt
from thrombus.report.folder import folder_name
from thrombus.scan.labels import load_label
from thrombus.scan.nifti import write_nifti
from thrombus.stroke.preprocessing import aligning_steps


def add_case(entry: CaseEntry, studies: Path) -> None:
    """A case that is already there is left alone. The CTA keeps its voxels, and is aligned by its affine."""
    name = f"{folder_name(entry.name)}.nii.gz"
    if (studies / name).exists():
        return
    attempt = Attempt({"entry": entry})
    attempt.apply(aligning_steps(needs_cta=False) if entry.ncct else [ReadCta()])
    case = attempt.case
    volumes = {cta_folder(studies) / name: case.aligned_cta if entry.ncct else None}
    if entry.label and not (final := studies / "labels" / "final" / name).exists():
        label = load_label(entry.label, case.scan.grid, entry.label_value)
        volumes[final] = label.with_array(label.array.view("uint8"))
    tasks = recorded_tasks(studies) | {name: "stroke" if entry.ncct else "aaa"}
    write_text(app_folder(studies) / TASKS_FILE, json.dumps(tasks, indent=2))
    for path, volume in (volumes | {studies / name: case.scan}).items():
        if volume:
            with replacing(path) as draft:
                write_nifti(draft, volume)
