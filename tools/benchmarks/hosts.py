"""MONAI Label and MONAI Deploy, in the environments that `make test-hosts` sets up."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from interfaces import print_agreement, segment
from processes import command_s, python_s
from scans import Input
from timing import print_ratio, timed
from training_speed import STEPS

from thrombus.report.folder import MASK_FILE

ROOT = Path(__file__).parents[2]
LABEL, DEPLOY = ROOT / ".venv-label", ROOT / ".venv-deploy"


def hosts_are_set_up() -> bool:
    return all((environment / "installed").exists() for environment in (LABEL, DEPLOY))


def time_deploy(given: Input) -> None:
    command_s("export", given.bundle, "--deploy", "-o", apps := given.folder / "apps")
    run = [next(apps.glob("*_deploy")), "-i", given.study, "-o", given.folder / "deployed"]
    # The first run compiles the application's private copy of the package.
    seconds = min(python_s(*run, python=DEPLOY / "bin" / "python") for _ in range(2))
    print(f"{given}, Deploy, from DICOM, as a whole process: {seconds:.1f} s")
    print_agreement(f"{given}, Deploy", given.folder / "deployed" / MASK_FILE, segment(given, dicom=True))


def time_label(given: Input) -> None:
    studies, mask = given.folder / "studies", given.folder / "label_mask.nii.gz"
    print(f"{given}, label prepare: {command_s('label', 'prepare', given.cases, '-o', studies):.1f} s")
    with _label_server(studies) as post:
        path = f"infer/{given.bundle}?image=case&output=image"
        mask.write_bytes(post(path, None))
        label_s = timed(lambda: post(path, None), 3)[0]
        steps = {"max_epochs": 1, "steps_per_epoch": STEPS}
        training_s = timed(lambda: post(f"train/{given.bundle}?run_sync=true", steps))[0]
    own_s, result = timed(lambda: segment(given), 3)
    print_ratio(f"{given}, a warm Label server against Python", label_s, own_s, "at most 1.5x")
    print(f"{given}, Label, training {STEPS} steps: {training_s:.1f} s")
    print_agreement(f"{given}, Label", mask, result)


@contextmanager
def _label_server(studies: Path) -> Iterator[Callable[[str, Any], bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def post(path: str, content: Any) -> bytes:
        body, kind = (
            (json.dumps(content).encode(), {"Content-Type": "application/json"}) if content else (b"", {})
        )
        request = Request(f"http://{address[0]}:{address[1]}/{path}", body, kind)
        return build_opener(ProxyHandler({})).open(request).read()

    command = [
        str(word) for word in (LABEL / "bin" / "thrombus", "label", "serve", studies, "--port", address[1])
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _is_listening(address):
                time.sleep(0.5)
            yield post
        finally:
            server.kill()


def _is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
