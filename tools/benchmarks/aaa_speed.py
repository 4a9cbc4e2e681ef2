"""The tuned aneurysm inferer beside the plain one, and a 600-slice series beside merely reading it."""

from pathlib import Path
from typing import Any

import SimpleITK as sitk
import torch
from nnunet import nnunet_s
from scans import Input
from timing import compare_precisions, dice, in_fresh_process, print_ratio, print_shares, timed

import thrombus
from thrombus.aorta.inferer import PlainInferer, TunedInferer
from thrombus.box import Box
from thrombus.datasets.cases import single_case
from thrombus.nets.tensors import case_of
from thrombus.pipeline.bundle import load_runner, parse_config
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.scan.read import load_scan


def segment_series(folder: Path) -> tuple[float, float, dict[str, float]]:
    thrombus.segment_aaa(folder).save(results := folder.parents[2] / "results")
    seconds, result = timed(lambda: thrombus.segment_aaa(folder), repeats=3)
    assert result.status == "thrombus", result.reason
    return seconds, timed(lambda: result.save(results), 3)[0], result.seconds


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
    plain_s, _ = timed(lambda: PlainInferer.window(images, len(images) // 2, paper))
    print_ratio("Paper size, per slice, plain against tuned", plain_s, tuned_s, "10x")


@torch.inference_mode()
def time_aneurysm(small: Input, large: Input) -> None:
    entry, series = small.entry, large.study / "cta"
    assert entry.cta
    (ours_s, save_s, stages_s), memory = in_fresh_process(segment_series, series)
    print(f"600-slice series, seconds: {stages_s}; peak memory {memory} (target: 4 GB)")
    print_shares("600-slice series", ours_s, save_s, stages_s)
    reading_s = timed(lambda: read_with_simpleitk(series), 3)[0]
    print_ratio("Segmenting it against SimpleITK reading it", ours_s, reading_s, "at most 4x")
    print_ratio("SimpleITK's reader against ours", reading_s, timed(lambda: load_scan(series), 3)[0], "1x")
    print_ratio("nnU-Net against ours", nnunet_s(large.shape), ours_s, "20x")
    compare_at_starter_size(entry.cta)
    compare_at_paper_size(entry.cta)
    compare_precisions(AAA_BUNDLE, entry)
