"""What each stage of training minimises: first the backbone, then the Bi-CLSTM on its frozen maps."""

import torch
from torch import Tensor

from thrombus.bundles.aaa_thrombus_biclstm.scripts.network import BiClstmNetwork
from thrombus.nets.precision import autocast
from thrombus.training.plan import Criterion

FAINT_MAP_SHARE = 0.12


def backbone_loss(network: BiClstmNetwork, images: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
    with autocast(images.device, network.precision):
        return network.backbone.loss(_sequences(images), _sequences(labels), criterion)


def biclstm_loss(network: BiClstmNetwork, images: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
    assert network.biclstm is not None
    images, labels = _sequences(images), _sequences(labels)
    network.backbone.eval()
    with torch.no_grad():
        logits = torch.stack([imperfect_maps(network, slices) for slices in images], dim=1)
    with autocast(images.device, network.precision):
        encoded = network.biclstm.encode(images.transpose(0, 1).flatten(0, 1), logits.flatten(0, 1))
        refined = network.biclstm.decode(encoded, sequences=len(images))
    return criterion(refined, labels[:, network.reach : -network.reach].transpose(0, 1).flatten(0, 1))


def imperfect_maps(network: BiClstmNetwork, slices: Tensor) -> Tensor:
    """Maps as doubtful as those of an unseen patient, although the backbone has learnt these ones.

    It is shown each slice with other contrast and more noise, and now and then a map fades.
    """

    def per_slice() -> Tensor:
        return torch.rand(len(slices), 1, 1, 1, device=slices.device)

    disturbed = slices * (0.94 + 0.12 * per_slice()) + 0.025 * per_slice() * torch.randn_like(slices)
    return network.maps(disturbed) - 10 * per_slice() * (per_slice() < FAINT_MAP_SHARE)


def _sequences(batch: Tensor) -> Tensor:
    """(B, channels, S, X, Y) to (B, S, channels, X, Y), with each slice channels-last."""
    return batch.contiguous(memory_format=torch.channels_last_3d).transpose(1, 2)
