"""A whole simulated stroke case: NCCT, CTA, label and point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from nibabel.affines import apply_affine
from numpy.random import Generator

from thrombus.datasets.cases import POINT_COLUMNS
from thrombus.scan.grid import Grid, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.resample import paste_mask
from thrombus.simulate.case import SimulatedCase
from thrombus.simulate.head.background import HEAD_GRID, HeadBackground
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import Protocol, acquire, random_protocols

THICKEST_NCCT_MM = 4.8  # the paper's cohort excludes 5 mm, and so does a simulated one


def simulate_stroke(
    rng: Generator, backgrounds: Sequence[HeadBackground], *, healthy: bool = False, point_error_mm: float = 0
) -> SimulatedCase:
    """The point is the clot's proximal end, or lies on a healthy artery, give or take `point_error_mm`."""
    patient = HeadPatient(rng, backgrounds[int(rng.integers(len(backgrounds)))], has_clot=not healthy)
    ncct, cta = random_protocols(rng)
    protocols = (replace(ncct, slice_mm=min(ncct.slice_mm, THICKEST_NCCT_MM)), cta)
    return scan_patient(rng, patient, [(p, field_of_view(p)) for p in protocols], point_error_mm)


def field_of_view(protocol: Protocol) -> Grid:
    """Through the middles of the faces of the background, which the head nearly touches."""
    low, high = HEAD_GRID.corners_mm[[0, -1]]
    reach = np.diag(high - low) / 2
    return protocol.grid_over((low + high) / 2 + np.vstack([reach, -reach]))


def scan_patient(
    rng: Generator, patient: HeadPatient, scans: Sequence[tuple[Protocol, Grid]], point_error_mm: float = 0
) -> SimulatedCase:
    """`scans` gives the NCCT's protocol and grid, then the CTA's."""
    (ncct, clot), (cta, _) = (acquire(rng, patient, protocol, grid) for protocol, grid in scans)
    point_mm = patient.clot.proximal_mm if patient.clot else patient.healthy_point_mm(rng)
    direction = rng.normal(size=3)
    error_mm = point_error_mm * rng.random() ** (1 / 3) * direction / np.linalg.norm(direction)
    world_mm = apply_affine(scans[0][0].atlas_to_world, point_mm) + error_mm
    return SimulatedCase(
        volumes={
            "ncct": ncct.with_array(as_hu(ncct.array)),
            "cta": cta.with_array(as_hu(cta.array)),
            "label": Volume(paste_mask(clot, ncct.grid), ncct.affine),
        },
        facts={
            "side": patient.clot and patient.clot.side,
            "site": patient.clot and patient.clot.site,
            **dict(zip(POINT_COLUMNS, world_mm.round(2).tolist(), strict=True)),
        },
    )
