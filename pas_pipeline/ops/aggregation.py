"""The built-in aggregations. With unit edge weights each equals the PyG layer of its name."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from pas_pipeline.graph import Graph
from pas_pipeline.graph.fused import apply
from pas_pipeline.graph.segments import as_rows
from pas_pipeline.ops.base import Aggregation
from pas_pipeline.ops.edge_attention import attention_heads
from pas_pipeline.ops.layers import Linear, Perceptron, uniform_parameter


def normalised_sum(graph: Graph, x: Tensor) -> Tensor:
    """D^-½ (A + I) D^-½ x, where D counts the added loops."""
    scale = as_rows((graph.degree + 1).rsqrt(), x)
    scaled = x * scale
    return (graph.propagate(scaled) + scaled) * scale


class GCN(Aggregation):
    """W · D^-½ (A + I) D^-½ h + b."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = Linear(width, width)
        nn.init.xavier_uniform_(self.linear.weight)
        self.linear.bias = nn.Parameter(torch.zeros(width))

    def forward(self, graph: Graph) -> Tensor:
        if graph.repeats is None:
            return self.linear(normalised_sum(graph, graph.x))
        products = graph.by_node(lambda x: x.mm(self.linear.weight))
        return self.linear.plus_bias(normalised_sum(graph, products))


class GAT(Aggregation):
    """Each head averages W h over a node and its neighbours, by A_uv · exp(LeakyReLU(a·, b·))."""

    def __init__(self, width: int, heads: Annotated[int, Field(ge=1, le=64)] = 2) -> None:
        super().__init__()
        head_width = -(-width // heads)
        self.weight = uniform_parameter(heads, width, head_width, fan_in=width // 2)
        self.attention = uniform_parameter(heads, head_width, 2, fan_in=max(head_width // 4, 1))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, graph: Graph) -> Tensor:
        weight = self.weight
        edges = graph.edges.with_loops.copies(weight.shape[0])
        joined = apply(attention_heads, edges, edges.log_weight, graph.x, weight, self.attention)
        width = graph.x.shape[1]
        return (joined if joined.shape[1] == width else joined[:, :width]) + self.bias


class GraphConv(Aggregation):
    """W₀ h + W₁ A h + b."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.neighbours = Linear(width, width)
        self.root = Linear(width, width, bias=False)

    def gather(self, graph: Graph) -> Tensor:
        return graph.neighbour_sum

    def forward(self, graph: Graph) -> Tensor:
        return self.root(graph.x, self.neighbours(self.gather(graph)))


class SAGE(GraphConv):
    """W₀ h + W₁ A h / max(degree, 1) + b, so that a fading edge fades out of the mean."""

    def gather(self, graph: Graph) -> Tensor:
        return graph.neighbour_sum * graph.degree.clamp(min=1).reciprocal().unsqueeze(1)


class GIN(Aggregation):
    """MLP(h + A h)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = Perceptron(width, width, width)

    def forward(self, graph: Graph) -> Tensor:
        return self.mlp(graph.x + graph.neighbour_sum)


class GINE(Aggregation):
    """MLP(h_u + Σ_v A_uv · ReLU(h_v + W e_uv)), for edge features e."""

    def __init__(self, width: int, edge_features: int) -> None:
        super().__init__()
        self.mlp = Perceptron(width, width, width)
        self.edge = Linear(edge_features, width) if edge_features else None

    def forward(self, graph: Graph) -> Tensor:
        edges = graph.edges
        messages = edges.at_source(graph.x)
        if self.edge is not None:
            messages = messages + self.edge(edges.attr)
        messages = messages.relu()
        if edges.weight is not None:
            messages = messages * edges.weight.unsqueeze(1)
        return self.mlp(graph.x + edges.incoming.sum(messages))


class MLP(Aggregation):
    """Two layers that ignore the edges."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = Perceptron(width, width, width)

    def forward(self, graph: Graph) -> Tensor:
        return graph.by_node(self.mlp)


ONE_HOP = frozenset({GCN, GAT, GraphConv, SAGE, GIN, GINE, MLP})
"""These read only a node's own and its neighbours' features and degrees, and the edges between."""
