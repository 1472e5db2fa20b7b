"""Pooling architecture search: weights and architecture logits, trained in turn on one supernet."""

from collections.abc import Iterator
from itertools import cycle
from typing import Annotated, Literal

import torch
from pydantic import Field

from pas_pipeline.graph.inputs import Batch
from pas_pipeline.hookspecs import Factories, hookimpl
from pas_pipeline.nn.mixture import Choices, Mixture
from pas_pipeline.strategies.context import Proposal, SearchContext, SearchOutcome
from pas_pipeline.training.optimizer import Optimizer, cosine
from pas_pipeline.training.trainer import Diverged

Relaxation = Literal["gumbel", "softmax"]
Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]

NEGLIGIBLE = 0.01
TEMPERATURES = {"gumbel": 0.2, "softmax": 1.0}
ALPHA_LR, FINAL_ALPHA_LR, ALPHA_DECAY = 0.08, 0.005, 1e-3


class DifferentiableSearch:
    def __init__(
        self,
        context: SearchContext,
        relaxation: Relaxation = "gumbel",
        temperature: float | None = None,
        negligible: float = NEGLIGIBLE,
    ) -> None:
        self.context, self.supernet = context, context.network()
        self.choices = Choices(context.slots)
        self._noise, self._negligible = relaxation == "gumbel", negligible
        self._temperature = temperature or TEMPERATURES[relaxation]
        self._trainer = context.trainer(self.supernet)
        self._alpha = Optimizer([self.choices.logits], "adam", ALPHA_DECAY)
        self._valid_batches: Iterator[Batch] = cycle(context.valid.shuffled())

    def _draw(self) -> Mixture:
        return self.choices.draw(
            self._temperature,
            noise=self._noise,
            negligible=self._negligible,
            device=self.context.device,
        )

    def _move_alpha(self, lr: float) -> None:
        mixture = self._draw()
        if any(blend.shares is not None for blend in mixture):
            with self._trainer.optimizer.frozen():
                self._alpha.minimise(self._trainer.loss(next(self._valid_batches), mixture), lr)
            if not self.choices.logits.isfinite().all():
                raise Diverged("the architecture logits are not finite")

    def epoch(self, progress: float, move_alpha: bool = True) -> dict[str, float]:
        """α learns from validation batches and the weights from training batches, in turn."""

        def next_mixture() -> Mixture:
            if move_alpha:
                self._move_alpha(cosine(ALPHA_LR, FINAL_ALPHA_LR, progress))
            with torch.no_grad():
                return self._draw()

        train_loss = self._trainer.epoch(progress, next_mixture)
        (best,) = self.context.score_paths(self.supernet, [self.choices.best_path()])
        return {"train_loss": train_loss, "valid_loss": best.loss, "valid_score": best.score}

    def likely_paths(self, count: int) -> list[list[int]]:
        """The best logit in each slot, then the likeliest of many draws from softmax(α)."""
        probabilities = self.choices.probabilities()
        drawn = probabilities.multinomial(20 * count, replacement=True)
        likelihood = probabilities.gather(1, drawn).log().sum(0)
        by_likelihood = drawn.t()[likelihood.argsort(descending=True, stable=True)].tolist()
        distinct = dict.fromkeys(map(tuple, [self.choices.best_path(), *by_likelihood]))
        slots = self.context.slots
        return [list(path) for path in distinct if not slots.architecture(path).is_blind][:count]


def pas(
    context: SearchContext,
    relaxation: Relaxation = "gumbel",
    temperature: Positive | None = None,
    negligible: Share = NEGLIGIBLE,
    warmup: Share = 0.25,
    scored: Annotated[int, Field(ge=1, le=1000)] = 16,
) -> SearchOutcome:
    """Gradient descent on a supernet; proposes its likely architectures, by validation loss."""
    search = DifferentiableSearch(context, relaxation, temperature, negligible)
    epochs, trajectory = [], []
    for epoch in range(context.epochs):
        move_alpha = epoch >= int(warmup * context.epochs)
        epochs.append(search.epoch(epoch / context.epochs, move_alpha))
        trajectory.append(search.choices.probabilities())

    slots, paths = context.slots, search.likely_paths(scored)
    proposals = [
        Proposal(slots.architecture(path), validation.loss)
        for path, validation in zip(paths, context.score_paths(search.supernet, paths), strict=True)
    ]
    by_slot = torch.stack(trajectory, dim=2).double().round(decimals=4).tolist()
    return SearchOutcome(
        sorted(proposals, key=lambda proposal: proposal.loss),
        {name: [epoch[name] for epoch in epochs] for name in epochs[0]},
        {
            name: {str(op): curve for op, curve in zip(ops, curves, strict=False)}
            for name, ops, curves in zip(slots.names, slots.candidates, by_slot, strict=True)
        },
    )


@hookimpl
def pas_search_strategies() -> Factories:
    return {"pas": pas}
