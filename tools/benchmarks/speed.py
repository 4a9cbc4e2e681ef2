"""`make bench`. Name some of its parts to run only those."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from aaa_speed import time_aneurysm
from commands import time_commands_on, time_other_commands
from hosts import hosts_are_set_up, time_deploy, time_label
from interfaces import time_inference, time_refusals
from scans import write_inputs
from stroke_speed import time_stroke
from timing import print_machine
from training_speed import time_step, time_training

PARTS = ("stroke", "aaa", "interfaces", "commands", "training", "hosts")


def main(folder: Path, parts: set[str]) -> None:
    print_machine()
    inputs = write_inputs(folder)
    if "stroke" in parts:
        time_stroke(inputs["large head"])
    if "aaa" in parts:
        time_aneurysm(inputs["small abdomen"], inputs["large abdomen"])
    if "interfaces" in parts:
        time_refusals(folder)
    if "commands" in parts:
        time_other_commands([inputs["small head"], inputs["small abdomen"]], folder)
    if "training" in parts:
        time_step()
    on_each_input = [
        ("interfaces", time_inference),
        ("commands", time_commands_on),
        ("training", time_training),
        ("hosts", time_label),
        ("hosts", time_deploy),
    ]
    for part, time_it in on_each_input:
        for given in inputs.values() if part in parts else ():
            time_it(given)


if __name__ == "__main__":
    wanted = set(sys.argv[1:] or PARTS)
    if not wanted <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    if "hosts" in wanted and not hosts_are_set_up():
        print("MONAI Label and Deploy are timed once make test-hosts has set them up.")
        wanted.remove("hosts")
    with TemporaryDirectory() as scratch:
        main(Path(scratch), wanted)
