"""The Python interface."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from monai.data import MetaTensor
from torch import nn

from thrombus.aorta.runners import SacMeasurer
from thrombus.datasets.cases import single_case
from thrombus.errors import InputError
from thrombus.files import stamp
from thrombus.nets.tensors import as_tensor
from thrombus.nets.weights import weight_files
from thrombus.pipeline.bundle import build, load_runner, parse_config
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.pipeline.runner import Runner
from thrombus.report.result import Result
from thrombus.scan.read import load_scan
from thrombus.stroke.runners import ClotMeasurer, stroke_runner


def read_scan(path: str | Path, series: str | None = None) -> MetaTensor:
    """A DICOM folder or zip, or a NIfTI, NRRD or MetaImage file, as (1, X, Y, Z) in HU with a RAS affine."""
    scan = load_scan(path, series)
    return as_tensor(scan.array.astype(np.float32)[None], scan.affine)


def segment_stroke(
    ncct: str | Path,
    cta: str | Path | None = None,
    point: Sequence[float] | None = None,
    model: str | Path = "weighted_sum",
    weights: str | Path | None = None,
    *,
    ncct_series: str | None = None,
    cta_series: str | None = None,
) -> Result:
    """Find and segment the clot, or segment the one at `point` (RAS mm of the NCCT). Check the `status`.

    For a whole study, give its folder as both scans. The default model gives way to `ncct_only` when
    there is no CTA, and to whichever model `weights` are for.
    """
    entry = single_case(ncct=ncct, cta=cta, point=point, ncct_series=ncct_series, cta_series=cta_series)
    return warm(stroke_runner, None if model == "weighted_sum" else model, weights).segment(entry)


def segment_aaa(cta: str | Path, weights: str | Path | None = None, *, series: str | None = None) -> Result:
    """Segment aneurysm thrombus in a CTA of any extent. Check the result's `status`."""
    return warm(load_runner, AAA_BUNDLE, weights).segment(single_case(cta=cta, cta_series=series))


def measure_stroke(mask: str | Path, ncct: str | Path, cta: str | Path | None = None) -> Result:
    """Measure a clot that you drew or corrected."""
    return ClotMeasurer().segment(replace(single_case(ncct=ncct, cta=cta), drawn=Path(mask)))


def measure_aaa(mask: str | Path, cta: str | Path, lumen: str | Path | None = None) -> Result:
    """Measure an aneurysm whose thrombus you drew. Without a `lumen`, the starter outlines that."""
    entry = replace(single_case(cta=cta), drawn=Path(mask), lumen=Path(lumen) if lumen else None)
    return SacMeasurer().segment(entry)


def load_network(bundle: str | Path, size: str = "starter") -> nn.Module:
    """A bundle's network, ready for inference. The `paper` size is untrained."""
    if size == "starter":
        return load_runner(bundle).network
    if size != "paper":
        raise InputError(f"There is no size {size}. Choose starter or paper.")
    parser = parse_config(bundle, "inference", "paper")
    return build(parser, "network").to(build(parser, "device")).eval()


def warm(load: Callable[..., Runner], bundle: str | Path | None, weights: str | Path | None) -> Runner:
    """Runners stay loaded between calls, until their weights change."""
    return _loaded(load, bundle, weights, weights and tuple(map(stamp, weight_files(weights))))


@lru_cache(maxsize=6)
def _loaded(load: Callable[..., Runner], bundle: Any, weights: Any, version: Any) -> Runner:
    return load(bundle, weights)
