"""The built-in readouts."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from pas_pipeline.graph import Graph, Segments
from pas_pipeline.graph.arrays import Array
from pas_pipeline.graph.attention import attend, sum_of
from pas_pipeline.graph.fused import Pull, apply
from pas_pipeline.ops.base import Readout
from pas_pipeline.ops.layers import Linear, Projection, elu, uniform_parameter
from pas_pipeline.ops.lstm import set2set


class Mean(Readout):
    """The mean of a graph's nodes."""

    def forward(self, graph: Graph) -> Tensor:
        return graph.mean(graph.x)


class Max(Readout):
    """The largest value of each feature."""

    def forward(self, graph: Graph) -> Tensor:
        return graph.max(graph.x)


class Sum(Readout):
    """The sum of a graph's nodes."""

    def forward(self, graph: Graph) -> Tensor:
        return graph.sum(graph.x)


class Attention(Readout):
    """A mean, weighted by the softmax of a linear gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = Projection(width, bias=False)  # A softmax ignores a bias.

    def forward(self, graph: Graph) -> Tensor:
        return apply(_gated_mean, graph.graphs, graph.x, self.gate.weight)


def _gated_mean(graphs: Segments, x: Array, gate: Array) -> tuple[Array, Pull]:
    out, attended = attend(graphs, x, x @ gate)

    def pull(grad: Array) -> tuple[Any, ...]:
        as_read, to_logits = attended(grad)
        return lambda: sum_of([as_read, (to_logits, gate[None])], graphs), lambda: to_logits @ x

    return out, pull


class Sort(Readout):
    """The top k nodes by last channel, zero-padded; a convolution of kernel 5; ELU; Linear."""

    KERNEL = 5

    def __init__(self, width: int, k: Annotated[int, Field(ge=5, le=1000)] = 10) -> None:
        super().__init__()
        self.convolve = Linear(self.KERNEL * width, width)
        self.project = Linear((k - self.KERNEL + 1) * width, width)
        # Gathering each window's ranks side by side turns the convolution into one matrix product.
        self.ranks: Tensor
        ranks = torch.arange(k).unfold(0, self.KERNEL, 1).flatten()
        self.register_buffer("ranks", ranks, persistent=False)

    def forward(self, graph: Graph) -> Tensor:
        x, nodes = graph.x, graph.num_nodes
        order = graph.graphs.argsort(x.detach()[:, -1])
        places = graph.ptr[:-1, None] + self.ranks
        places.masked_fill_(places >= graph.ptr[1:, None], nodes)
        rows = pad(order, (0, 1), value=nodes).index_select(0, places.view(-1))
        convolved = elu(self._convolve(graph, rows))
        return self.project(convolved.view(graph.num_graphs, -1))

    def _convolve(self, graph: Graph, nodes: Tensor) -> Tensor:
        """`nodes` lists each window's nodes, with one past the last for padding."""
        width = graph.x.shape[1]
        if graph.repeats is None or len(graph.repeats[0]) * 2 * self.KERNEL > len(nodes):
            windows = pad(graph.x, (0, 0, 0, 1)).index_select(0, nodes)
            return self.convolve(windows.view(-1, self.KERNEL * width))
        # Each of the few rows is multiplied once for each place in a window.
        rows, index = graph.repeats
        by_place = pad(rows, (0, 0, 0, 1)) @ self.convolve.weight.view(self.KERNEL, width, width)
        chosen = pad(index, (0, 1), value=len(rows))[nodes].view(-1, self.KERNEL)
        chosen += self.ranks[: self.KERNEL] * (len(rows) + 1)
        terms = by_place.view(-1, width).index_select(0, chosen.view(-1))
        return self.convolve.plus_bias(terms.view(-1, self.KERNEL, width).sum(1))


class Set2Set(Readout):
    """Two steps of an LSTM that queries the nodes by attention; Linear back to the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = uniform_parameter(4 * width, 1, fan_in=width)
        # The query is both the LSTM's state and half of its input, so one matrix serves for both.
        self.from_query = uniform_parameter(4 * width, width, fan_in=width)
        self.from_read = uniform_parameter(4 * width, width, fan_in=width)
        self.project = Linear(2 * width, width)

    def forward(self, graph: Graph) -> Tensor:
        weights = self.bias, self.from_query, self.from_read, self.project.weight, self.project.bias
        return apply(set2set, graph.graphs, graph.x, *weights)


class Nothing(Readout):
    """Zeros."""

    def forward(self, graph: Graph) -> Tensor:
        return graph.x.new_zeros(graph.num_graphs, graph.x.shape[1])
