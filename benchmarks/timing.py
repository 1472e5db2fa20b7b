"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

from pas_pipeline.training.trainer import EPOCHS_PER_PACKING


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """After one call to warm up."""
    return statistics.median([seconds(work) for _ in range(repeats + 1)][1:])


def epoch_seconds(epoch: Callable[[], object], repeats: int) -> float:
    """The median over runs of epochs, each long enough to pay for packing its batches once."""
    run = EPOCHS_PER_PACKING
    return median_seconds(lambda: [epoch() for _ in range(run)], repeats) / run


def train_and_valid(graphs: int) -> tuple[list[int], list[int]]:
    """80% and 10%."""
    order, tenth = np.random.default_rng(0).permutation(graphs).tolist(), graphs // 10
    return order[2 * tenth :], order[:tenth]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")
