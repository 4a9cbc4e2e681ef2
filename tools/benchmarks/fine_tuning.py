"""Fine-tuning beside training from nothing, on a simulated cohort that is shifted away from the starter's.

Usage: python tools/benchmarks/fine_tuning.py stroke|aaa CASES OUTPUT EPOCHS
CASES is a list from `thrombus simulate`. Its first 20 cases with a thrombus train, and the next 10 test.
"""

import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy import ndimage

from thrombus.datasets.cases import POINT_COLUMNS, CaseEntry, read_cases
from thrombus.evaluation.cases import score_case
from thrombus.pipeline.bundle import load_runner
from thrombus.pipeline.cohort import run_cohort
from thrombus.report.tables import write_csv
from thrombus.scan.labels import load_label
from thrombus.scan.limits import as_hu
from thrombus.scan.nifti import write_nifti
from thrombus.scan.read import load_scan
from thrombus.training.run import configure, train

TRAINING, TEST = 20, 10
# Another scanner: soft tissue reads brighter, and the noise is coarser than any in training.
SHIFTS_HU = {"stroke": {"ncct": (10, 2.5), "cta": (10, 8.0)}, "aaa": {"cta": (45, 12.0)}}
NOISE_GRAIN_MM = 1.2


def shifted(entry: CaseEntry, task: str, folder: Path, rng: np.random.Generator) -> dict[str, object]:
    row: dict[str, object] = {"case": entry.name, "label": entry.label and entry.label.absolute()}
    for column, (offset_hu, noise_hu) in SHIFTS_HU[task].items():
        row[column], scan = f"{entry.name}_{column}.nii", load_scan(asdict(entry)[column])
        noise = rng.standard_normal(scan.array.shape[::-1], dtype=np.float32).T
        noise = ndimage.gaussian_filter(
            noise, NOISE_GRAIN_MM / scan.grid.spacing_mm[:2], axes=(0, 1), truncate=2
        )
        hu = scan.array + offset_hu + noise * (noise_hu / noise.std())
        write_nifti(folder / str(row[column]), scan.with_array(as_hu(hu)))
    return row | dict(zip(POINT_COLUMNS, entry.point_mm or (), strict=False))


def main(task: str, cases: Path, folder: Path, epochs: int) -> None:
    bundle, listed = "weighted_sum" if task == "stroke" else "aaa", folder / "cases.csv"
    plain = [entry for entry in read_cases(cases) if entry.label and load_label(entry.label).array.any()]
    plain, rng = plain[: TRAINING + TEST], np.random.default_rng(0)
    if not listed.exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = [shifted(entry, task, folder, rng) for entry in plain]
        write_csv(
            listed, [row | {"split": "train" if n < TRAINING else "test"} for n, row in enumerate(rows)]
        )

    def dice(name: str, weights: Path | None, entries: list[CaseEntry]) -> None:
        run_cohort(load_runner(bundle, weights), entries[TRAINING:], results := folder / f"results_{name}")
        scores = [score_case(results, entry)["dice"] for entry in entries[TRAINING:]]
        print(f"{name}: Dice {np.mean(scores):.3f}")

    dice("unshifted", None, plain)
    dice("shifted", None, read_cases(listed))
    for name, start in (("fine_tuned", {}), ("from_nothing", {"start_from": None})):
        places = {"cases": listed, "output_dir": folder / name, "cache_dir": folder / "cache"}
        start_s = time.process_time()
        train(configure(bundle, {**places, **start, "epochs": epochs, "validation_steps": 6, "workers": 0}))
        print(f"{name}: {(time.process_time() - start_s) / 60:.1f} CPU minutes, with any preprocessing")
        dice(name, folder / name / "model.pt", read_cases(listed))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
