"""Timing whole processes."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from timing import timed

from thrombus.pipeline.catalogue import find_bundle


def python_s(*arguments: Any, python: str | Path = sys.executable, exit_code: int = 0) -> float:
    command = [str(word) for word in (python, *arguments)]
    seconds, ended = timed(lambda: subprocess.run(command, capture_output=True, text=True, check=False))
    assert ended.returncode == exit_code, ended.stdout + ended.stderr
    return seconds


def command_s(*arguments: Any, exit_code: int = 0) -> float:
    return python_s("-m", "thrombus", *arguments, exit_code=exit_code)


def bundle_run_s(bundle: str, config: str, *options: Any) -> float:
    root = find_bundle(bundle)
    config_file = root / "configs" / f"{config}.json"
    return python_s(
        "-m", "monai.bundle", "run", "--bundle_root", root, "--config_file", config_file, *options
    )


@cache
def import_monai_s() -> float:
    return min(python_s("-c", "import monai") for _ in range(3))
