"""Every interface and command, as whole processes."""

import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from timing import print_ratio, timed

import thrombus
from thrombus.datasets.cases import CaseEntry
from thrombus.evaluation.cases import score_case
from thrombus.pipeline.bundle import find_bundle, load_runner
from thrombus.pipeline.cohort import run_cohort

ROOT = Path(__file__).parents[2]
COHORT = 20


def python_s(*arguments: Any, environment: str | None = None) -> float:
    python = ROOT / environment / "bin" / "python" if environment else sys.executable
    return timed(lambda: subprocess.run([python, *map(str, arguments)], capture_output=True, check=True))[0]


def command_s(*arguments: Any) -> float:
    return python_s("-m", "thrombus", *arguments)


def time_inference(bundle: str, entry: CaseEntry, folder: Path) -> None:
    runner, root = load_runner(bundle), find_bundle(bundle)
    runner.segment(entry).save(folder / "warm")
    warm_s = timed(lambda: runner.segment(entry).save(folder / "warm"), 3)[0]
    import_s = min(python_s("-c", "import monai") for _ in range(2))
    scans = ["--ncct", entry.ncct, "--cta", entry.cta] if entry.ncct else ["--cta", entry.cta]
    config = ["--bundle_root", root, "--config_file", root / "configs" / "inference.json"]
    processes = {
        "command line": command_s(
            *(["stroke", *scans] if entry.ncct else ["aaa", entry.cta]), "-o", folder / "cli"
        ),
        "monai.bundle run": python_s(
            "-m", "monai.bundle", "run", *config, *scans, "--output_dir", folder / "run"
        ),
    }
    for name, seconds in processes.items():
        print_ratio(f"{bundle}, {name} against import plus warm", seconds, import_s + warm_s, "at most 1.15x")
    print_ratio("import monai against thrombus --help", import_s, command_s("--help"), "10x")
    copies = [replace(entry, name=f"{entry.name}{number}") for number in range(COHORT)]
    cohort_s = timed(lambda: run_cohort(runner, copies, folder / "cohort"))[0] / COHORT
    print_ratio(f"{bundle}, one warm case against each of a cohort", warm_s, cohort_s, "1x")
    print_ratio(
        f"{bundle}, segmenting against scoring",
        warm_s,
        timed(lambda: score_case(folder / "warm", entry))[0],
        "1x",
    )


def time_commands(folder: Path) -> None:
    shutil.copytree(folder / "series", folder / "archive" / "patient")
    commands = {
        "import, 600 slices": ["import", folder / "archive", "-o", folder / "imported.csv"],
        "check, one head": ["check", folder / "head.csv"],
        "simulate, one head": ["simulate", "stroke", "-o", folder / "one_head"],
        "simulate, one abdomen": ["simulate", "aaa", "-o", folder / "one_abdomen"],
        "compare, two results": ["compare", *[folder / "warm" / "abdomen"] * 2, "-o", folder / "compared"],
        "export for Deploy": ["export", "aaa", "--deploy", "-o", folder],
    }
    for name, arguments in commands.items():
        print(f"thrombus {name}: {command_s(*arguments):.1f} s")


def time_hosts(folder: Path) -> None:
    if not all((ROOT / name / "installed").exists() for name in (".venv-label", ".venv-deploy")):
        print("MONAI Label and Deploy are timed once make test-hosts has set them up.")
        return
    deploy = [folder / "aaa_thrombus_biclstm_deploy", "-i", folder / "series", "-o", folder / "deployed"]
    print(f"MONAI Deploy, 600 slices: {python_s(*deploy, environment='.venv-deploy'):.1f} s")
    command_s("label", "prepare", folder / "head.csv", "-o", folder / "studies")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [
        ROOT / ".venv-label" / "bin" / "thrombus",
        "label",
        "serve",
        folder / "studies",
        "--port",
        str(port),
    ]
    url = f"http://127.0.0.1:{port}/infer/weighted_sum?image=head&output=image"

    def request() -> bytes:
        return build_opener(ProxyHandler({})).open(url, b"").read()

    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:  # type: ignore[arg-type]
        try:
            while server.poll() is None:
                try:
                    request()
                    break
                except URLError as error:
                    if not isinstance(error.reason, ConnectionRefusedError):
                        raise
                    time.sleep(0.5)
            label_s = timed(request, 3)[0]
        finally:
            server.kill()
    ncct, cta = (folder / "head" / f"{name}.nii.gz" for name in ("ncct", "cta"))
    own_s = timed(lambda: thrombus.segment_stroke(ncct, cta), 3)[0]
    print_ratio("A warm Label server against the Python function", label_s, own_s, "at most 1.5x")
