"""Time prediction of molecule-sized graphs by one network of width 64.

python benchmarks/prediction.py [--graphs N] [--threads N]
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch

from pas_pipeline.data.assemble import assemble
from pas_pipeline.data.features import Featuriser
from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.nn.network import Network
from pas_pipeline.spec.architecture import Architecture
from pas_pipeline.spec.stages import Features, Hyperparameters
from pas_pipeline.training.ensemble import Description, Design, Ensemble
from pas_pipeline.training.process import one_blas_thread
from pas_pipeline.training.trainer import log_probabilities

ATOMS, RINGS = 24, 3
"""As in BBBP, whose molecules average 24 atoms and 26 bonds."""
# Aggregations, poolings, readouts and the merge: from cheap to the dearest in the default space.
ARCHITECTURES = [
    ("gcn", "none", "mean sum", "sum"),
    ("gcn gin", "topk sag", "mean max sum", "concat"),
    ("gine gine", "none none", "mean mean sum", "concat"),
    ("gat gat", "asap asap", "set2set attention sort", "lstm"),
]


def molecules(count: int) -> GraphSet:
    """Branched chains, with a few bonds that close rings of six."""
    rng = np.random.default_rng(0)
    atom = np.arange(count * ATOMS)
    child = atom[atom % ATOMS > 0]
    parent = child - np.minimum(rng.choice([1, 1, 1, 2], len(child)), child % ATOMS)
    ring = np.repeat(np.arange(count) * ATOMS, RINGS) + rng.integers(ATOMS - 5, size=count * RINGS)
    pairs = np.hstack([[child, parent], [ring, ring + 5]])
    return assemble(
        "molecules",
        ids=range(count),
        node_graph=atom // ATOMS,
        edge_index=pairs,
        nodes={"element": rng.choice(list("CCCCCNOS"), len(atom))},
        edges={"bond": rng.choice(["single", "double", "aromatic"], pairs.shape[1])},
        labels=rng.integers(2, size=count).tolist(),
    )


def best_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def report(data: GraphSet, featuriser: Featuriser, architecture: Architecture) -> None:
    """The weights are untrained, which changes no cost."""
    design = Design(architecture=architecture, hyperparameters=Hyperparameters(width=64))
    weights = Network(architecture.slots, featuriser.shape, design.hyperparameters).state_dict()
    ensemble = Ensemble(Description(featuriser=featuriser, members=[design]), [weights])
    table = featuriser.encode(data, "cpu")
    with one_blas_thread():
        alone = best_seconds(
            lambda: log_probabilities(ensemble.networks[0], table.scoring_batches(data.usable))
        )
    whole = best_seconds(lambda: ensemble.probabilities(data))
    print(f"{len(data) / alone:10,.0f} {len(data) / whole:18,.0f}   {architecture}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=20_000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    data = molecules(args.graphs)
    featuriser = Featuriser.fit(data, Features(), data.usable)
    print(f"{'graphs/s':>10} {'with featurising':>18}   architecture")
    for *lists, merge in ARCHITECTURES:
        slots = dict(zip(["aggregation", "pooling", "readout"], map(str.split, lists), strict=True))
        report(data, featuriser, Architecture.model_validate({**slots, "merge": merge}))


if __name__ == "__main__":
    main()
