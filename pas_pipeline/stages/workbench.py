"""What every training task starts from: its fold's graphs, featurised once per worker."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import BaseModel

from pas_pipeline.data.batching import Batches, GraphTable
from pas_pipeline.data.features import Featuriser
from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.spec.stages import Features
from pas_pipeline.stages.task import Job, Outcome
from pas_pipeline.training.trainer import Diverged


class Split(BaseModel):
    """The graphs that a task may learn from. It is told of no others."""

    features: Features
    train: list[int]
    valid: list[int]

    @property
    def known(self) -> tuple[int, ...]:
        return tuple(sorted(self.train + self.valid))


@dataclass(frozen=True)
class Workbench:
    featuriser: Featuriser
    train: Batches
    valid: Batches

    @classmethod
    def of(cls, data: GraphSet, split: Split, batch_size: int, device: str) -> "Workbench":
        featuriser, table = _featurised(data, split.features, split.known, device)
        train, valid = (
            Batches(table, np.array(positions), batch_size)
            for positions in (split.train, split.valid)
        )
        return cls(featuriser, train, valid)


@functools.lru_cache(maxsize=3)
def _featurised(
    data: GraphSet, features: Features, known: tuple[int, ...], device: str
) -> tuple[Featuriser, GraphTable]:
    positions = np.array(known)
    featuriser = Featuriser.fit(data, features, positions)
    return featuriser, featuriser.encode(data, device, labelled=positions)


def may_fail(function: Callable[[Job], Outcome]) -> Callable[[Job], Outcome]:
    """Makes divergence and lack of memory an outcome, so that a fold's other trials go on."""

    @functools.wraps(function)
    def guarded(job: Job) -> Outcome:
        try:
            return function(job)
        except Diverged as error:
            return Outcome({"failed": f"diverged: {error}"})
        except (MemoryError, RuntimeError) as error:
            # torch's CPU allocator raises a plain RuntimeError.
            on_cpu = "DefaultCPUAllocator" in str(error)
            if not on_cpu and not isinstance(error, MemoryError | torch.OutOfMemoryError):
                raise
            return Outcome({"failed": f"out of memory: {error}"})

    return guarded
