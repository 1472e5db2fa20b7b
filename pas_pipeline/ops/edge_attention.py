"""Additive attention along edges, which GAT and ASAP share, as formulas."""

from typing import Any

from pas_pipeline.graph import Edges
from pas_pipeline.graph.arrays import Array, as_array, contiguous, library_of
from pas_pipeline.graph.attention import shares_of, to_logits
from pas_pipeline.graph.fused import Pull
from pas_pipeline.graph.sums import sum_at

SLOPE = 0.2


def attend_along(
    edges: Edges, prior: Array | None, x: Array, as_source: Array, as_target: Array
) -> tuple[Array, Pull]:
    """Averages x over the edges into each node, by softmax(LeakyReLU(source + target) + prior)."""
    sums = edges.at_source(as_source)
    sums += edges.at_target(as_target)
    logits = library_of(x).maximum(sums, SLOPE * sums)
    shares = shares_of(logits if prior is None else logits + prior, edges.incoming)

    def pull(grad: Array) -> tuple[Array, ...]:
        to_prior = to_logits(edges.dots(grad, x), shares, edges.incoming)
        to_sums = to_prior * (sums > 0)
        to_sums *= 1 - SLOPE
        to_sums += SLOPE * to_prior
        return (
            to_prior,
            edges.scatter(grad, shares),
            sum_at(to_sums, as_array(edges.source), edges.incoming.count),
            edges.incoming.sum(to_sums),
        )

    return edges.gather(x, shares), pull


def attention_heads(
    edges: Edges, prior: Array | None, x: Array, weight: Array, attention: Array
) -> tuple[Array, Pull]:
    """GAT's heads side by side. `edges` has a copy of the graph for each."""
    xp, nodes = library_of(x), x.shape[0]
    heads, width, head_width = weight.shape
    to_values = weight.swapaxes(0, 1).reshape(width, -1)
    # A column for each head as a source, then one for each as a target.
    to_ends = (weight @ attention).swapaxes(0, 2)
    as_source, as_target = (x @ to_ends).reshape(2, -1)
    values = (x @ to_values).reshape(nodes * heads, head_width)
    out, attended = attend_along(edges, prior, values, as_source, as_target)

    def pull(grad: Array) -> tuple[Any, ...]:
        to_prior, by_values, *ends = attended(contiguous(grad).reshape(-1, head_width))
        by_values = by_values.reshape(nodes, -1)
        by_ends = xp.concatenate(ends).reshape(2, nodes, heads)

        def to_x() -> Array:
            total = by_values @ to_values.T
            for by_end, to_end in zip(by_ends, to_ends, strict=True):
                total += by_end @ to_end.T
            return total

        to_product = (x.T @ by_ends).swapaxes(0, 2)
        return (
            to_prior,
            to_x,
            lambda: contiguous(
                (x.T @ by_values).reshape(width, heads, -1).swapaxes(0, 1)
                + to_product @ attention.mT
            ),
            lambda: weight.mT @ to_product,
        )

    return out.reshape(nodes, -1), pull
