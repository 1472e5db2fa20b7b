"""Finds a batch's lookalikes: nodes that one round of message passing cannot tell apart.

They have the same features and degree, and so do their neighbours, along equal edges. In molecules
and social graphs most nodes have many, and the first layer need only run on one of each kind.
"""

import numpy as np
import torch
from torch import Tensor

from pas_pipeline.data.structure import scramble, sum_by_target
from pas_pipeline.graph import Edges, Segments, Topology
from pas_pipeline.graph.inputs import Batch, Lookalikes

MAX_KINDS_PER_NODE = 0.6
"""Past this, copying the results out costs about what is saved."""
ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def lookalike_keys(batch: Batch) -> np.ndarray:
    """A 64-bit hash for each node, which lookalikes share, whatever batch they are in."""
    edges = batch.topology.edges
    own = _hash_rows(batch.codes, batch.numbers, edges.degree)
    sent = scramble(own).take(edges.source.numpy())
    if features := [each for each in (edges.weight, edges.attr) if each is not None]:
        sent = scramble(sent + _hash_rows(*features))
    return own + sum_by_target(sent, edges.incoming.ptr.numpy()[1:])


def _hash_rows(*parts: Tensor) -> np.ndarray:
    bits = np.column_stack([part.numpy().view(f"u{part.element_size()}") for part in parts])
    # Spreading each value over all 64 bits keeps round numbers from colliding in the weighted sum.
    bits = bits * ODD_MULTIPLIER
    bits ^= bits >> np.uint64(32)
    return bits @ (scramble(np.arange(bits.shape[1], dtype=np.uint64)) | np.uint64(1))


def find_lookalikes(batch: Batch, keys: np.ndarray) -> Lookalikes | None:
    """None if there are too few to gain by."""
    order = keys.argsort()
    ascending = keys.take(order)
    starts = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1
    if len(starts) + 1 > MAX_KINDS_PER_NODE * len(keys):
        return None
    ptr = np.concatenate([[0], starts, [len(keys)]])
    leaders = np.minimum.reduceat(order, ptr[:-1])
    # Numbering kinds by their first nodes keeps the order of sums independent of the hash.
    rank = leaders.argsort()
    kinds = np.empty_like(order)
    kinds[order] = rank.argsort().repeat(ptr[1:] - ptr[:-1])
    leaders = leaders.take(rank)

    edges = batch.topology.edges
    count = int(edges.incoming.sizes.numpy().take(leaders).sum())
    incoming, chosen = edges.into(torch.from_numpy(leaders), count)
    into_leaders = Edges(
        torch.from_numpy(kinds.take(edges.source.numpy().take(chosen.numpy()))),
        incoming,
        None if edges.weight is None else edges.weight.index_select(0, chosen),
        None if edges.attr is None else edges.attr.index_select(0, chosen),
        symmetric=False,
    )
    as_one_graph = Segments(torch.from_numpy(np.zeros_like(leaders)), 1)
    distinct = Batch(
        Topology(as_one_graph, lambda: into_leaders),
        torch.from_numpy(batch.codes.numpy().take(leaders, 0)),
        torch.from_numpy(batch.numbers.numpy().take(leaders, 0)),
    )
    return Lookalikes(distinct, torch.from_numpy(kinds))
