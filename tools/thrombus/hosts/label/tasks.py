"""What MONAI Label calls to segment an image and to train."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from fastapi import HTTPException
from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.train import TrainTask

from thrombus.api import warm
from thrombus.datasets.cases import single_case
from thrombus.errors import InputError, ThrombusError
from thrombus.files import digest, replacing, stamp
from thrombus.hosts.label.models import LabelModel
from thrombus.pipeline.bundle import load_runner
from thrombus.report.tables import write_csv
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.training.checkpoints import BEST_FILE
from thrombus.training.run import configure, train

UNPROCESSABLE = 422


@contextmanager
def _as_http_error() -> Iterator[None]:
    """MONAI Label answers any other error with a bare 500."""
    try:
        yield
    except ThrombusError as error:
        raise HTTPException(UNPROCESSABLE, f"{error.status}: {error}") from error


class Segment(InferTask):
    def __init__(self, model: LabelModel, *, click: bool) -> None:
        description = "Segments the clot at the last click." if click else "Finds and segments thrombus."
        super().__init__(
            InferType.DEEPGROW if click else InferType.SEGMENTATION, {"thrombus": 1}, 3, description
        )
        self.model = model

    def is_valid(self) -> bool:
        return bool(self.model.fitting_images())

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        image, clicks = Path(request["image"]), request.get("foreground")
        with _as_http_error():
            point = load_scan(image).grid.to_world(clicks[-1][:3]).tolist() if clicks else None
            entry = single_case(**self.model.scans_of(image), point=point)
            result = warm(load_runner, self.model.name, self.model.weights).segment(entry)
        if result.thrombus is None:
            raise HTTPException(UNPROCESSABLE, f"{result.status}: {result.reason}")
        with NamedTemporaryFile(suffix=".nii.gz", delete=False) as file:  # the server deletes it once sent
            path = Path(file.name)
        write_nifti(path, result.thrombus, qform=result.scan.qform if result.scan else None)
        return str(path), result.record | {"label_names": self.labels}


class FineTune(TrainTask):
    """Always from the starter weights, on all the submitted labels."""

    def __init__(self, model: LabelModel) -> None:
        super().__init__(f"Fine-tunes {model.name} on the submitted labels.")
        self.model = model

    def config(self) -> dict[str, Any]:
        return {"max_epochs": 5, "steps_per_epoch": 100, "simulated_share": 0.25}

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        labelled = datastore.get_labeled_images()
        rows: list[dict[str, Any]] = [
            {"case": image, "label": Path(datastore.get_label_uri(image, "final"))}
            | self.model.scans_of(path)
            for image, path in self.model.fitting_images().items()
            if image in labelled
        ]
        settings = {key: request.get(key, default) for key, default in self.config().items()}
        settings["epochs"] = settings.pop("max_epochs")
        models = self.model.trained.parent
        folder = models / f"{self.model.name}-{digest(settings, [stamp(row['label']) for row in rows])[:8]}"
        with _as_http_error():
            if not rows:
                raise InputError(f"No image that fits {self.model.name} has a label. Submit one first.")
            # A lone case has to validate itself.
            write_csv(folder / "cases.csv", rows if len(rows) > 1 else [*rows, rows[0] | {"case": "again"}])
            places = {"cases": folder / "cases.csv", "output_dir": folder, "cache_dir": models / "cache"}
            score = train(configure(self.model.name, {**places, **settings, "workers": 0}))
        with replacing(self.model.trained) as draft:
            shutil.copyfile(folder / BEST_FILE, draft)
        return {"best_metric": score, "cases": len(rows), "weights": str(self.model.trained)}
