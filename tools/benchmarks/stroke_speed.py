"""Files to mask for a 512x512x250 pair, beside the paper's recipe, in one run."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import SimpleITK as sitk
import torch
from nibabel.affines import apply_affine, from_matvec
from timing import dice, in_fresh_process, print_machine, print_ratio, timed
from torch import nn

import thrombus
from thrombus.box import Box
from thrombus.datasets.cases import POINT_COLUMNS, single_case
from thrombus.nets.precision import has_native_bfloat16
from thrombus.pipeline.bundle import load_runner
from thrombus.scan.grid import Grid
from thrombus.simulate.case import case_rng
from thrombus.simulate.head.background import procedural_background
from thrombus.simulate.head.case import scan_patient
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import random_protocols
from thrombus.stroke.atlas import TEMPLATE
from thrombus.stroke.sampling import SIZE_MULTIPLE

SHAPE, SPACING_MM = (512, 512, 250), np.array([0.45, 0.45, 0.625])
SEED = 7


def write_pair(folder: Path) -> tuple[Path, Path, list[float]]:
    rng = case_rng(SEED, 0)
    patient = HeadPatient(rng, procedural_background(), has_clot=True)
    scans = []
    for protocol in random_protocols(rng):
        origin_mm = apply_affine(protocol.atlas_to_world, (0, -18, 5)) - SPACING_MM * SHAPE / 2
        grid = Grid(SHAPE, from_matvec(np.diag(SPACING_MM), origin_mm))
        scans.append((replace(protocol, pixel_mm=SPACING_MM[0], slice_mm=SPACING_MM[2]), grid))
    row = scan_patient(rng, patient, scans).save(folder, "pair")
    return folder / row["ncct"], folder / row["cta"], [row[column] for column in POINT_COLUMNS]


def ours(ncct: Path, cta: Path, point: list[float]) -> tuple[float, dict[str, float], list[dict[str, Any]]]:
    def files_to_mask() -> thrombus.Result:
        result = thrombus.segment_stroke(ncct, cta, point)
        result.save(ncct.parent / "results")
        return result

    files_to_mask()
    seconds, result = timed(files_to_mask, repeats=3)
    assert result.status == "thrombus", result.reason
    return seconds, result.seconds, result.details["boxes"]


def eager(network: Any) -> nn.Module:
    """The same network as PyTorch runs it by default: float32, channels first, stock convolutions."""
    plain = deepcopy(network).to(memory_format=torch.contiguous_format)
    plain.precision = "float32"
    for layer in plain.modules():
        if isinstance(layer, nn.Conv3d):
            layer.__class__ = nn.Conv3d
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].flatten().view(inputs[0].shape))
    return plain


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
        network(image[None, :, *box.region].to(next(network.parameters()).device))


def main() -> None:
    print_machine()
    with TemporaryDirectory() as folder, torch.inference_mode():
        ncct, cta, point = write_pair(Path(folder))
        (ours_s, stages_s, boxes), memory = in_fresh_process(ours, ncct, cta, point)
        print(f"Stroke stages, seconds: {stages_s}; {len(boxes)} boxes; peak memory {memory} (target: 3 GB)")
        tuned = thrombus.load_network("weighted_sum", "paper")
        plain, box = eager(tuned), torch.rand(1, 2, 48, 48, 80, device=next(tuned.parameters()).device)
        tuned(box), plain(box)
        recipe_s, _ = timed(lambda: papers_recipe(ncct, cta, boxes, plain))
        print_ratio("The paper's recipe against ours", recipe_s, ours_s, "10x")
        print_ratio(
            "Paper-size network, eager float32 against tuned",
            timed(lambda: plain(box), 2)[0],
            timed(lambda: tuned(box), 2)[0],
            "3x" if has_native_bfloat16(box.device.type) else "none without bfloat16",
        )
        entry = single_case(ncct=ncct, cta=cta, point=point)
        single, half = (
            load_runner("weighted_sum", settings={"precision": precision}).segment(entry).thrombus
            for precision in ("float32", "bfloat16")
        )
        assert single
        assert half
        print(f"Mask Dice between float32 and bfloat16: {dice(single.array, half.array):.3f} (target: 0.99)")


if __name__ == "__main__":
    main()
