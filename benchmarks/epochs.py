"""Times a search epoch and a retrain epoch against plain PyG, in turn, on one thread.

python benchmarks/epochs.py [DATASET ...] [--device cuda] [--only retrain]
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import statistics
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import torch
from published import PUBLISHED
from timing import print_header, print_row, seconds, train_and_valid

from pas_pipeline.training.trainer import EPOCHS_PER_PACKING

# For each of the baseline's epochs, the product's that are compared with it.
COMPARISONS = {
    "search": ["search", "search, every candidate"],
    "retrain": ["retrain", "retrain, default features"],
}
ROUNDS_PER_REPEAT = {"search": 1, "retrain": 3}

EPOCHS: dict[str, Callable[[], object]] = {}
"""Those of the side that this process runs."""


def set_up_product(archive: Path, like: str, device: str) -> int:
    """Returns the number of graphs."""
    import product

    from pas_pipeline.data.load import load_data
    from pas_pipeline.spec.models import Data
    from pas_pipeline.spec.stages import Features
    from pas_pipeline.stages.workbench import Split
    from pas_pipeline.training.process import prepare_process

    prepare_process()
    data = load_data(Data.model_validate({"source": "tu", "path": str(archive)}))
    train, valid = train_and_valid(len(data))
    plain = Split(features=product.PAPER_FEATURES, train=train, valid=valid)
    rich = Split(features=Features(), train=train, valid=valid)
    EPOCHS["search"] = product.search_epoch(data, plain, device)
    EPOCHS["search, every candidate"] = product.search_epoch(data, plain, device, negligible=0)
    EPOCHS["retrain"] = product.retrain_epoch(data, plain, device, like)
    EPOCHS["retrain, default features"] = product.retrain_epoch(data, rich, device, like)
    return len(data)


def set_up_baseline(archive: Path, like: str, device: str, graphs: int) -> None:
    import plain_pyg

    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with contextlib.redirect_stderr(io.StringIO()):
        EPOCHS.update(plain_pyg.epochs(archive, like, train_and_valid(graphs), device))


def time_epochs(name: str, epochs: int) -> float:
    return seconds(lambda: [EPOCHS[name]() for _ in range(epochs)]) / epochs


def race(theirs: Executor, ours: Executor, stage: str, repeats: int) -> list[float]:
    """The median seconds of the baseline, then of each of our measures, after a round to warm up.

    The sides take turns, so that a slow spell of the machine falls on both.
    """
    # A run of our epochs pays for packing its batches once. With every candidate, that is little.
    turns = [(theirs, stage, 1)] + [
        (ours, name, 1 if "every" in name else EPOCHS_PER_PACKING) for name in COMPARISONS[stage]
    ]
    rounds = [
        [side.submit(time_epochs, name, epochs).result() for side, name, epochs in turns]
        for _ in range(1 + repeats * ROUNDS_PER_REPEAT[stage])
    ]
    return [statistics.median(spans) for spans in zip(*rounds[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(PUBLISHED))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=COMPARISONS, help="leave out the other stage")
    parser.add_argument("--like", choices=PUBLISHED, help="whose published architecture to retrain")
    folder = os.environ.get("PAS_DATA_DIR")
    parser.add_argument(
        "--zips", type=Path, default=folder, required=not folder, help="folder holding DATASET.zip"
    )
    args = parser.parse_args()

    stages = [args.only] if args.only else list(COMPARISONS)
    columns = [name for stage in stages for name in (f"PyG {stage}", *COMPARISONS[stage])]
    print_header("Dataset", *(f"{name}, ms" for name in columns))
    ratios: dict[str, list[float]] = {name: [] for name in columns}
    # A process for each side, because the product changes how its process allocates memory.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as ours, ProcessPoolExecutor(1, spawn) as theirs:
        for dataset in args.datasets:
            like = args.like or (dataset if dataset in PUBLISHED else "NCI109")
            case = (args.zips.resolve() / f"{dataset}.zip", like, args.device)
            graphs = ours.submit(set_up_product, *case).result()
            theirs.submit(set_up_baseline, *case, graphs).result()
            cells = []
            for stage in stages:
                baseline, *product = race(theirs, ours, stage, args.repeats)
                cells.append(f"{1000 * baseline:.0f}")
                for name, span in zip(COMPARISONS[stage], product, strict=True):
                    ratios[name].append(baseline / span)
                    cells.append(f"{1000 * span:.0f} ({baseline / span:.1f}×)")
            print_row(dataset, *cells)
    means = (f"{statistics.geometric_mean(each):.1f}×" if each else "" for each in ratios.values())
    print_row("Geometric mean", *means)


if __name__ == "__main__":
    main()
