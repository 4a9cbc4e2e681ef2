"""Segment thrombus on CT: clots in acute stroke, and thrombus in abdominal aortic aneurysms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thrombus.errors import InconclusiveError, InputError, ThrombusError

if TYPE_CHECKING:
    from thrombus.api import (
        Result,
        load_network,
        measure_aaa,
        measure_stroke,
        read_scan,
        segment_aaa,
        segment_stroke,
    )

__version__ = "0.2.0"
__all__ = [
    "InconclusiveError",
    "InputError",
    "Result",
    "ThrombusError",
    "load_network",
    "measure_aaa",
    "measure_stroke",
    "read_scan",
    "segment_aaa",
    "segment_stroke",
]


def __getattr__(name: str) -> Any:
    # MONAI takes seconds to import, which `thrombus --help` should not wait for.
    if name in __all__:
        return getattr(import_module("thrombus.api"), name)
    raise AttributeError(f"module 'thrombus' has no attribute {name!r}")
