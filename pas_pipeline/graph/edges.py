"""Edges in compressed sparse row form, and the sums along them."""

import warnings
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pas_pipeline.graph.arrays import (
    Array,
    as_array,
    as_tensor,
    library_of,
    positions,
    runs_as_numpy,
    same_kind,
    stable_order,
    take,
)
from pas_pipeline.graph.attention import Softmax
from pas_pipeline.graph.fused import Fused
from pas_pipeline.graph.segments import Segments, as_rows, to_winners
from pas_pipeline.graph.sums import sum_rows

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")


class Edges:
    """Grouped by target. If `symmetric`, each is there in both directions, with equal weights."""

    def __init__(
        self,
        source: Tensor,
        incoming: Segments,
        weight: Tensor | None = None,
        attr: Tensor | None = None,
        symmetric: bool = True,
    ) -> None:
        self.source = source
        self.incoming = incoming
        self.weight = weight
        """None stands for all ones."""
        self.attr = attr
        self.symmetric = symmetric
        self._source = as_array(source)
        self._copies: dict[int, Edges] = {}

    @classmethod
    def from_pairs(
        cls, pairs: Tensor, nodes: int, weight: Tensor | None = None, attr: Tensor | None = None
    ) -> "Edges":
        """Any edge list, read as (A + Aᵀ) / 2 without self-loops or edges of weight 0."""
        real = pairs[0] != pairs[1] if weight is None else (pairs[0] != pairs[1]) & (weight != 0)
        listed = real.nonzero().squeeze(1)
        one, other = pairs[:, listed]
        keys, order = torch.cat([other * nodes + one, one * nodes + other]).sort(stable=True)
        keys, merged = keys.unique_consecutive(return_inverse=True)
        copies = Segments(merged, keys.shape[0])
        listed = listed.repeat(2)[order]
        return cls(
            keys % nodes,
            Segments(keys // nodes, nodes),
            None if weight is None else copies.sum(weight[listed]) / 2,
            None if attr is None else copies.mean(attr[listed]),
        )

    @property
    def target(self) -> Tensor:
        return self.incoming.index

    @cached_property
    def index(self) -> Tensor:
        return torch.stack([self.source, self.target])

    @cached_property
    def degree(self) -> Tensor:
        """The sum of each node's edge weights; integers if there are no weights."""
        return self.incoming.sizes if self.weight is None else self.incoming.sum(self.weight)

    @cached_property
    def with_loops(self) -> "Edges":
        """These edges and one of weight 1 from each node to itself."""
        count = self.source.shape[0] + self.incoming.count
        incoming = Segments.of_sizes(as_array(self.incoming.sizes) + 1, count)
        # A node's loop goes behind its other edges, which shifts them by one per earlier node.
        moved = as_array(self.incoming.rows) + as_array(self.target)
        source, weight = as_array(incoming.index) * 1, self.weight
        source[moved] = self._source
        if weight is not None:
            weight = weight.new_ones(count).scatter(0, as_tensor(moved), weight)
        return Edges(as_tensor(source), incoming, weight, None, self.symmetric)

    def into(self, nodes: Tensor, count: int) -> tuple[Segments, Tensor]:
        """The `count` edges into these nodes: grouped by node, and by position."""
        nodes = as_array(nodes)
        groups = Segments.of_sizes(take(as_array(self.incoming.sizes), nodes), count)
        return groups, groups.rows_from(as_tensor(take(as_array(self.incoming.ptr), nodes)))

    def copies(self, count: int) -> "Edges":
        """Node u becomes the nodes from `u * count` on, so that attention heads share calls."""
        if count not in self._copies:
            source = self._source
            copied = library_of(source).arange(self.incoming.count * count, device=source.device)
            nodes = copied // count
            incoming, chosen = self.into(as_tensor(nodes), source.shape[0] * count)
            source = take(source * count, as_array(chosen))
            source += incoming.spread(copied - nodes * count)
            weight = None if self.weight is None else self.weight.index_select(0, chosen)
            self._copies[count] = Edges(as_tensor(source), incoming, weight, None, self.symmetric)
        return self._copies[count]

    @cached_property
    def _by_source(self) -> tuple[Array, Array, Array]:
        """The edges in order of source, their targets in that order, and where each source ends."""
        source, outgoing = self._source, self.incoming
        order = stable_order(source, outgoing.count)
        if not self.symmetric:
            outgoing = Segments(as_tensor(take(source, order)), outgoing.count)
        return order, take(as_array(self.target), order), outgoing.arrays.ptr

    def at_source(self, values: Array) -> Array:
        """Gives each edge its source's value."""
        return take(values, self.source if isinstance(values, Tensor) else self._source)

    def at_target(self, values: Array) -> Array:
        """Gives each edge its target's value."""
        return self.incoming.spread(values)

    def propagate(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        """Σ_v weight_uv · x_v for each node u. `weight` replaces the edges' own."""
        symmetric = self.symmetric and weight is None
        weight = self.weight if weight is None else weight
        if x.dim() == 1:
            return self.gather(x, weight)
        return _Propagate.run(x, weight, self, symmetric)

    def gather(self, x: Array, weight: Array | None) -> Array:
        """Σ_v weight_uv · x_v for each node u. Only a vector's gradients are carried."""
        if x.ndim > 1:
            return sum_rows(x, self._source, self.incoming.arrays.ptr, weight)
        messages = self.at_source(x)
        return self.incoming.sum(messages if weight is None else messages * weight)

    def scatter(self, x: Array, weight: Array | None) -> Array:
        """Σ_u weight_uv · x_u for each node v: the gradient of `gather` to its features."""
        order, target, ptr = self._by_source
        return sum_rows(x, target, ptr, None if weight is None else take(weight, order))

    def dots(self, at_target: Array, at_source: Array) -> Array:
        """The dot product of each edge's two rows: the gradient of `gather` to its weights."""
        if len(self.source) > len(at_target) ** 2:
            # Edges between a few kinds of node repeat, and torch's sampled product refuses so many.
            return (at_target @ at_source.T)[
                same_kind(self.target, at_target), same_kind(self.source, at_target)
            ]
        left = as_tensor(at_target).contiguous()
        pattern = self._matrix(left.new_zeros(self.source.shape))
        products = torch.sparse.sampled_addmm(pattern, left, as_tensor(at_source).t())
        return same_kind(products.values(), at_target)

    def _matrix(self, values: Tensor) -> Tensor:
        ptr, nodes = self.incoming.ptr, self.incoming.count
        return torch.sparse_csr_tensor(
            ptr, self.source, values, (nodes, nodes), device=values.device, check_invariants=False
        )

    @property
    def log_weight(self) -> Tensor | None:
        return None if self.weight is None else self.weight.clamp(min=1e-30).log()

    def softmax(self, logits: Tensor) -> Tensor:
        """Over the edges into each node, in proportion to `weight * exp(logits)`."""
        if (prior := self.log_weight) is not None:
            logits = logits + as_rows(prior, logits)
        return Softmax.run(logits, self.incoming)

    def maximum(self, x: Tensor) -> Tensor:
        """The largest x_v among each node's neighbours, or zero if it has none."""
        if runs_as_numpy(x) and x.dim() == 2 and x.is_floating_point():
            return _NeighbourMaximum.run(x, self)
        return self.incoming.max(self.at_source(x))

    def among(self, alive: Tensor, nodes: int, mass: Tensor | None = None) -> "Edges":
        """The edges between the `nodes` nodes that are `alive`, with weights times `mass`."""
        living = as_array(alive)
        wanted = self.at_source(living) & self.at_target(living)
        weight = self.weight
        if mass is not None:
            wanted &= as_array(mass) > 0
            weight = mass if weight is None else weight * mass
        kept, renamed = positions(wanted), living.cumsum(0) - 1
        source, target = (
            as_tensor(take(renamed, take(end, kept)))
            for end in (self._source, as_array(self.target))
        )
        return Edges(
            source,
            Segments(target, nodes),
            None if weight is None else weight.index_select(0, as_tensor(kept)),
            None if self.attr is None else self.attr.index_select(0, as_tensor(kept)),
        )


class _Propagate(Fused):
    """The gradient of a neighbour sum is a neighbour sum on the transposed graph."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, edges: Edges, symmetric: bool) -> Any:
        ctx.edges, ctx.symmetric = edges, symmetric
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        return edges.gather(x, weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        x, weight = ctx.saved_tensors
        edges: Edges = ctx.edges
        to_x = to_weight = None
        if ctx.needs_input_grad[0] and ctx.symmetric:
            to_x = edges.gather(grad, weight)
        elif ctx.needs_input_grad[0]:
            to_x = edges.scatter(grad, None if weight is None else as_array(weight))
        if ctx.needs_input_grad[1]:
            to_weight = edges.dots(grad, x)
        return to_x, to_weight, None, None


class _NeighbourMaximum(Fused):
    """Holds no row for each edge until the backward pass. torch has this product on CPUs only."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, edges: Edges) -> Tensor:
        # Given a tensor that needs a gradient, the product finds the winners, eight times slower.
        peaks = torch.sparse.mm(edges._matrix(x.new_ones(edges.source.shape)), x.detach(), "amax")
        ctx.edges = edges
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward(x.clone(), peaks)  # A copy, so that `x += maximum(x)` is allowed.
        return peaks

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        x, peaks = ctx.saved_tensors
        edges: Edges = ctx.edges
        order, _, ptr = edges._by_source
        by_edge = to_winners(grad, edges.at_source(x), peaks, edges.incoming)
        return sum_rows(by_edge, order, ptr), None
