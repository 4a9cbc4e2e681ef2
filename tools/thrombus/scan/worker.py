"""Running a native decoder in another process, where a crash costs only the file that caused it.

`multiprocessing` would import the user's main script in the worker, and with it torch.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_idle: list[subprocess.Popen[bytes]] = []


def isolated[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call a module-level function in a worker. Each calling thread gets its own, and they are reused."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _start()
    assert worker.stdin
    assert worker.stdout
    try:
        pickle.dump((Path.cwd(), function, arguments), worker.stdin, protocol=5)
        worker.stdin.flush()
        result, error = pickle.load(worker.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as crash:
        _stop(worker)
        raise RuntimeError("the decoder crashed on it") from crash
    _idle.append(worker)
    if error:
        raise error
    return result


def _start() -> subprocess.Popen[bytes]:
    code = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {__name__} as worker; worker.serve()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with suppress(OSError), worker:  # closes its pipes, and waits
        pass


@atexit.register
def _stop_all() -> None:
    while _idle:
        _stop(_idle.pop())


def serve() -> None:
    """The worker's loop, which ends when its parent does."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # decoders print
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies, protocol=5)
        replies.flush()


def _answer(
    folder: Path, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, Exception | None]:
    try:
        os.chdir(folder)
        return function(*arguments), None
    except Exception as error:
        return None, error
