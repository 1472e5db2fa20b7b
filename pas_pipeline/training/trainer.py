"""The one epoch loop, for supernets and derived networks alike."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from pas_pipeline.data.batching import Batches
from pas_pipeline.graph.inputs import Batch
from pas_pipeline.nn.mixture import Mixture
from pas_pipeline.nn.network import Network
from pas_pipeline.training.metrics import Objective, Validation
from pas_pipeline.training.optimizer import Optimizer, cosine
from pas_pipeline.training.seeds import seed_of

FINAL_LR_SHARE = 0.1
EPOCHS_PER_PACKING = 4
"""Batches keep their graphs for this many epochs, and with them all that their edges imply."""


class Diverged(ArithmeticError):
    """Training reached NaN or infinity."""


class Trainer:
    def __init__(
        self, network: Network, train: Batches, objective: Objective, seed: int = 0
    ) -> None:
        self.network, self.train, self._seed = network, train, seed
        self.epochs_done = 0
        settings = network.hyperparameters
        self.optimizer = Optimizer(network.parameters(), settings.optimizer, settings.weight_decay)
        self._class_weights = None
        if objective.class_weights:
            last = network.classify.weight
            counts = np.bincount(train.labels, minlength=last.shape[1])
            self._class_weights = last.new_tensor(1 / counts.clip(min=1))

    def loss(self, batch: Batch, mixture: Mixture | None = None) -> Tensor:
        assert batch.labels is not None
        logits, auxiliary = self.network(batch, mixture)
        loss = torch.nn.functional.cross_entropy(logits, batch.labels, self._class_weights)
        return loss if auxiliary is None else loss + auxiliary

    def _step(self, batch: Batch, mixture: Mixture | None, lr: float) -> Tensor:
        """Returning frees what the passes saved, before the next step allocates as much again."""
        loss = self.loss(batch, mixture)
        self.optimizer.minimise(loss, lr)
        return loss.detach()

    def epoch(
        self, progress: float = 0.0, mixture: Callable[[], Mixture | None] = lambda: None
    ) -> float:
        """One pass over the training graphs; returns the mean loss.

        `progress`, from 0 to 1, places it on the learning-rate schedule. `mixture` is called before
        each step.
        """
        settings = self.network.hyperparameters
        lr = settings.lr
        if settings.schedule == "cosine":
            lr = cosine(lr, lr * FINAL_LR_SHARE, progress)
        if not self.network.training:
            self.network.train()
        losses = []
        packing = seed_of(self._seed, "packing", self.epochs_done // EPOCHS_PER_PACKING)
        self.epochs_done += 1
        for batch in self.train.shuffled(packing):
            losses.append(self._step(batch, mixture(), lr))
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise Diverged(f"the training loss became {mean}")
        return mean


@torch.no_grad()
def log_probabilities(
    network: Network, batches: Iterable[Batch], mixture: Mixture | None = None
) -> np.ndarray:
    """[graphs, classes], from the network in whichever mode it is in."""
    logits = torch.cat([network(batch, mixture).logits for batch in batches])
    return logits.double().log_softmax(1).cpu().numpy()


def validate(
    network: Network, valid: Batches, objective: Objective, mixture: Mixture | None = None
) -> Validation:
    predicted = log_probabilities(network, valid.for_scoring, mixture)
    if not np.isfinite(predicted).all():
        raise Diverged("predictions on the validation graphs are not finite")
    return objective.judge(predicted, valid.labels)
