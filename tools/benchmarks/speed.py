"""`make bench`. Name some of stroke, aaa, interfaces and training to run only those."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from aaa_speed import time_aneurysm
from interfaces import time_commands, time_hosts, time_inference
from scans import write_abdomen, write_head
from stroke_speed import time_stroke
from timing import print_machine
from training_speed import time_step, time_waiting

from thrombus.datasets.cases import read_cases


def main(folder: Path, parts: list[str]) -> None:
    print_machine()
    write_head(folder)
    write_abdomen(folder)
    head, abdomen = (
        replace(read_cases(folder / f"{name}.csv")[0], point_mm=None) for name in ("head", "abdomen")
    )
    tasks = {"weighted_sum": head, "aaa": abdomen}
    if "stroke" in parts:
        time_stroke(head)
    if "aaa" in parts:
        time_aneurysm(abdomen, folder / "series")
    if "interfaces" in parts:
        for bundle, entry in tasks.items():
            time_inference(bundle, entry, folder)
        time_commands(folder)
        time_hosts(folder)
    if "training" in parts:
        time_step()
        for bundle, entry in tasks.items():
            time_waiting(bundle, entry, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or ["stroke", "aaa", "interfaces", "training"])
