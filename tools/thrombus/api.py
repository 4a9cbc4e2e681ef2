"""The Python interface."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from monai.data import MetaTensor
from torch import nn

from thrombus.datasets.cases import CaseEntry, single_case
from thrombus.errors import InputError
from thrombus.pipeline.bundle import AAA_BUNDLE, build, load_runner, parse_config
from thrombus.pipeline.case import as_tensor
from thrombus.pipeline.runner import CaseRunner
from thrombus.report.result import Result
from thrombus.scan.read import load_scan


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
    """Segment the clot at `point`, in RAS millimetres of the NCCT. Check the result's `status`."""
    entry = single_case(ncct=ncct, cta=cta, point=point, ncct_series=ncct_series, cta_series=cta_series)
    return _segment(model, weights, entry)


def segment_aaa(cta: str | Path, weights: str | Path | None = None, *, series: str | None = None) -> Result:
    """Segment aneurysm thrombus in a CTA of any extent. Check the result's `status`."""
    return _segment(AAA_BUNDLE, weights, single_case(cta=cta, cta_series=series))


def load_network(bundle: str | Path, size: str = "starter") -> nn.Module:
    """A bundle's network, ready for inference. The `paper` size is untrained."""
    if size == "starter":
        return load_runner(bundle).network
    if size != "paper":
        raise InputError(f"There is no size {size}. Choose starter or paper.")
    parser = parse_config(bundle, "inference", "paper")
    return build(parser, "network").to(build(parser, "device")).eval()


def _segment(bundle: str | Path, weights: str | Path | None, entry: CaseEntry) -> Result:
    modified_ns = Path(weights).stat().st_mtime_ns if weights and Path(weights).is_file() else 0
    return _warm_runner(bundle, weights and Path(weights).absolute(), modified_ns).segment(entry)


@lru_cache(maxsize=4)
def _warm_runner(bundle: str | Path, weights: Path | None, modified_ns: int) -> CaseRunner:
    """`modified_ns` is part of the key, so that retrained weights are loaded again."""
    return load_runner(bundle, weights)
