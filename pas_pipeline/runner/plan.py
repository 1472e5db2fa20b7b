"""What a command would do: its tasks, how many of them the store has, and about how long."""

import statistics
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, get_args

from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.errors import InputError
from pas_pipeline.runner.connection import local_workers
from pas_pipeline.runner.folder import StageCount
from pas_pipeline.runner.inline import local_device
from pas_pipeline.runner.keys import digest
from pas_pipeline.runner.request import Request
from pas_pipeline.runner.scheduler import Scheduler
from pas_pipeline.runner.store import Record
from pas_pipeline.runner.work import Failure
from pas_pipeline.spec.models import Spec
from pas_pipeline.spec.resources import Resources
from pas_pipeline.spec.stages import Stage
from pas_pipeline.stages.pipeline import pipeline, probe, workload
from pas_pipeline.stages.task import Finished
from pas_pipeline.training.process import prepare_process

_SECONDS_OF_PROBING = 15
_SECONDS_A_TASK = 0.05
_SECONDS_TO_START_AND_END = {"ray": 13, "inline": 5}


@dataclass
class Plan:
    workers: int
    stages: dict[Stage, StageCount] = field(default_factory=dict)
    worker_seconds: dict[Stage, float] = field(default_factory=dict)
    """For the tasks that are not cached."""
    seconds: float = 0
    refused: dict[str, InputError] = field(default_factory=dict)
    """The cells that cannot run."""


class _Remainder:
    """What is left of one cell once its flow has been replayed against the store."""

    def __init__(self, spec: Spec, data: GraphSet) -> None:
        self.spec, self.data = spec, data
        loads = workload(spec, data)
        self.tasks = Counter({stage: load.tasks for stage, load in loads.items()})
        self.epochs = Counter({stage: load.epochs for stage, load in loads.items()})
        self.cached: Counter[Stage] = Counter()

    def task_finished(self, finished: Finished, record: Record, cached: bool) -> None:
        stage = finished.task.stage
        self.cached[stage] += 1
        self.tasks -= Counter({stage: 1})
        self.epochs -= Counter({stage: finished.task.epochs})

    def succeeded(self, value: Any) -> None:
        self.tasks.clear()
        self.epochs.clear()

    def failed(self, error: Failure) -> None:
        pass  # `run` would try again.


def _probe_all(cells: list[_Remainder], device: str) -> list[dict[Stage, float]]:
    """Seconds an epoch for each cell. Once probing has taken long, the rest go by their size."""
    prepare_process()
    deadline = time.monotonic() + _SECONDS_OF_PROBING
    alike = [cell.spec.model_dump_json(exclude={"name", "seed"}) for cell in cells]
    by_kind = dict(zip(alike, cells, strict=True))
    per_node: dict[str, dict[Stage, float]] = {}
    # In an order that jumps about the matrix, so that a few probes stand for all of it.
    for kind in sorted(by_kind, key=digest):
        if per_node and time.monotonic() > deadline:
            break
        cell = by_kind[kind]
        rates = probe(cell.spec, cell.data, device)
        per_node[kind] = {
            stage: rate / int(cell.data.node_ptr[-1]) for stage, rate in rates.items()
        }
    usual = {
        stage: statistics.fmean(
            [rates[stage] for rates in per_node.values() if rates[stage]] or [0]
        )
        for stage in get_args(Stage)
    }
    return [
        {
            stage: rate * int(cell.data.node_ptr[-1])
            for stage, rate in per_node.get(kind, usual).items()
        }
        for kind, cell in zip(alike, cells, strict=True)
    ]


def _probing_device(resources: Resources) -> str:
    try:
        return local_device(resources, "retrain")
    except InputError:
        if resources.address:
            return "cpu"
        raise


def make_plan(request: Request) -> Plan:
    resources, loaded = request.resources, request.load()
    plan = Plan(1 if resources.executor == "inline" else local_workers(resources))
    scheduler, cells = Scheduler(request.store), []
    for cell in request.batch.cells:
        if isinstance(data := loaded[cell.name], InputError):
            plan.refused[cell.name] = data
        else:
            cells.append(_Remainder(cell.spec, data))
            scheduler.add(pipeline(cell.spec, data), data, cells[-1])
    for stage in get_args(Stage):
        cached = sum(cell.cached[stage] for cell in cells)
        if total := cached + sum(cell.tasks[stage] for cell in cells):
            plan.stages[stage] = StageCount(done=cached, cached=cached, total=total)
    unfinished = [cell for cell in cells if cell.tasks.total()]
    rates = _probe_all(unfinished, _probing_device(resources))
    for stage in plan.stages:
        plan.worker_seconds[stage] = sum(
            cell.epochs[stage] * rate[stage] + cell.tasks[stage] * _SECONDS_A_TASK
            for cell, rate in zip(unfinished, rates, strict=True)
        )
        # A stage cannot use more workers than it has tasks.
        left = plan.stages[stage].total - plan.stages[stage].cached
        plan.seconds += plan.worker_seconds[stage] / max(1, min(plan.workers, left))
    if unfinished:
        plan.seconds += _SECONDS_TO_START_AND_END[resources.executor]
    return plan
