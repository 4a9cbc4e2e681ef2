"""The application for either task. MONAI Deploy's own inference operator would lose the status."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, Operator, OperatorSpec, RuntimeEnv, parse_args

from thrombus.datasets.cases import single_case
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.pipeline.runner import Runner
from thrombus.report.folder import SR_FILE, read_record
from thrombus.report.saving import save_case
from thrombus.stroke.runners import stroke_runner


class SegmentStudy(Operator):
    """Picks the series, reads them with their true geometry, and emits a `Result`."""

    def __init__(self, *arguments: Any, runner: Runner, scans: dict[str, Path], **options: Any) -> None:
        self.runner, self.scans = runner, scans
        super().__init__(*arguments, **options)

    def setup(self, spec: OperatorSpec) -> None:
        spec.output("result")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        entry = replace(single_case(**self.scans), name="study", input_id=None)  # type: ignore[arg-type]
        op_output.emit(self.runner.segment(entry), "result")


class WriteResult(Operator):
    def __init__(self, *arguments: Any, folder: Path, **options: Any) -> None:
        self.folder = folder
        super().__init__(*arguments, **options)

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("result")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        save_case(op_input.receive("result"), self.folder)


class ThrombusApplication(Application):
    def __init__(self, task: str, weights: Path | None, study: Path, output: Path) -> None:
        self.task, self.weights, self.study, self.output = task, weights, study, output
        super().__init__()

    def compose(self) -> None:
        stroke = self.task == "stroke"
        runner = stroke_runner(None, self.weights) if stroke else load_runner(AAA_BUNDLE, self.weights)
        scans = dict.fromkeys(("ncct", "cta") if stroke else ("cta",), self.study)
        segment = SegmentStudy(self, CountCondition(self, 1), runner=runner, scans=scans, name="segment")
        self.add_flow(segment, WriteResult(self, folder=self.output, name="write"), {("result", "result")})


def main(task: str, weights: Path | None) -> None:
    """An inconclusive case exits with 0, since a workflow sends on its SR only after a success."""
    given, defaults = parse_args(sys.argv), RuntimeEnv()
    output = Path(given.output or defaults.output)
    ThrombusApplication(task, weights, Path(given.input or defaults.input), output).run()
    record = read_record(output)
    if record["status"] == "failed" or SR_FILE not in record["files"]:
        sys.exit(f"failed: {record['reason'] or ' '.join(record['warnings'])}")
