"""The search stage: one run of a strategy."""

from typing import Any

from pydantic import BaseModel

from pas_pipeline.registry import default_registry
from pas_pipeline.spec.architecture import Architecture, Op, Slots
from pas_pipeline.spec.stages import Hyperparameters
from pas_pipeline.stages.task import Job, Outcome
from pas_pipeline.stages.workbench import Split, Workbench, may_fail
from pas_pipeline.strategies.context import SearchContext, SearchOutcome
from pas_pipeline.training.metrics import Objective
from pas_pipeline.training.seeds import seed_everything

PLAIN = {"pooling": Op(op="none"), "readout": Op(op="sum"), "merge": Op(op="concat")}


class SearchSettings(BaseModel):
    split: Split
    slots: Slots
    strategy: str
    options: dict[str, Any]
    epochs: int
    hyperparameters: Hyperparameters
    objective: Objective
    seed: int


def search_context(settings: SearchSettings, job: Job) -> SearchContext:
    bench = Workbench.of(job.data, settings.split, settings.hyperparameters.batch_size, job.device)
    seed_everything(settings.seed)
    return SearchContext(
        slots=settings.slots,
        epochs=settings.epochs,
        seed=settings.seed,
        hyperparameters=settings.hyperparameters,
        shape=bench.featuriser.shape,
        train=bench.train,
        valid=bench.valid,
        objective=settings.objective,
        device=job.device,
    )


@may_fail
def search(job: Job) -> Outcome:
    settings = SearchSettings.model_validate(job.settings)
    strategy = default_registry().get("strategy", settings.strategy)
    found: SearchOutcome = strategy.create(settings.options, context=search_context(settings, job))
    proposals = [
        {"architecture": proposal.architecture.model_dump(mode="json"), "loss": proposal.loss}
        for proposal in found.proposals
    ]
    plain = [_plain(best.architecture, settings.slots) for best in found.proposals[:1]]
    values = {
        "proposals": proposals,
        "plain": [{"architecture": each.model_dump(mode="json")} for each in plain],
        "probabilities": found.probabilities,
    }
    return Outcome(values, found.curves)


def _plain(architecture: Architecture, slots: Slots) -> Architecture:
    """The same aggregations in a backbone that throws nothing away, as far as the space allows."""
    if len(architecture.aggregation) != slots.layers or not architecture.slots.uses <= slots.uses:
        return architecture  # The strategy has a space of its own.
    ops = [
        PLAIN[kind] if PLAIN.get(kind) in allowed else found
        for found, kind, allowed in zip(
            architecture.ops, slots.kinds, slots.candidates, strict=True
        )
    ]
    return Architecture.from_ops(ops)
