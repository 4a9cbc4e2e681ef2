"""Files to mask for a 512x512x250 pair, beside the paper's recipe, in one run."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk
import torch
from nnunet import nnunet_s
from scans import Input
from timing import compare_precisions, dice, in_fresh_process, print_ratio, print_shares, timed, tuning_target
from torch import nn

import thrombus
from thrombus.box import Box
from thrombus.datasets.cases import CaseEntry
from thrombus.nets.precision import device_of
from thrombus.pipeline.bundle import load_runner
from thrombus.stroke.atlas import TEMPLATE
from thrombus.stroke.sampling import SIZE_MULTIPLE


def ours(entry: CaseEntry) -> tuple[float, float, dict[str, float], list[dict[str, Any]]]:
    """Seconds with no point from the files to the result, and to save that with its report."""
    assert entry.ncct
    segment = partial(thrombus.segment_stroke, entry.ncct, entry.cta)
    segment().save(folder := entry.ncct.parent / "results")
    seconds, result = timed(segment, repeats=3)
    assert result.status == "thrombus", result.reason
    return seconds, timed(lambda: result.save(folder), 3)[0], result.seconds, result.details["boxes"]


def eager(network: Any) -> nn.Module:
    """The same network as PyTorch runs it by default: float32, channels first, stock convolutions."""
    plain = deepcopy(network).to(memory_format=torch.contiguous_format)
    plain.precision = "float32"
    for layer in plain.modules():
        if isinstance(layer, nn.Conv3d):
            layer.__class__ = nn.Conv3d
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].flatten().view(inputs[0].shape))
    return plain


def compare_with_eager(entry: CaseEntry) -> None:
    runner = load_runner("weighted_sum")
    tuned = runner.segment(entry).thrombus
    runner.network = eager(runner.network)
    plain = runner.segment(entry).thrombus
    assert tuned
    assert plain
    print(
        f"Mask Dice between the starter, tuned and eager: {dice(tuned.array, plain.array):.4f} (target: 0.99)"
    )


def papers_recipe(ncct: Path, cta: Path, boxes: list[dict[str, Any]], network: nn.Module) -> None:
    """Its network is untrained, so it is run on boxes of the sizes that ours tried, up to the paper's stop.

    The proprietary skull strip, and pasting and saving the mask, are left out in the recipe's favour.
    """
    atlas = sitk.ReadImage(TEMPLATE, sitk.sitkFloat32)
    volumes = []
    for path, high_hu in ((ncct, 100), (cta, 250)):
        elastix = sitk.ElastixImageFilter()
        elastix.LogToConsoleOff()
        elastix.SetOutputDirectory(str(path.parent))
        elastix.SetFixedImage(atlas)
        elastix.SetMovingImage(sitk.Clamp(sitk.ReadImage(path), sitk.sitkFloat32, 0, high_hu))
        parameters = sitk.GetDefaultParameterMap("affine")
        parameters["AutomaticTransformInitialization"] = ["true"]
        elastix.SetParameterMap(parameters)
        registered = elastix.Execute() / high_hu
        size = [2 * n for n in atlas.GetSize()]
        fine = sitk.Resample(
            registered,
            size,
            outputOrigin=atlas.GetOrigin(),
            outputSpacing=[0.5] * 3,
            outputDirection=atlas.GetDirection(),
        )
        volumes.append(torch.from_numpy(sitk.GetArrayFromImage(fine)).float())
    image = torch.stack(volumes).transpose(1, 3)
    flexible = [box for box in boxes if box["step"] == "flexible"]
    for tried in [box for box in boxes if box not in flexible[5:]]:
        box = Box.between(tried["start"], tried["stop"]).padded_to(SIZE_MULTIPLE).shifted(200)
        network(image[None, :, *box.region].to(device_of(network)))


@torch.inference_mode()
def time_stroke(given: Input) -> None:
    entry = given.entry
    ncct, cta = entry.ncct, entry.cta
    assert ncct
    assert cta
    (ours_s, save_s, stages_s, boxes), memory = in_fresh_process(ours, entry)
    print(f"Stroke stages, seconds: {stages_s}; {len(boxes)} boxes; peak memory {memory} (target: 3 GB)")
    print_shares("Stroke", ours_s, save_s, stages_s)
    tuned = thrombus.load_network("weighted_sum", "paper")
    plain, box = eager(tuned), torch.rand(1, 2, 48, 48, 80, device=device_of(tuned))
    recipe_s, _ = timed(lambda: papers_recipe(ncct, cta, boxes, plain))
    print_ratio("The paper's recipe against ours", recipe_s, ours_s, "10x")
    print_ratio("nnU-Net against ours", nnunet_s(given.shape), ours_s, "20x")
    plain_s, tuned_s = (min(timed(partial(network, box))[0] for _ in range(3)) for network in (plain, tuned))
    print_ratio("Paper size, eager against tuned", plain_s, tuned_s, tuning_target(box.device))
    compare_with_eager(entry)
    compare_precisions("weighted_sum", entry)
