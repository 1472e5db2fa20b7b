"""A featurised dataset, packed once on its device, from which batches are cut in a few gathers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.data.lookalikes import find_lookalikes, lookalike_keys
from pas_pipeline.data.structure import degrees
from pas_pipeline.graph import Edges, Segments, Topology
from pas_pipeline.graph.arrays import runs_as_numpy
from pas_pipeline.graph.inputs import Batch

# Predictions don't depend on the batch, so these only trade calls against cache misses and memory.
ROWS_PER_SCORING_BATCH = {"cpu": 60_000, "cuda": 1_000_000}
"""Nodes and edges together."""
MAX_ROWS_KEPT = 600_000
"""Past this, batches are cut again each epoch: the same ones, without holding on to the memory."""


class GraphTable:
    def __init__(
        self,
        data: GraphSet,
        codes: np.ndarray,
        numbers: np.ndarray,
        edge_attr: np.ndarray | None,
        labels: np.ndarray | None,
        device: str,
    ) -> None:
        self.device = torch.device(device)
        # Sizes stay on the host too, so that cutting a batch never waits for a GPU.
        self._node_ptr, self._edge_ptr = data.node_ptr, data.edge_ptr
        self._node_counts, self._edge_counts = np.diff(data.node_ptr), np.diff(data.edge_ptr)
        self.rows = self._node_counts + self._edge_counts
        self.labels = labels
        self._codes, self._numbers = self._put(codes), self._put(numbers)
        self._degree = self._put(degrees(data))
        # A source's distance from its target is the same in every batch.
        self._offset = self._put(data.edge_index[0] - data.edge_index[1])
        self._weight = None if data.edge_weight is None else self._put(data.edge_weight.copy())
        self._attr = None if edge_attr is None else self._put(edge_attr)

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def _rows(self, starts: np.ndarray, counts: np.ndarray) -> tuple[Tensor, Segments]:
        """The ranges from each start, joined, and which range each row is from."""
        ranges = Segments.of_host_sizes(counts, self.device)
        return ranges.rows_from(self._put(starts)), ranges

    def batch(self, positions: np.ndarray) -> Batch:
        nodes, batch = self._cut(positions)
        if not runs_as_numpy(nodes):  # A GPU would save no calls by running on fewer rows.
            return batch
        return replace(
            batch, lookalikes=find_lookalikes(batch, self._lookalike_keys.take(nodes.numpy()))
        )

    def _cut(self, positions: np.ndarray) -> tuple[Tensor, Batch]:
        """The table's nodes that are in the batch, and the batch."""
        nodes, graphs = self._rows(self._node_ptr[positions], self._node_counts[positions])

        def build_edges() -> Edges:
            edges, _ = self._rows(self._edge_ptr[positions], self._edge_counts[positions])
            incoming = Segments.of_sizes(self._degree.index_select(0, nodes), edges.shape[0])
            return Edges(
                self._offset.index_select(0, edges).add_(incoming.index),
                incoming,
                None if self._weight is None else self._weight.index_select(0, edges),
                None if self._attr is None else self._attr.index_select(0, edges),
            )

        return nodes, Batch(
            Topology(graphs, build_edges),
            self._codes.index_select(0, nodes),
            self._numbers.index_select(0, nodes),
            None if self.labels is None else self._put(self.labels[positions]),
        )

    @cached_property
    def _lookalike_keys(self) -> np.ndarray:
        parts = self._in_parts(np.arange(len(self.rows)))
        return np.concatenate([lookalike_keys(self._cut(part)[1]) for part in parts])

    def scoring_batches(self, positions: np.ndarray) -> Iterator[Batch]:
        """In order, and as large as is quick."""
        return map(self.batch, self._in_parts(positions))

    def _in_parts(self, positions: np.ndarray) -> list[np.ndarray]:
        rows = self.rows[positions].cumsum()
        breaks = np.flatnonzero(np.diff(rows // ROWS_PER_SCORING_BATCH[self.device.type])) + 1
        return np.split(positions, breaks)


class Batches:
    """Some labelled graphs of a table."""

    def __init__(self, table: GraphTable, positions: np.ndarray, batch_size: int) -> None:
        assert table.labels is not None
        self.table, self.positions = table, positions
        self.labels = table.labels[positions]
        self._count = -(-len(positions) // batch_size)
        self._keeps_batches = table.rows[positions].sum() <= MAX_ROWS_KEPT
        self._seed: int | None = None
        self._parts: list[np.ndarray] = []
        self._packed: dict[int, Batch] = {}

    def __len__(self) -> int:
        return self._count

    def shuffled(self, seed: int | None = None) -> Iterator[Batch]:
        """One epoch, in a new order. Calls with the same seed reuse the same batches.

        Batches are evened out, so that no step learns from a few left-over graphs.
        """
        if seed is None:
            seed = int(torch.randint(2**31, ()))
        if seed != self._seed:
            order = np.random.default_rng(seed).permutation(self.positions)
            self._seed, self._parts, self._packed = seed, np.array_split(order, self._count), {}
        return map(self._batch, torch.randperm(self._count).tolist())

    def _batch(self, number: int) -> Batch:
        batch = self._packed.get(number) or self.table.batch(self._parts[number])
        if self._keeps_batches:
            self._packed[number] = batch
        return batch

    @cached_property
    def for_scoring(self) -> list[Batch]:
        return list(self.table.scoring_batches(self.positions))
