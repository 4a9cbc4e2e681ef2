"""Telling whether two pipelines would give the same results, however each was configured."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from thrombus import __version__
from thrombus.files import content_digest, digest


def fingerprint(*parts: Any) -> str:
    return digest(__version__, json.dumps(parts, default=_state, sort_keys=True))


def _state(part: Any) -> Any:
    if isinstance(part, Path):
        return content_digest(part)
    if isinstance(part, np.ndarray):
        return hashlib.sha256(part.tobytes(order="A")).hexdigest()
    if isinstance(part, partial):
        return part.keywords
    if hasattr(part, "__qualname__"):
        return part.__qualname__
    if is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in fields(part)}
    state = getattr(part, "__dict__", {})
    return [
        type(part).__name__,
        {k: v for k, v in state.items() if k[0] != "_" and not isinstance(v, nn.Module)},
    ]
