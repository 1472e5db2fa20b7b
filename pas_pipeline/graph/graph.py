"""The batch of graphs that every op receives."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from pas_pipeline.graph.arrays import (
    as_array,
    as_tensor,
    library_of,
    positions,
    runs_as_numpy,
    take,
)
from pas_pipeline.graph.attention import Softmax, weighted_mean
from pas_pipeline.graph.edges import Edges
from pas_pipeline.graph.fused import apply
from pas_pipeline.graph.segments import Segments

T = TypeVar("T")
PRODUCTS_PER_LOOK_UP = 4_000_000
"""The calls that a look-up adds take about as long as this many multiplications."""


class _Once:
    """`functools.cache` takes ten times as long to set up, and every pooled graph needs one."""

    def __init__(self, build: Callable[[], Edges]) -> None:
        self._build = build
        self._edges: Edges | None = None

    def __call__(self) -> Edges:
        if self._edges is None:
            self._edges = self._build()
        return self._edges


class Topology:
    """Which nodes form which graph, and their edges, which are not built until an op reads them."""

    def __init__(self, graphs: Segments, build_edges: Callable[[], Edges]) -> None:
        self.graphs = graphs
        self._build_edges = _Once(build_edges)
        self._remembered: dict[Hashable, Any] = {}

    @property
    def edges(self) -> Edges:
        return self._build_edges()

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the topology alone: batches are used again in later epochs."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def leading(self, ratio: float) -> tuple[Segments, Tensor]:
        """The first ⌈ratio · n⌉ nodes of each graph: as graphs of their own, and by position."""

        def compute() -> tuple[Segments, Tensor]:
            smaller = self.graphs.share(ratio)
            return smaller, smaller.rows_from(self.graphs.ptr[:-1])

        return self.remember(ratio, compute)

    def restrict(
        self,
        alive: Tensor,
        graphs: Segments | None = None,
        edge_mass: Callable[[Edges], Tensor] | None = None,
    ) -> tuple[Tensor, "Topology"]:
        """The positions of the nodes that are `alive`, and their topology.

        Given the `graphs` that they form, a GPU need not be waited for to count them.
        """
        count = None if graphs is None else graphs.index.shape[0]
        kept = as_tensor(positions(as_array(alive), count))
        if graphs is None:
            graphs = Segments(self.graphs.index.index_select(0, kept), self.graphs.count)

        # Not `self`: a topology may remember this one, and a cycle would keep both in memory.
        whole = self._build_edges

        def build_edges() -> Edges:
            mass = None if edge_mass is None else edge_mass(whole())
            return whole().among(alive, kept.shape[0], mass)

        return kept, Topology(graphs, build_edges)


class Graph:
    """Node features on a batch of undirected graphs, none of them empty.

    `x`, `edge_index`, `edge_weight`, `edge_attr`, `batch` and `ptr` mean what they do in PyG. The
    methods are faster than gathering and scattering by hand. Never change a graph in place.
    """

    repeats: tuple[Tensor, Tensor] | None = None
    """A few rows, and which of them each node has as its `x`, if multiplying those is quicker."""

    def __init__(self, x: Tensor, topology: Topology) -> None:
        self.x = x
        self.topology = topology
        self.graphs = topology.graphs

    @classmethod
    def of_rows(cls, rows: Tensor, index: Tensor, topology: Topology) -> "Graph":
        graph = cls(rows.index_select(0, index), topology)
        spared = (len(index) - 2 * len(rows)) * rows.shape[1] ** 2
        if spared > PRODUCTS_PER_LOOK_UP and runs_as_numpy(rows):
            graph.repeats = rows, index
        return graph

    @classmethod
    def from_edges(
        cls,
        x: Tensor,
        edge_index: Tensor,
        batch: Tensor | None = None,
        edge_weight: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> "Graph":
        """Edges are read as (A + Aᵀ) / 2, without self-loops. `batch` must be ascending."""
        nodes = x.shape[0]
        if batch is None:
            batch = torch.zeros(nodes, dtype=torch.long, device=x.device)
        graphs = Segments(batch, int(batch[-1]) + 1)
        return cls(
            x, Topology(graphs, lambda: Edges.from_pairs(edge_index, nodes, edge_weight, edge_attr))
        )

    def with_x(self, x: Tensor) -> "Graph":
        return Graph(x, self.topology)

    def by_node(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """`function(x)`, for a function that treats each row by itself."""
        if self.repeats is None:
            return function(self.x)
        rows, index = self.repeats
        return function(rows).index_select(0, index)

    @property
    def edges(self) -> Edges:
        return self.topology.edges

    @property
    def edge_index(self) -> Tensor:
        return self.edges.index

    @property
    def edge_weight(self) -> Tensor:
        weight = self.edges.weight
        return self.x.new_ones(self.edges.source.shape) if weight is None else weight

    @property
    def edge_attr(self) -> Tensor | None:
        return self.edges.attr

    @property
    def batch(self) -> Tensor:
        return self.graphs.index

    @property
    def ptr(self) -> Tensor:
        return self.graphs.ptr

    @property
    def num_graphs(self) -> int:
        return self.graphs.count

    @property
    def num_nodes(self) -> int:
        return self.x.shape[0]

    @cached_property
    def degree(self) -> Tensor:
        """[nodes]: the sum of each node's edge weights."""
        return self.edges.degree.to(self.x.dtype)

    @cached_property
    def neighbour_sum(self) -> Tensor:
        """`propagate(x)`, computed once for all the candidates of a slot."""
        return self.propagate(self.x)

    def propagate(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        """Σ_v weight_uv · x_v, for x of shape [nodes] or [nodes, any]. Default: `edge_weight`."""
        return self.edges.propagate(x, weight)

    def edge_softmax(self, logits: Tensor) -> Tensor:
        """Over the edges into each node, in proportion to `edge_weight * exp(logits)`."""
        return self.edges.softmax(logits)

    def neighbour_max(self, x: Tensor) -> Tensor:
        return self.edges.maximum(x)

    def sum(self, x: Tensor) -> Tensor:
        """[nodes, ...] to [graphs, ...]."""
        return self.graphs.sum(x)

    def mean(self, x: Tensor) -> Tensor:
        return self.graphs.mean(x)

    def max(self, x: Tensor) -> Tensor:
        return self.graphs.max(x)

    def softmax(self, logits: Tensor) -> Tensor:
        """Over the nodes of each graph."""
        return Softmax.run(logits, self.graphs)

    def attend(self, logits: Tensor) -> Tensor:
        """[graphs, width]: the mean of each graph's `x`, weighted by `softmax(logits)`."""
        return apply(weighted_mean, self.graphs, self.x, logits)

    def top_k(self, score: Tensor, ratio: float) -> Tensor:
        """A mask of the best ⌈ratio · n⌉ nodes of each graph. Ties go to the earlier node."""
        _, places = self.topology.leading(ratio)
        order = as_array(self.graphs.argsort(score))
        xp = library_of(order)
        mask = xp.zeros(order.shape, dtype=xp.bool, device=order.device)
        best = take(order, as_array(places))
        mask[best] = best >= 0  # Assigning a plain True would make a GPU wait for the host.
        return as_tensor(mask)

    def subgraph(self, alive: Tensor) -> "Graph":
        """The nodes in the mask `alive`, and the edges among them."""
        kept, topology = self.topology.restrict(alive)
        return Graph(self.x.index_select(0, kept), topology)
