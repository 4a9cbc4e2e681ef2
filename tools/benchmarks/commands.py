"""Every command besides inference and training, as a whole process."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from processes import bundle_run_s, command_s
from scans import Input


def time_commands_on(given: Input) -> None:
    folder, cases = given.folder, given.cases
    commands: dict[str, list[Any]] = {
        "series": ["series", given.study],
        "import": ["import", given.study.parent, "-o", folder / "imported.csv"],
        "check": ["check", cases],
        "measure": ["measure", given.task, "--cases", cases, "-o", folder / "measured"],
    }
    if given.task == "aaa":
        commands["compare"] = ["compare", *[folder / "measured" / "case"] * 2, "-o", folder / "compared"]
    _print_times(str(given), commands)
    seconds = bundle_run_s(given.bundle, "evaluate", "--cases", cases, "--output_dir", folder / "evaluated")
    print(f"{given}, evaluate.json: {seconds:.1f} s")


def time_other_commands(small: Sequence[Input], folder: Path) -> None:
    for given in small:
        task = given.task
        commands: dict[str, list[Any]] = {
            f"simulate {count}": ["simulate", task, "--count", count, "-o", folder / f"{task}{count}"]
            for count in (1, 10)
        }
        commands["export"] = ["export", given.bundle, "-o", folder / "zoo"]
        commands["tables of one case"] = [
            "tables",
            task,
            "--cases",
            given.cases,
            "-o",
            given.folder / "tables",
        ]
        _print_times(task, commands)
    print(f"demo: {command_s('demo', '-o', folder / 'demo'):.1f} s")


def _print_times(title: str, commands: Mapping[str, Sequence[Any]]) -> None:
    for name, arguments in commands.items():
        print(f"{title}, {name}: {command_s(*arguments):.1f} s")
