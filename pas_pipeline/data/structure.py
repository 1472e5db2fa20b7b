"""Node features that follow from a graph's shape alone, unaffected by labels or other graphs."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import scipy.sparse

from pas_pipeline.data.graphset import GraphSet

# Return probabilities cost a node as much as it has nodes within three steps. Past this many (the
# neighbours of a hub, say) they are left at zero, which keeps the cost linear in the graph's size.
MAX_REACH = 1000
_REACH_PER_CHUNK = 2_000_000


def degrees(data: GraphSet) -> np.ndarray:
    return np.bincount(data.edge_index[1], minlength=data.node_ptr[-1])


def adjacency(data: GraphSet) -> scipy.sparse.csr_array:
    """Unweighted."""
    nodes, source = int(data.node_ptr[-1]), data.edge_index[0]
    ptr = np.concatenate([[0], degrees(data).cumsum()])
    return scipy.sparse.csr_array((np.ones(len(source)), source, ptr), shape=(nodes, nodes))


def degree_profile(data: GraphSet) -> np.ndarray:
    """[nodes, 5]: log(1 + degree), and its mean, deviation, least and most over neighbours."""
    matrix, degree = adjacency(data), degrees(data)
    own = np.log1p(degree)
    count = np.maximum(degree, 1)
    mean = matrix @ own / count
    deviation = np.sqrt(np.maximum(matrix @ own**2 / count - mean**2, 0).round(10))
    least, most = np.zeros_like(own), np.zeros_like(own)
    starts, seen = matrix.indptr[:-1][degree > 0], own[matrix.indices]
    least[degree > 0] = np.minimum.reduceat(seen, starts)
    most[degree > 0] = np.maximum.reduceat(seen, starts)
    return np.stack([own, mean, deviation, least, most], axis=1)


def walk_returns(data: GraphSet) -> np.ndarray:
    """[nodes, 5]: the chance that a random walk is back at its start after 2 to 6 steps."""
    matrix, degree = adjacency(data), degrees(data)
    sizes = np.diff(data.node_ptr)
    reach = np.minimum(matrix @ (matrix @ degree), np.repeat(sizes, sizes))
    # D^-½ A D^-½ has the walk's diagonals, and is symmetric: S^(a+b)_uu = S^a_u · S^b_u.
    scale = np.maximum(degree, 1) ** -0.5
    matrix.data = scale[data.edge_index[0]] * scale[data.edge_index[1]]
    returns = np.zeros((len(degree), 5))
    near = np.flatnonzero(reach <= MAX_REACH)
    chunk = reach[near].cumsum() // _REACH_PER_CHUNK
    for rows in np.split(near, np.flatnonzero(np.diff(chunk)) + 1):
        one = matrix[rows]
        two = one @ matrix
        three = two @ matrix
        pairs = [(one, one), (one, two), (two, two), (two, three), (three, three)]
        for column, (left, right) in enumerate(pairs):
            product = left.power(2) if left is right else left.multiply(right)
            returns[rows, column] = product.sum(axis=1)
    return returns


def category_keys(column: pd.Series) -> np.ndarray:
    """A 64-bit key per row that depends on its text alone, in every process and release."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8) for text in column.cat.categories)
    keys = np.frombuffer(b"".join(digest.digest() for digest in digests), dtype="<u8")
    return keys[column.cat.codes.to_numpy()]


def wl_colours(
    data: GraphSet, node_keys: Iterable[np.ndarray], edge_keys: Iterable[np.ndarray], rounds: int
) -> Iterator[np.ndarray]:
    """Each round's key per node: a hash of its last one and the multiset of its neighbours'."""
    source = data.edge_index[0]
    ends = degrees(data).cumsum()
    colour = _combine(node_keys, len(ends))
    edge_colour = _combine(edge_keys, len(source))
    for _ in range(rounds):
        received = sum_by_target(scramble(scramble(colour)[source] + edge_colour), ends)
        colour = _combine([colour, received], len(ends))
        yield colour


def sum_by_target(keys: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Adds up a key per edge, given where each node's edges end."""
    # Unsigned sums wrap around, so differences of the running sum are exact.
    running = np.zeros(len(keys) + 1, dtype=np.uint64)
    keys.cumsum(out=running[1:])
    return np.diff(running[ends], prepend=np.uint64(0))


def _combine(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    combined = np.zeros(rows, dtype=np.uint64)
    for column in columns:
        combined = scramble(scramble(combined) + column)
    return combined


def scramble(keys: np.ndarray) -> np.ndarray:
    """The SplitMix64 mixing function. Saved models hold its outputs, so it must never change."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
