"""The tuned aneurysm inferer beside the plain one, and a 600-slice series beside merely reading it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import SimpleITK as sitk
import torch
from nibabel.affines import from_matvec
from timing import dice, in_fresh_process, print_machine, print_ratio, timed

import thrombus
from thrombus.aorta.inferer import PlainInferer, TunedInferer
from thrombus.api import AAA_BUNDLE
from thrombus.box import Box
from thrombus.datasets.cases import single_case
from thrombus.pipeline.bundle import load_runner, parse_config
from thrombus.pipeline.case import case_of
from thrombus.scan.grid import AIR_HU, Grid, Volume
from thrombus.scan.limits import as_hu
from thrombus.scan.resample import resample
from thrombus.simulate.abdomen.case import simulate_aaa
from thrombus.simulate.case import case_rng
from thrombus.simulate.dicom import write_series

SEED = 7
SERIES = Grid((512, 512, 600), from_matvec(np.diag([0.78, 0.78, 0.7]), (-200, -185, -219)))


def write_long_series(cta: Volume, folder: Path) -> Path:
    """420 mm of aorta: the simulated abdomen, and above it the mirror image of its normal upper part."""
    upper = cta.array[..., -cta.array.shape[2] // 4 :]
    taller = np.concatenate([cta.array, *[upper[..., ::-1], upper] * 2], axis=2)
    hu = as_hu(resample(cta.with_array(taller), SERIES, outside=AIR_HU))
    return write_series(folder, Volume(hu, SERIES.affine))


def segment_series(folder: Path) -> tuple[float, dict[str, float]]:
    thrombus.segment_aaa(folder)
    seconds, result = timed(lambda: thrombus.segment_aaa(folder), repeats=3)
    assert result.status == "thrombus", result.reason
    return seconds, result.seconds


def read_with_simpleitk(folder: Path) -> sitk.Image:
    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def compare_at_starter_size(path: Path) -> None:
    tuned = load_runner(AAA_BUNDLE)
    plain = load_runner(
        AAA_BUNDLE,
        settings={"inferer#_target_": f"{PlainInferer.__module__}.PlainInferer", "precision": "float32"},
    )
    entry = single_case(cta=path)
    tuned.segment(entry)
    fast, slow = tuned.segment(entry), plain.segment(entry)
    print_ratio("Starter size, plain against tuned", slow.seconds["segment"], fast.seconds["segment"], "10x")
    assert fast.thrombus
    assert slow.thrombus
    print(f"Mask Dice between them: {dice(fast.thrombus.array, slow.thrombus.array):.4f} (target: 0.99)")


def compare_at_paper_size(path: Path) -> None:
    """The paper-size network is untrained, so it is sent wherever the starter's scouts and maps point."""
    runner = load_runner(AAA_BUNDLE)
    stack = case_of(runner.preprocessing({"image": path})["image"]).slices
    starter: Any = runner.inferer
    whole = Box((0, 0, 0), stack.grid.shape)
    slabs = starter.scout(stack, runner.network)
    maps = starter.map_slabs(starter.images(stack, whole, runner.network), slabs, whole, runner.network)
    pointed = starter.pointed_at(maps, runner.network.reach)

    paper: Any = thrombus.load_network(AAA_BUNDLE, "paper")
    tuned: TunedInferer = parse_config(AAA_BUNDLE, "inference", "paper").get_parsed_content("inferer")
    images = tuned.images(stack, whole, paper)

    def whole_scan() -> None:
        tuned.scout(stack, paper)
        tuned.refine(images, tuned.map_slabs(images, slabs, whole, paper), pointed, paper)

    paper.maps(images[:1])
    tuned_s = timed(whole_scan)[0] / len(images)
    paper.precision = "float32"
    plain_s, _ = timed(lambda: PlainInferer.window(images, len(images) // 2, paper), repeats=2)
    print_ratio("Paper size, per slice, plain against tuned", plain_s, tuned_s, "10x")


def main() -> None:
    print_machine()
    with TemporaryDirectory() as name, torch.inference_mode():
        folder = Path(name)
        case = simulate_aaa(case_rng(SEED, 0), kind="channel")
        path = folder / case.save(folder, "abdomen")["cta"]
        series = write_long_series(case.volumes["cta"], folder / "series")
        (ours_s, stages_s), memory = in_fresh_process(segment_series, series)
        print(f"600-slice series, seconds: {stages_s}; peak memory {memory} (target: 4 GB)")
        print_ratio(
            "Segmenting it against SimpleITK reading it",
            ours_s,
            timed(lambda: read_with_simpleitk(series), 3)[0],
            "at most 4x",
        )
        compare_at_starter_size(path)
        compare_at_paper_size(path)


if __name__ == "__main__":
    main()
