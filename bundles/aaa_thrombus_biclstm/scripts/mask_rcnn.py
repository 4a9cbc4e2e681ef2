"""Mask R-CNN as a backbone: each map is the soft mask of that class's highest-scoring detection."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.models import get_model
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.ops import masks_to_boxes

from thrombus.bundles.aaa_thrombus_biclstm.scripts.backbones import MAPS, Backbone, Criterion

ANCHOR_PIXELS = (12, 24, 48, 96, 192)  # one for each level of the pyramid, at three scales each
MIN_OBJECT_PIXELS = 6
MIN_SCORE = 0.3  # whole scans are mostly slices with nothing to detect


class MaskRcnn(Backbone):
    """`features[2]` is the width of the pyramid and heads: 256 in the paper's model."""

    def __init__(
        self,
        channels: int,
        features: Sequence[int],
        *,
        resnet: str = "resnet50",
        imagenet: bool = False,
        proposals: int = 128,
    ) -> None:
        super().__init__()
        width, classes = features[2], MAPS + 1
        trunk = get_model(resnet, weights="IMAGENET1K_V1" if imagenet else None)
        widths = [trunk.fc.in_features // 2**level for level in (3, 2, 1, 0)]
        layers = {f"layer{level + 1}": str(level) for level in range(4)}
        self.to_rgb = [channel % channels for channel in range(3)]
        self.net = MaskRCNN(
            BackboneWithFPN(trunk, layers, widths, width),
            rpn_anchor_generator=AnchorGenerator(
                tuple(tuple(round(size * 2 ** (step / 3)) for step in range(3)) for size in ANCHOR_PIXELS),
                ((0.5, 1.0, 2.0),) * len(ANCHOR_PIXELS),
            ),
            box_head=TwoMLPHead(width * 7**2, 4 * width),
            box_predictor=FastRCNNPredictor(4 * width, classes),
            mask_head=MaskRCNNHeads(width, (width,) * 4, 1),
            mask_predictor=MaskRCNNPredictor(width, width, classes),
            rpn_pre_nms_top_n_train=4 * proposals,
            rpn_pre_nms_top_n_test=2 * proposals,
            rpn_post_nms_top_n_train=proposals,
            rpn_post_nms_top_n_test=proposals // 2,
            box_batch_size_per_image=proposals // 2,
            box_detections_per_img=2 * MAPS,
            box_score_thresh=MIN_SCORE,
        )

    def forward(self, slices: Tensor) -> Tensor:
        maps = slices.new_zeros((len(slices), MAPS, *slices.shape[2:]))
        for slice_maps, found in zip(maps, self._run(slices), strict=True):
            for label, mask in zip(found["labels"].flip(0), found["masks"].flip(0), strict=True):
                slice_maps[label - 1] = mask[0]  # the best comes last, and stays
        return maps.logit(eps=1e-4)

    def loss(self, sequences: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        """Mask R-CNN's own five losses; `criterion` plays no part."""
        targets = []
        for masks in labels.flatten(0, 1) > 0.5:
            present = (masks.sum(dim=(1, 2)) >= MIN_OBJECT_PIXELS).nonzero()[:, 0]
            boxes = masks_to_boxes(masks[present]) + masks.new_tensor([0, 0, 1, 1], dtype=torch.float32)
            targets.append({"boxes": boxes, "labels": present + 1, "masks": masks[present].byte()})
        return torch.stack(list(self._run(sequences.flatten(0, 1), targets).values())).sum()

    def _run(self, slices: Tensor, targets: list[dict[str, Tensor]] | None = None) -> Any:
        # Slices have a fixed pixel size, which torchvision's resizing to 800 pixels would undo.
        self.net.transform.min_size = (min(slices.shape[2:]),)
        self.net.transform.max_size = max(slices.shape[2:])
        with torch.autocast(slices.device.type, enabled=False):  # bfloat16 cannot hold a box's coordinates
            return self.net(list(slices[:, self.to_rgb]), targets)
