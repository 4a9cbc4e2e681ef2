"""Measuring an aneurysm whose thrombus a user drew or corrected."""

from functools import cached_property

from thrombus.aorta.preprocessing import AortaCase
from thrombus.aorta.reporting import onto_scan, report_sac
from thrombus.nets.tensors import as_volume
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.pipeline.runner import Attempt, CaseRunner, Runner
from thrombus.report.result import Result
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label


class SacMeasurer(Runner):
    @cached_property
    def starter(self) -> CaseRunner:
        return load_runner(AAA_BUNDLE)

    def process(self, attempt: Attempt) -> Result:
        entry = attempt.data["entry"]
        if entry.lumen:
            attempt.apply(self.starter.preprocessing.transforms)
        else:
            self.starter.predict(attempt)
            attempt.apply(self.starter.postprocessing.transforms[:-1])
        case: AortaCase = attempt.case
        grid = case.scan.grid
        with attempt.timing("measure"):
            if entry.lumen:
                lumen: Volume | None = load_label(entry.lumen, grid)
            else:
                maps = as_volume(attempt.data["pred"])
                thrombus, sac = maps.array
                lumen = onto_scan(maps.with_array(sac - thrombus), grid)
                case.warnings.append(
                    "The lumen is model-labelled. Give a lumen mask to measure only your own."
                )
            case.model, case.certainty = None, 1
            drawn = load_label(entry.drawn, grid, entry.label_value)
            return report_sac(case, drawn, lumen, "only the given mask, which is empty")
