"""Train each aneurysm backbone briefly through train.json, and score it with and without the Bi-CLSTM.

Usage: python tools/benchmarks/aaa_backbones.py BACKGROUNDS [BACKBONE ...]
"""

import sys
import time
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import torch

from thrombus.api import AAA_BUNDLE
from thrombus.pipeline.bundle import parse_config
from thrombus.training.batches import SeededBatches
from thrombus.training.validation import PooledDice

SHORT_RUN = {"steps_per_epoch": 75, "backbone_epochs": 4, "biclstm_epochs": 1, "validation_steps": 1}
REDUCED = {"features": [8, 16, 32, 48, 64], "backbone_batch#size": 96, "biclstm_batch#batch_size": 2}
ADAM = "$torch.optim.Adam(@network.backbone.parameters())"  # orthogonalising a ResNet's kernels is slow
BACKBONES: dict[str, dict[str, Any]] = {
    "unet": {},
    "unet_plus_plus": {},
    "mhed": {},
    "mask_rcnn": {"backbone_optimizer": ADAM},
    "unet_3d": {"sequence_length": 1, "backbone_batch#batch_size": 1},
}


@torch.no_grad()
def dice_without_and_with(network: Any, held_out: SeededBatches) -> tuple[float, float]:
    without, with_biclstm = PooledDice(), PooledDice()
    for index in range(len(held_out)):
        image, label = (
            held_out[index][key].to(next(network.parameters()).device) for key in ("image", "label")
        )
        without.update((network.eval().maps(image[0].transpose(0, 1)), label[0].transpose(0, 1)))
        with_biclstm.update((network(image), label))
    return without.compute(), with_biclstm.compute()


def compare(backgrounds: str, backbone: str) -> str:
    torch.manual_seed(0)
    with TemporaryDirectory() as folder:
        settings = SHORT_RUN | REDUCED | BACKBONES[backbone]
        parser = parse_config(
            AAA_BUNDLE, "train", backbone=backbone, dataset_dir=backgrounds, output_dir=folder, **settings
        )
        network = parser.get_parsed_content("network")
        draw = partial(
            parser.get_parsed_content("crops").draw, batch_size=1, slices=16, size=112, validation=True
        )
        held_out = SeededBatches(draw, length=32, seed=1)
        untrained, _ = dice_without_and_with(network, held_out)
        start_s = time.process_time()
        parser.get_parsed_content("train#trainer").run()
        minutes = (time.process_time() - start_s) / 60
    without, with_biclstm = dice_without_and_with(network, held_out)
    millions = sum(parameter.numel() for parameter in network.backbone.parameters()) / 1e6
    refined = f"{with_biclstm:.2f}" if network.reach else ""
    return (
        f"| `{backbone}` | {millions:.2f} M | {minutes:.1f} | {untrained:.2f} | {without:.2f} | {refined} |"
    )


if __name__ == "__main__":
    print("| Backbone | Parameters | CPU minutes | Untrained | Without Bi-CLSTM | With Bi-CLSTM |")
    for name in sys.argv[2:] or BACKBONES:
        print(compare(sys.argv[1], name), flush=True)
