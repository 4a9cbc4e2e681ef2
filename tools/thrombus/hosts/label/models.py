"""A bundle as MONAI Label serves it: which images it fits, and which weights it uses now."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thrombus.datasets.studies import app_folder, cta_beside, recorded_tasks

MODELS = ("weighted_sum", "concat", "add", "unet", "ncct_only", "aaa")


@dataclass(frozen=True)
class LabelModel:
    name: str
    studies: Path
    datastore: Any

    @property
    def trained(self) -> Path:
        """Where fine-tuned weights go. The starter's are never touched."""
        return app_folder(self.studies) / "model" / f"{self.name}.pt"

    @property
    def weights(self) -> Path | None:
        return self.trained if self.trained.is_file() else None

    def fitting_images(self) -> dict[str, Path]:
        """By id. An image that was added by other means could be a head or an abdomen."""
        tasks, fitting = recorded_tasks(self.studies), {}
        for image in self.datastore.list_images():
            path = Path(self.datastore.get_image_uri(image))
            task = "stroke" if cta_beside(path) else tasks.get(path.name)
            fits = {"aaa": task != "stroke", "ncct_only": task != "aaa"}
            if fits.get(self.name, cta_beside(path)):
                fitting[image] = path
        return fitting

    def scans_of(self, image: Path) -> dict[str, Any]:
        return {"cta": image} if self.name == "aaa" else {"ncct": image, "cta": cta_beside(image)}
