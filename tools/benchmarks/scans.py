"""The benchmarks' scans, from a seed that nothing was tuned on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from thrombus.report.tables import write_csv
from thrombus.scan.grid import AIR_HU, Grid, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.resample import resample
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import case_rng
from thrombus.simulate.dicom import write_series
from thrombus.simulate.head.background import procedural_background
from thrombus.simulate.head.case import scan_patient
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import random_protocols

SEED = 7
HEAD_SHAPE, HEAD_SPACING_MM = (512, 512, 250), np.array([0.45, 0.45, 0.625])
SERIES = Grid((512, 512, 600), from_matvec(np.diag([0.78, 0.78, 0.7]), (-200, -185, -219)))


def write_head(folder: Path) -> None:
    """`folder`/head, and its list head.csv."""
    rng = case_rng(SEED, 0)
    patient = HeadPatient(rng, procedural_background(), has_clot=True)
    scans = []
    for protocol in random_protocols(rng):
        origin_mm = apply_affine(protocol.atlas_to_world, (0, -18, 5)) - HEAD_SPACING_MM * HEAD_SHAPE / 2
        grid = Grid(HEAD_SHAPE, from_matvec(np.diag(HEAD_SPACING_MM), origin_mm))
        scans.append((replace(protocol, pixel_mm=HEAD_SPACING_MM[0], slice_mm=HEAD_SPACING_MM[2]), grid))
    write_csv(folder / "head.csv", [scan_patient(rng, patient, scans).save(folder, "head")])


def write_abdomen(folder: Path) -> None:
    """`folder`/abdomen and its list, and as DICOM in `folder`/series with its normal top repeated."""
    case = simulate_aaa(case_rng(SEED, 0), kind="channel")
    write_csv(folder / "abdomen.csv", [case.save(folder, "abdomen")])
    cta = case.volumes["cta"]
    upper = cta.array[..., -cta.array.shape[2] // 4 :]
    taller = np.concatenate([cta.array, *[upper[..., ::-1], upper] * 2], axis=2)
    hu = as_hu(resample(cta.with_array(taller), SERIES, outside=AIR_HU))
    write_series(folder / "series", Volume(hu, SERIES.affine))
