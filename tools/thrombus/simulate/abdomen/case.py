"""A whole simulated aneurysm case: CTA and label."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from thrombus.aorta.slices import THROMBUS
from thrombus.scan.limits import as_hu
from thrombus.simulate.abdomen.background import AbdomenBackground, procedural_background
from thrombus.simulate.abdomen.patient import AbdomenPatient, rescan
from thrombus.simulate.abdomen.sac import KIND_SHARES
from thrombus.simulate.case import SimulatedCase

THROMBOSED_KINDS = [kind for kind in KIND_SHARES if kind != "clear"]


def simulate_aaa(
    rng: Generator,
    backgrounds: Sequence[AbdomenBackground] = (),
    *,
    healthy: bool = False,
    kind: str | None = None,
) -> SimulatedCase:
    """In one of `backgrounds`, or in a procedural abdomen if there are none."""
    background = (
        backgrounds[int(rng.integers(len(backgrounds)))] if backgrounds else procedural_background(rng)
    )
    kind = None if healthy else kind or str(rng.choice(THROMBOSED_KINDS))
    patient = AbdomenPatient(rng, background, kind)
    scan = background.scan
    x_mm, y_mm = (
        scan.affine[axis, 3] + scan.affine[axis, axis] * np.arange(scan.array.shape[axis]) for axis in (0, 1)
    )
    pixels = (x_mm[:, None] + 1j * y_mm).astype(np.complex64)
    slices, labels = zip(*(patient.render(rng, pixels, k) for k in range(scan.array.shape[2])), strict=True)
    return SimulatedCase(
        volumes={
            "cta": scan.with_array(as_hu(rescan(rng, np.stack(slices))).transpose(1, 2, 0)),
            "label": scan.with_array(
                np.stack([label[THROMBUS] > 0.5 for label in labels], axis=2).astype(np.uint8)
            ),
        },
        facts={"kind": kind, "background": background.name},
    )
