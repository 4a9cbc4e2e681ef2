"""Train each aneurysm backbone briefly through train.json, and score it with and without the Bi-CLSTM.

Usage: python tools/benchmarks/aaa_backbones.py BACKGROUNDS OUTPUT [BACKBONE ...]
"""

import sys
from pathlib import Path
from typing import Any

import torch

from thrombus.pipeline.bundle import build
from thrombus.pipeline.catalogue import AAA_BUNDLE
from thrombus.training.batches import Batches, Draw
from thrombus.training.run import configure, train
from thrombus.training.validation import PooledDice

SHORT_RUN = {"epochs": 4, "steps_per_epoch": 75, "biclstm_share": 0.15, "validation_steps": 1, "workers": 0}
REDUCED = {"features": [8, 16, 32, 48, 64], "backbone_batch#size": 96, "biclstm_batch#batch_size": 2}
ADAM = "$torch.optim.Adam(@network.backbone.parameters(), 0.001)"  # orthogonalising a ResNet is slow
BACKBONES: dict[str, dict[str, Any]] = {
    "unet": {},
    "unet_plus_plus": {},
    "mhed": {},
    "mask_rcnn": {"optimizer": ADAM, "epochs": 10, "biclstm_share": 0.06},
    "unet_3d": {
        "sequence_length": 1,
        "epochs": 10,
        "backbone_batch": {"batch_size": 2, "slices": 16, "size": 64},
    },
}
HELD_OUT = [Draw(0, index, {"batch_size": 1, "slices": 16, "size": 112}) for index in range(24)]


@torch.no_grad()
def dice_without_and_with(network: Any, unseen: Batches) -> tuple[float, float]:
    without, with_biclstm, device = PooledDice(), PooledDice(), next(network.parameters()).device
    for batch in map(unseen.__getitem__, HELD_OUT):
        slices, label = (batch[key][0].transpose(0, 1).to(device) for key in ("image", "label"))
        maps, inner = network.eval().maps(slices), slice(network.reach, len(slices) - network.reach)
        without.update((maps[inner], label[inner]))
        with_biclstm.update((torch.cat(list(network.refine(slices, maps))), label[inner]))
    return without.compute(), with_biclstm.compute()


def compare(backgrounds: Path, output: Path, backbone: str) -> str:
    places = {"dataset_dir": backgrounds, "output_dir": output / backbone, "batch_dir": output / "batches"}
    parser = configure(
        AAA_BUNDLE, {"backbone": backbone} | places | SHORT_RUN | REDUCED | BACKBONES[backbone]
    )
    train(parser)
    network, steps = build(parser, "network"), parser["epochs"] * parser["steps_per_epoch"]
    without, with_biclstm = dice_without_and_with(network, build(parser, "validate#dataset"))
    millions = sum(parameter.numel() for parameter in network.backbone.parameters()) / 1e6
    refined = f"{with_biclstm:.2f}" if network.reach else ""
    return f"| `{backbone}` | {millions:.2f} M | {steps} | {without:.2f} | {refined} |"


if __name__ == "__main__":
    print("| Backbone | Parameters | Steps | Without Bi-CLSTM | With Bi-CLSTM |")
    for name in sys.argv[3:] or BACKBONES:
        print(compare(Path(sys.argv[1]), Path(sys.argv[2]), name), flush=True)
