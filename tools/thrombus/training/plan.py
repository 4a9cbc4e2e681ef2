"""The course of a run: its stages, their batches and learning rates, and the step itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from ignite.engine import Events
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from thrombus.errors import ThrombusError
from thrombus.nets.weights import DescribedNetwork
from thrombus.training.batches import Draw
from thrombus.training.ranks import rank, world_size

type Criterion = Callable[[Tensor, Tensor], Tensor]
type Objective = Callable[[Any, Tensor, Tensor, Criterion], Tensor]

WARM_UP_SHARE, LONGEST_WARM_UP_STEPS = 0.05, 150


def whole_network(network: nn.Module, images: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
    return criterion(network(images), labels)


@dataclass(frozen=True, kw_only=True)
class Stage:
    optimizer: torch.optim.Optimizer
    objective: Objective = whole_network
    share: float = 1  # of the run's steps
    batch: Mapping[str, Any] = field(default_factory=dict)


class Plan:
    """A trainer's handler, its loader's sampler, and through `step` its `iteration_update`.

    Everything follows from the step's number, so a resumed run needs only its optimisers' state. With
    `decay`, each stage's learning rate rises briefly and then falls in a line to zero.
    """

    def __init__(
        self,
        *,
        network: DescribedNetwork,
        stages: Sequence[Stage | None],
        steps_per_epoch: int,
        decay: bool,
        seed: int,
    ) -> None:
        self.network, self.stages = network, [stage for stage in stages if stage and stage.share]
        self.steps_per_epoch, self.decay, self.seed = steps_per_epoch, decay, seed
        self.learning_rates = [stage.optimizer.defaults["lr"] for stage in self.stages]

    def attach(self, engine: Any) -> None:
        self.engine = engine
        engine.add_event_handler(Events.STARTED, _tune_backends)
        engine.add_event_handler(
            Events.EPOCH_STARTED, lambda: torch.manual_seed(hash((self.seed, engine.state.epoch, rank())))
        )

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __iter__(self) -> Iterator[Draw]:
        epoch = self.engine.state.epoch
        for index in range(len(self)):
            number, _ = self._stage_at((epoch - 1) * len(self) + index)
            yield Draw(epoch, index * world_size() + rank(), self.stages[number].batch)

    def step(self, engine: Any, batch: Mapping[str, Any]) -> dict[str, float]:
        number, learning_rate = self._stage_at(engine.state.iteration - 1)
        stage = self.stages[number]
        engine.optimizer = stage.optimizer
        for group in stage.optimizer.param_groups:
            group["lr"] = learning_rate
        images, labels = (batch[key].to(engine.state.device) for key in ("image", "label"))
        self.network.train().zero_grad()
        loss = self._loss(stage.objective, images, labels, engine.loss_function)
        loss.backward()
        if not np.isfinite(value := loss.item()):
            cases = ", ".join(sorted({*batch["cases"]}))
            raise ThrombusError(
                f"The loss is {value} at step {engine.state.iteration}, on {cases}. "
                "The last checkpoint is kept. Check those cases, or lower the learning rate."
            )
        stage.optimizer.step()
        return {"loss": value, "learning_rate": learning_rate}

    def state_dict(self) -> dict[int, Any]:
        return {number: stage.optimizer.state_dict() for number, stage in enumerate(self.stages)}

    def load_state_dict(self, state: Mapping[int, Any]) -> None:
        for number, stage in enumerate(self.stages):
            stage.optimizer.load_state_dict(state[number])

    @cached_property
    def _loss(self) -> nn.Module:
        loss = _Loss(self.network)
        if distributed.is_initialized():
            return DistributedDataParallel(loss, find_unused_parameters=True)
        return loss

    def _stage_at(self, step: int) -> tuple[int, float]:
        """The stage's number, and the learning rate."""
        shares = np.cumsum([0, *(stage.share for stage in self.stages)])
        bounds = np.floor(shares / shares[-1] * self.engine.state.max_epochs * len(self) + 1e-6)
        number = int(np.searchsorted(bounds, step, side="right")) - 1
        done, steps = step - bounds[number], bounds[number + 1] - bounds[number]
        rise = (done + 1) / min(WARM_UP_SHARE * steps, LONGEST_WARM_UP_STEPS)
        return number, self.learning_rates[number] * (float(min(rise, 1 - done / steps)) if self.decay else 1)


class _Loss(nn.Module):
    """DistributedDataParallel averages gradients only if the whole computation goes through `forward`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, objective: Objective, images: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        return objective(self.network, images, labels, criterion)


def _tune_backends() -> None:
    torch.set_flush_denormal(True)  # the tiny gradients of a well-fitted background slow a CPU severalfold
    torch.backends.cudnn.benchmark = True
