"""Setting our own process up, and ending it. The Python functions leave their caller's as it is."""

import atexit
import logging
import os
import sys
from collections.abc import Callable


def use_huge_pages() -> None:
    """On Linux they spare a network most of its page faults. PyTorch reads this at its first tensor."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def run_as_process(command: Callable[[], None]) -> None:
    use_huge_pages()
    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)  # the first to be registered runs last
    try:
        command()
    except SystemExit as ending:
        if isinstance(ending.code, int):
            exit_codes.append(ending.code)
        raise


def _skip_teardown(exit_codes: list[int]) -> None:
    """Threads and exit handlers have finished. Freeing MONAI's modules would take another second."""
    for code in exit_codes:
        logging.shutdown()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def use_threads(threads: int | None) -> None:
    use_image_threads(threads)
    if threads:
        import torch

        torch.set_num_threads(threads)


def use_image_threads(threads: int | None) -> None:
    """For work without a network, which need not wait for PyTorch to load."""
    if threads:
        import SimpleITK as sitk

        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
