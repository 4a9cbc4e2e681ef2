"""The app: every model that fits the study folder, to run and to train."""

from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp

from thrombus import __version__
from thrombus.hosts.label.models import MODELS, LabelModel
from thrombus.hosts.label.tasks import FineTune, Segment


class ThrombusApp(MONAILabelApp):
    def __init__(self, app_dir: str, studies: str, conf: dict[str, str]) -> None:
        description = "Thrombus on CT. For research use only."
        super().__init__(
            app_dir, studies, conf, name="thrombus-bundles", description=description, version=__version__
        )

    def _models(self) -> list[LabelModel]:
        return [LabelModel(name, Path(self.studies), self.datastore()) for name in MODELS]

    def init_infers(self) -> dict[str, Any]:
        """Viewers offer clicks only to models of type deepgrow."""
        plain = {model.name: Segment(model, click=False) for model in self._models()}
        clicked = {f"{m.name}_click": Segment(m, click=True) for m in self._models() if m.name != "aaa"}
        return plain | clicked

    def init_trainers(self) -> dict[str, Any]:
        return {model.name: FineTune(model) for model in self._models() if model.fitting_images()}
