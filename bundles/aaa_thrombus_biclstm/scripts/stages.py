"""Two-stage training in one trainer: first the backbone, then the Bi-CLSTM on its frozen maps."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from ignite.engine import Engine, Events
from numpy.random import Generator
from torch import Tensor

from thrombus.bundles.aaa_thrombus_biclstm.scripts.network import BiClstmNetwork
from thrombus.nets.precision import autocast
from thrombus.scan.grid import Array
from thrombus.training.schedule import rise_and_fall

FAINT_MAP_SHARE = 0.12
WARM_UP_STEPS = 20


class Stage:
    """`batch` holds `batch_size`, `slices` and `size`."""

    def __init__(
        self, optimizer: torch.optim.Optimizer, *, steps: int, decay: bool, batch: Mapping[str, int]
    ) -> None:
        self.optimizer, self.batch = optimizer, batch
        self.schedule = rise_and_fall(optimizer, steps=steps, warm_up_steps=WARM_UP_STEPS, decay=decay)

    def state_dict(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.state_dict(), "schedule": self.schedule.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.schedule.load_state_dict(state["schedule"])


class StagedBatches:
    """Draws batches in the shape that the current stage asks for."""

    def __init__(self, draw: Callable[..., dict[str, Array]]) -> None:
        self.draw = draw
        self.shape: Mapping[str, int] = {}

    def __call__(self, rng: Generator) -> dict[str, Array]:
        return self.draw(rng, **self.shape)


class TwoStages:
    """Which stage is training; `step` is the trainer's `iteration_update`."""

    def __init__(
        self,
        network: BiClstmNetwork,
        batches: StagedBatches,
        *,
        backbone: Stage,
        biclstm: Stage | None,
        backbone_epochs: int,
        seed: int,
    ) -> None:
        self.network, self.batches, self.backbone_epochs = network, batches, backbone_epochs
        self.first, self.second = backbone, biclstm or backbone
        self.stage, self.seed = backbone, seed

    def switch(self, engine: Any) -> None:
        self.stage = self.first if engine.state.epoch <= self.backbone_epochs else self.second
        engine.optimizer, self.batches.shape = self.stage.optimizer, self.stage.batch
        torch.manual_seed(hash((self.seed, engine.state.epoch)))  # so a resumed run repeats

    def step(self, engine: Any, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        network, device = self.network.train(), engine.state.device
        images, labels = (
            batch[key].to(device).contiguous(memory_format=torch.channels_last_3d).transpose(1, 2)
            for key in ("image", "label")
        )
        with autocast(device, network.precision):
            if self.stage is self.first:
                loss = network.backbone.loss(images, labels, engine.loss_function)
            else:
                centres = labels[:, network.reach : -network.reach].transpose(0, 1).flatten(0, 1)
                loss = engine.loss_function(self._refined(images), centres)
        self.stage.optimizer.zero_grad()
        loss.backward()
        self.stage.optimizer.step()
        self.stage.schedule.step()
        return {"loss": loss.detach()}

    def _refined(self, images: Tensor) -> Tensor:
        biclstm = self.network.biclstm
        assert biclstm is not None
        self.network.backbone.eval()
        with torch.no_grad():
            logits = torch.stack([imperfect_maps(self.network, slices) for slices in images], dim=1)
        encoded = biclstm.encode(images.transpose(0, 1).flatten(0, 1), logits.flatten(0, 1))
        return biclstm.decode(encoded, sequences=len(images))


class SwitchStage:
    """The handler that changes stage, optimiser and batch shape between epochs."""

    def __init__(self, stages: TwoStages) -> None:
        self.stages = stages

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self.stages.switch)


def imperfect_maps(network: BiClstmNetwork, slices: Tensor) -> Tensor:
    """Maps as doubtful as those of an unseen patient, although the backbone has learnt these ones.

    It is shown each slice with other contrast and more noise, and now and then a map fades.
    """

    def per_slice() -> Tensor:
        return torch.rand(len(slices), 1, 1, 1, device=slices.device)

    disturbed = slices * (0.94 + 0.12 * per_slice()) + 0.025 * per_slice() * torch.randn_like(slices)
    return network.maps(disturbed) - 10 * per_slice() * (per_slice() < FAINT_MAP_SHARE)
