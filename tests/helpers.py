import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff
from typer.testing import CliRunner

from thrombus.cli.main import app
from thrombus.pipeline.catalogue import find_bundle
from thrombus.report.tables import write_csv
from thrombus.scan.grid import Volume

STROKE, AAA = "stroke_thrombus_weighted_sum", "aaa_thrombus_biclstm"
STROKES = [STROKE, *(f"stroke_thrombus_{name}" for name in ("concat", "add", "unet", "ncct_only"))]
LOCATOR = "stroke_occlusion_locator"
ONE_STEP = {"steps_per_epoch": 1, "validation_steps": 1, "workers": 0}
TINY_AAA = ONE_STEP | {
    "backbone_batch#batch_size": 2,
    "backbone_batch#size": 64,
    "biclstm_batch#batch_size": 1,
    "biclstm_batch#size": 64,
    "validation_batch#batch_size": 1,
    "validation_batch#size": 64,
    "biclstm_share": 0.5,
}
TINY_STROKE = ONE_STEP | {"batch#voxels": 1, "validation_batch#voxels": 1}
MARKER_MM = np.array([9.0, -4.0, 6.0])  # on the patient's right


def dice(a, b):
    a, b = np.asarray(a) > 0, np.asarray(b) > 0
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def phantom(axes=None, shape=(48, 40, 24)):
    """Air with one smooth, bright blob at MARKER_MM, on a grid centred on the origin."""
    axes = np.diag([-0.9, -1.1, 1.5]) if axes is None else axes
    affine = from_matvec(axes, -axes @ (np.array(shape) - 1) / 2)
    world = Volume(np.empty(shape), affine).grid.to_world(np.indices(shape).transpose(1, 2, 3, 0))
    blob = np.exp(-((world - MARKER_MM) ** 2).sum(axis=-1) / 18)
    return Volume((2000 * blob - 1000).round().astype(np.int16), affine)


def marker_mm(volume):
    weights = np.clip(volume.array.astype(float) + 800, 0, None)
    return volume.grid.to_world(np.average(np.argwhere(weights > 0), axis=0, weights=weights[weights > 0]))


def restored(volume, order, flips):
    """The same image in the world, stored with its axes permuted and flipped."""
    orientation = np.column_stack([order, flips])
    affine = volume.affine @ inv_ornt_aff(orientation, volume.array.shape)
    return Volume(apply_orientation(volume.array, orientation), affine)


def bundle_run(bundle, config, *options, cwd=None):
    root = find_bundle(bundle)
    command = ["run", "--bundle_root", root, "--config_file", root / "configs" / f"{config}.json", *options]
    arguments = [sys.executable, "-m", "monai.bundle", *map(str, command)]
    return subprocess.run(arguments, capture_output=True, text=True, cwd=cwd, check=False)


def run(*arguments):
    """The command line, in this process."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def record_of(folder):
    return json.loads((folder / "result.json").read_bytes())


def table_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def documented_commands(page, heading):
    """The lines of the first shell block under a heading of the manual, split into arguments."""
    section = (
        (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8").split(f"# {heading}\n")[1]
    )
    block = section.split("```sh\n")[1].split("```")[0].replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in block.splitlines()]


def options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def listed(folder, case, names="ab"):
    write_csv(folder / "cases.csv", [{"case": name} | case.row for name in names])
    return folder / "cases.csv"
