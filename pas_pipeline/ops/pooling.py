"""The built-in pooling ops.

Those with a squashed gate rank by the value before squashing: the order is the same, but a
saturated tanh would tie nodes that differ.
"""

from typing import Any

import torch
from torch import nn

from pas_pipeline.graph import Edges, Graph
from pas_pipeline.graph.arrays import Array, as_tensor, column_sums, same_kind
from pas_pipeline.graph.fused import Pull, apply
from pas_pipeline.ops.aggregation import normalised_sum
from pas_pipeline.ops.base import Pooling, Ranking
from pas_pipeline.ops.edge_attention import attend_along
from pas_pipeline.ops.layers import Linear, Projection, elu, uniform_parameter


def _tanh_gated(score: torch.Tensor) -> Ranking:
    return Ranking(score, gate=score.tanh())


class TopK(Pooling):
    """tanh(h · p / ‖p‖)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.direction = uniform_parameter(width, fan_in=width)

    def forward(self, graph: Graph) -> Ranking:
        return _tanh_gated(graph.x.mv(self.direction / self.direction.norm()))


class SAG(Pooling):
    """tanh of a GCN with one output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = Projection(width, bias=False)
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, graph: Graph) -> Ranking:
        return _tanh_gated(normalised_sum(graph, self.project(graph.x)) + self.bias)


class GC(Pooling):
    """tanh of a GraphConv with one output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.root = Projection(width)
        self.neighbours = Projection(width, bias=False)

    def forward(self, graph: Graph) -> Ranking:
        return _tanh_gated(self.root(graph.x) + graph.propagate(self.neighbours(graph.x)))


class MLP(Pooling):
    """tanh(W₁ ELU(W₀ h)), with the inner width halved."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Linear(width, width // 2)
        self.second = Projection(width // 2)

    def forward(self, graph: Graph) -> Ranking:
        return _tanh_gated(self.second(elu(self.first(graph.x))))


class Gap(Pooling):
    """tanh(½ w · Σ_v A_uv (h_u − h_v)²)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = Projection(width, bias=False)

    def forward(self, graph: Graph) -> Ranking:
        edges = graph.edges
        return _tanh_gated(
            apply(_gaps, edges, graph.degree.detach(), edges.weight, graph.x, self.project.weight)
        )


def _gaps(
    edges: Edges, degree: Array, weight: Array | None, x: Array, direction: Array
) -> tuple[Array, Pull]:
    """Multiplying the square out leaves neighbour sums only, and no row of features per edge."""
    around = edges.gather(x, weight)
    squares = (x * x) @ direction
    score = 0.5 * (edges.gather(squares, weight) + degree * squares) - (x * around) @ direction

    def pull(grad: Array) -> tuple[Any, ...]:
        # NumPy is slow to scale short rows.
        rows, pushes = as_tensor(x), as_tensor(grad[:, None])
        to_squares = as_tensor((edges.gather(grad, weight) + degree * grad)[:, None])
        pushed = rows * pushes
        slopes = edges.gather(pushed, weight).addcmul_(as_tensor(around), pushes)
        slopes.addcmul_(rows, to_squares, value=-1)

        def to_weight() -> Array:
            ends = (
                0.5 * edges.at_target(grad) * (edges.at_target(squares) + edges.at_source(squares))
            )
            return ends - edges.dots(same_kind(pushed * as_tensor(direction), x), x)

        return (
            to_weight,
            lambda: slopes * as_tensor(-direction),
            lambda: -0.5 * column_sums(same_kind(slopes, x) * x),
        )

    return score, pull


class Hop(Pooling):
    """The number of walks from a node, of up to `steps` steps. Nothing is gated."""

    steps: int

    def forward(self, graph: Graph) -> Ranking:
        # Edges and degrees are cached for later ops, so they must be built with their gradients.
        edges, degree = graph.edges, graph.degree
        with torch.no_grad():
            walks = degree.detach()
            for _ in range(self.steps - 1):
                walks = edges.propagate(walks).add_(degree)
        return Ranking(walks, gate=False)


class Hop1(Hop):
    """The degree."""

    steps = 1


class Hop2(Hop):
    """The number of walks of up to two steps."""

    steps = 2


class Hop3(Hop):
    """The number of walks of up to three steps."""

    steps = 3


class ASAP(Pooling):
    """Each node gathers its neighbourhood by attention; sigmoid(LEConv) scores what it gathered."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # ASAP's two linear maps from the neighbourhood's maximum to a logit amount to this one.
        self.query = Projection(width)
        self.key = Projection(width, bias=False)
        self.extremum = Linear(width, 3)

    def forward(self, graph: Graph) -> Ranking:
        edges = graph.edges.with_loops
        query = self.query(edges.maximum(graph.x))
        gathered = apply(attend_along, edges, edges.log_weight, graph.x, self.key(graph.x), query)
        sent, withheld, own = self.extremum(gathered).unbind(1)
        score = own + edges.propagate(sent) - withheld * (graph.degree + 1)
        return Ranking(score, x=gathered, gate=score.sigmoid())


class KeepAll(Pooling):
    """Keeps the graph as it is: the framework selects nothing from this op's ranking."""

    def forward(self, graph: Graph) -> Ranking:
        return Ranking(graph.x.new_zeros(graph.num_nodes), gate=False)
