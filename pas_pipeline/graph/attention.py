"""The softmax over segments, and the means that it weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from pas_pipeline.graph.arrays import (
    Array,
    as_array,
    as_tensor,
    library_of,
    quietly,
    row_sums,
    same_kind,
)
from pas_pipeline.graph.fused import Fused
from pas_pipeline.graph.segments import Segments
from pas_pipeline.graph.sums import sum_rows

MILD_LOGIT = 30
"""Up to this size, `exp` and the sum of its results stay far inside single precision's range."""


def shares_of(logits: Array, segments: Segments) -> Array:
    """In proportion to `exp(logits)`, summing to one in each segment."""
    # Looking costs the CPU less than finding each segment's maximum. A GPU would have to wait.
    if type(logits) is not np.ndarray or not abs(logits).max(initial=0) < MILD_LOGIT:
        logits = logits - segments.spread(same_kind(segments.max(as_tensor(logits)), logits))
    shares = library_of(logits).exp(logits)
    shares /= segments.spread(segments.sum(shares))
    return shares


def to_logits(to_shares: Array, shares: Array, segments: Segments) -> Array:
    """The gradient of `shares_of`."""
    return shares * (to_shares - segments.spread(segments.sum(to_shares * shares)))


class Softmax(Fused):
    @staticmethod
    @quietly
    def forward(ctx: Any, logits: Tensor, segments: Segments) -> Tensor:
        shares = as_tensor(shares_of(as_array(logits), segments))
        ctx.segments = segments
        ctx.save_for_backward(shares)
        return shares

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (shares,) = ctx.saved_tensors
        return to_logits(grad, shares, ctx.segments), None


Outer = tuple[Array, Array]
"""A number for each row and a vector for each segment. It stands for their product on each row."""


def attend(
    segments: Segments, x: Array, logits: Array
) -> tuple[Array, Callable[[Array], tuple[Outer, Array]]]:
    """Each segment's mean of x, weighted by the softmax; and its gradients to x and the logits."""
    shares = shares_of(logits, segments)

    def pull(grad: Array) -> tuple[Outer, Array]:
        return (shares, grad), to_logits(dot_with(segments, x, grad), shares, segments)

    return segments.weighted_sum(x, shares), pull


def dot_with(segments: Segments, x: Array, vectors: Array) -> Array:
    """The dot product of each row with its segment's vector."""
    products = segments.spread(vectors)
    products *= x
    return row_sums(products)


def sum_of(terms: Sequence[Outer], segments: Segments) -> Array:
    """[rows, width], in one pass. A term may give a single vector for all segments."""
    weights, vectors = zip(*terms, strict=True)
    xp, count, rows = library_of(weights[0]), len(terms), weights[0].shape[0]
    index = as_array(segments.index)
    chosen = xp.empty((rows, count), dtype=index.dtype, device=index.device)
    factors = xp.empty((rows, count), dtype=weights[0].dtype, device=index.device)
    start = 0
    for place, (weight, vector) in enumerate(terms):
        chosen[:, place] = index + start if len(vector) > 1 else start
        factors[:, place] = weight
        start += len(vector)
    ptr = xp.arange(0, (rows + 1) * count, count, device=index.device)
    table = xp.concatenate(vectors)
    return sum_rows(table, chosen.reshape(-1), ptr, factors.reshape(-1))


def weighted_mean(segments: Segments, x: Array, logits: Array) -> tuple[Array, Any]:
    """`attend`, as a formula."""
    out, attended = attend(segments, x, logits)

    def pull(grad: Array) -> tuple[Any, Array]:
        to_x, to_logits = attended(grad)
        return lambda: sum_of([to_x], segments), to_logits

    return out, pull
