"""The `run` of each config, for `python -m monai.bundle run`."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

from monai.bundle import ConfigParser
from monai.data import Dataset

from thrombus.cli.console import errors_as_one_line, finish
from thrombus.cli.process import use_huge_pages
from thrombus.cli.running import run_with_progress
from thrombus.cli.scoring import score_and_print
from thrombus.datasets.cases import read_cases, require_labels
from thrombus.errors import InputError, cause_of
from thrombus.pipeline.bundle import load_runner, unknown_setting
from thrombus.pipeline.runner import CaseRunner

MONAI_OPTIONS = (
    "run_id",
    "init_id",
    "final_id",
    "meta_file",
    "config_file",
    "logging_file",
    "tracking",
    "args_file",
)


def guard(bundle_root: str, config: str) -> None:
    """MONAI would ignore a misspelt option, and bury a refusal under hundreds of lines of traceback."""
    if getattr(sys.modules["__main__"].__spec__, "parent", None) != "monai.bundle":
        return  # the process belongs to another program
    sys.excepthook = _report
    use_huge_pages()
    options = re.findall(r"(?:^|\0)--([A-Za-z][\w-]*)(?:[=\0]([^\0]*))?", "\0".join(sys.argv))
    named = dict(options).get("config_file", "").strip("[]").split(",")
    paths = [Path(bundle_root, "configs", f"{config}.json"), *(Path(name.strip(" '\"")) for name in named)]
    known = {
        *MONAI_OPTIONS,
        *(key for path in paths if path.is_file() for key in ConfigParser.load_config_file(path)),
    }
    for option, _ in options:
        if option.replace("-", "_") not in known:
            raise unknown_setting(option, known)


def _report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if cause := cause_of(error):
        with errors_as_one_line():
            raise cause
    sys.__excepthook__(kind, error, traceback)


def run_inference(runner: CaseRunner, dataset: Dataset, cases: str | None, output_dir: str | Path) -> None:
    with errors_as_one_line():
        if not dataset.data and not cases:
            raise InputError("No scan was given. Give a scan, or a case list.")
        finish(run_with_progress(runner, dataset.data, Path(str(output_dir))))


def run_evaluation(
    bundle: str, cases: str | None, output_dir: str, weights: str | None, settings: Mapping[str, Any]
) -> None:
    """Segment a labelled case list, then score it."""
    with errors_as_one_line():
        if cases is None:
            raise InputError("No case list was given. Add --cases cases.csv.")
        entries, folder = read_cases(cases), Path(str(output_dir))
        require_labels(entries)
        runner = load_runner(Path(bundle).resolve(), weights, settings)
        statuses = run_with_progress(runner, entries, folder)
        score_and_print([folder], entries, folder)
        finish(statuses)
