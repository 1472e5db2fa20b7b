"""How much work a run is, and how quickly this machine does it."""

import math
import statistics
import time

from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.spec.models import Spec
from pas_pipeline.spec.stages import Stage
from pas_pipeline.stages import budget
from pas_pipeline.stages.layout import Layout
from pas_pipeline.stages.retrain import RetrainSettings, start_fitting
from pas_pipeline.stages.sampling import Sampler
from pas_pipeline.stages.search import SearchSettings, search
from pas_pipeline.stages.selection import Trial
from pas_pipeline.stages.task import Job, Workload
from pas_pipeline.training.trainer import Diverged

PROBED_TRIALS = 4


def workload(spec: Spec, data: GraphSet) -> dict[Stage, Workload]:
    layout, stages = Layout(spec, data), spec.stages
    models = int(stages.evaluate.model)
    selections = 1 if layout.is_paper else len(layout.folds) + models
    searching = selections if spec.architecture is None else 0
    searches = searching * stages.search.repeats

    epochs = budget.retrain_epochs(stages.retrain, data)
    splits = len(layout.tests) if layout.is_paper else stages.retrain.splits
    stretches = raced_epochs = 0
    for size in budget.round_sizes(stages.retrain):
        reached = 0
        for rung in budget.rungs(size, stages.retrain, epochs):
            stretches += selections * splits * rung.trials
            raced_epochs += selections * splits * rung.trials * (rung.until - reached)
            reached = rung.until
    finalists = min(stages.retrain.finalists, stages.retrain.trials)
    if layout.is_paper:
        members = models * stages.evaluate.ensemble
    else:
        members = selections * max(stages.evaluate.ensemble - finalists - splits + 1, 0)
    return {
        "search": Workload(searches, searches * budget.search_epochs(stages.search, data)),
        "derive": Workload(searching, 0),
        "retrain": Workload(stretches + members, raced_epochs + members * epochs),
        "evaluate": Workload(len(layout.folds) + models, 0),
    }


def probe(spec: Spec, data: GraphSet, device: str) -> dict[Stage, float]:
    """Seconds an epoch, averaged over the depths that the repeats of a search take in turn."""
    depths = spec.space.depths[: 1 if spec.architecture else spec.stages.search.repeats]
    spaces = [spec.space.model_copy(update={"layers": depth}) for depth in depths]
    probes = [_probe_one_depth(spec.model_copy(update={"space": s}), data, device) for s in spaces]
    return {stage: statistics.fmean(each[stage] for each in probes) for stage in probes[0]}


def _probe_one_depth(spec: Spec, data: GraphSet, device: str) -> dict[Stage, float]:
    """From a search of a few epochs, and an epoch of each of a few trials."""
    layout = Layout(spec, data)
    selection = layout.nested(layout.folds[0])
    job = Job({}, data, [], device)
    given, slots = spec.architecture, SearchSettings(**selection.search_task(0, 0).settings).slots
    if given is None:
        paths = (
            [(3 * n + s) % len(ops) for s, ops in enumerate(slots.candidates)] for n in range(9)
        )
        given = [each for each in map(slots.architecture, paths) if not each.is_blind]
    settings = spec.stages.retrain.model_copy(update={"trials": PROBED_TRIALS, "rounds": 1})
    candidates = given if isinstance(given, list) else [given]
    sampler = Sampler(candidates, settings, spec.space.keep_ratio, seed=0)

    spans = []
    for _ in range(PROBED_TRIALS):
        task = selection.retrain_task(Trial(*sampler.ask()), 0, 1)
        fitting = start_fitting(RetrainSettings(**task.settings), job)
        start = time.perf_counter()
        try:
            fitting.train_until(1)
        except Diverged:
            continue
        spans.append(time.perf_counter() - start)
    seconds: dict[Stage, float] = dict.fromkeys(("search", "derive", "evaluate"), 0.0)
    seconds["retrain"] = statistics.fmean(spans or [0])

    if spec.architecture is None:
        task = selection.search_task(0, 0)
        # Enough epochs to outweigh a strategy's fixed costs, if they fit in about two seconds.
        epochs = min(task.epochs, math.ceil(0.5 / max(seconds["retrain"], 0.1)))
        start = time.perf_counter()
        search(Job(task.settings | {"epochs": epochs}, data, [], device))
        seconds["search"] = (time.perf_counter() - start) / epochs
    return seconds
