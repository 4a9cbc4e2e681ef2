"""What a run leaves on disk, and carrying on from it."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Events

from thrombus.datasets.splits import SEEN_FILE, patients_seen_by
from thrombus.errors import InputError, ThrombusError
from thrombus.files import digest, replacing, write_text
from thrombus.nets.weights import UNTRAINED, DescribedNetwork, load_weights, read_weights, save_weights
from thrombus.training.plan import Plan
from thrombus.training.ranks import rank

log = logging.getLogger(__name__)

BEST_FILE, LAST_FILE, CHECKPOINT_FILE = "model.pt", "last.pt", "checkpoint.pt"
RECIPE_VERSION = "0.1.0"  # in place of the bundle's, so that a run carries on after an upgrade


def starting_network(
    network: DescribedNetwork, weights: str | Path | None, device: torch.device, shared_layers: bool = False
) -> Any:
    """With `shared_layers` the weights may be another network's, and only the layers that fit are taken."""
    if weights and not Path(weights).is_file():
        raise InputError(f"{weights}: there is no such weights file. Give one model.pt to start from.")
    if weights and shared_layers:
        (state, card), own = read_weights(weights), network.state_dict()
        fitting = {
            name: value for name, value in state.items() if name in own and own[name].shape == value.shape
        }
        network.load_state_dict(own | fitting | {"card_json": own["card_json"]})
        network.describe(trained_on=card["trained_on"])
    elif weights:
        load_weights(network, weights, torch.device(device))
    return network.to(device)


class Checkpoints:
    """After each epoch: validates, and writes the best weights, the last ones and a checkpoint.

    A run whose folder holds a checkpoint of the same recipe carries on from it.
    """

    def __init__(self, *, plan: Plan, validator: Any, output_dir: str | Path, start_from: str | None) -> None:
        self.plan, self.validator, self.folder = plan, validator, Path(output_dir)
        self.start_from = start_from
        self.best_score = -math.inf

    def attach(self, engine: Any) -> None:
        self.engine = engine
        network, batches = self.plan.network, engine.data_loader.dataset
        before = network.card["trained_on"]
        self.trained_on = batches.description
        if before not in (UNTRAINED, self.trained_on):
            self.trained_on += f", after {before}"
        stages = [(stage.share, stage.batch, type(stage.optimizer).__name__) for stage in self.plan.stages]
        card = network.card | {"version": RECIPE_VERSION}
        self.recipe = digest(card, batches.fingerprint, stages, self.plan.learning_rates)
        entries = (*batches.entries, *self.validator.data_loader.dataset.entries)
        self.patients = {entry.patient_key for entry in entries} | patients_seen_by(self.start_from)
        if (self.folder / CHECKPOINT_FILE).exists():
            self._resume()
        elif (self.folder / BEST_FILE).exists():
            raise InputError(
                f"{self.folder / BEST_FILE}: it would be replaced. Choose another output folder."
            )
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def _resume(self) -> None:
        path = self.folder / CHECKPOINT_FILE
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state.get("recipe") != self.recipe:
            raise InputError(f"{path}: it is of a run with other cases or settings. Choose another folder.")
        self.plan.network.load_state_dict(state["network"])
        self.plan.load_state_dict(state["optimizers"])
        self.best_score = state["best_score"]
        self.engine.state.epoch, self.engine.state.iteration = state["epoch"], state["epoch"] * len(self.plan)
        self.engine.state.epoch_length = len(self.plan)
        log.info("Carrying on after epoch %d", state["epoch"])
        if rank() == 0:  # the run may have been killed between its checkpoint and its weights
            self._write_weights(is_best=state["is_best"])

    def _save(self) -> None:
        network, state = self.plan.network, self.engine.state
        if not all(value.isfinite().all() for value in network.state_dict().values()):
            raise ThrombusError(
                f"The weights are not finite after epoch {state.epoch}. The last checkpoint is kept. "
                "Lower the learning rate."
            )
        self.validator.run(state.epoch)
        validated = self.validator.state
        score = state.metrics["validation"] = validated.metrics[validated.key_metric_name]
        is_best, self.best_score = score >= self.best_score, max(score, self.best_score)
        network.describe(trained_on=self.trained_on)
        if rank() == 0:
            checkpoint = {
                "recipe": self.recipe,
                "epoch": state.epoch,
                "network": network.state_dict(),
                "optimizers": self.plan.state_dict(),
                "best_score": self.best_score,
                "is_best": is_best,
            }
            with replacing(self.folder / CHECKPOINT_FILE) as draft:
                torch.save(checkpoint, draft)
            self._write_weights(is_best=is_best)

    def _write_weights(self, *, is_best: bool) -> None:
        write_text(self.folder / SEEN_FILE, json.dumps(sorted(self.patients)))
        for name in (LAST_FILE, BEST_FILE) if is_best else (LAST_FILE,):
            save_weights(self.plan.network, self.folder / name)
