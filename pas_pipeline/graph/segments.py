"""Runs of consecutive rows: the nodes of each graph, or the edges into each node."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pas_pipeline.graph.arrays import (
    Array,
    as_array,
    as_tensor,
    library_of,
    quietly,
    runs_as_numpy,
    stable_order,
    take,
    zeros,
)
from pas_pipeline.graph.fused import Fused
from pas_pipeline.graph.sums import sum_at, sum_rows

# Scores this close, as a share of their segment's largest, are tied. Rounding in a matrix product
# depends on a row's place in the batch, and must not decide which of two equal nodes is kept.
TIE = 2.0**-18


class _Arrays(NamedTuple):
    rows: Array
    ptr: Array


class Segments:
    """`index[row]` is the segment of each row, ascending. Segments may be empty.

    Methods that take an `Array` take a tensor too, and then carry its gradients, unless they say
    otherwise.
    """

    def __init__(self, index: Tensor, count: int, sizes: Tensor | None = None) -> None:
        self.index = index
        self.count = count
        self._index = as_array(index)
        if sizes is not None:
            self.sizes = sizes

    @classmethod
    def of_sizes(cls, sizes: Array, rows: int) -> "Segments":
        """`rows` is the sum of `sizes`; being told spares a GPU a wait for the host."""
        sizes = as_tensor(sizes)
        if type(counts := as_array(sizes)) is np.ndarray:
            return cls(as_tensor(np.arange(len(counts)).repeat(counts)), len(counts), sizes)
        return cls(torch.repeat_interleave(sizes, output_size=rows), sizes.shape[0], sizes)

    @classmethod
    def of_host_sizes(cls, sizes: np.ndarray, device: torch.device) -> "Segments":
        segments = cls.of_sizes(
            torch.from_numpy(sizes).to(device, non_blocking=True), int(sizes.sum())
        )
        segments.host_sizes = sizes
        return segments

    @cached_property
    def host_sizes(self) -> np.ndarray:
        """Where these are known in advance, pooling has no need to wait for a GPU."""
        return self.sizes.cpu().numpy()

    @cached_property
    def rows(self) -> Tensor:
        index = self._index
        return as_tensor(library_of(index).arange(index.shape[0], device=index.device))

    @cached_property
    def sizes(self) -> Tensor:
        if type(self._index) is np.ndarray:
            return as_tensor(np.bincount(self._index, minlength=self.count))
        return self.sum(torch.ones_like(self.index))

    @cached_property
    def ptr(self) -> Tensor:
        """Segment s holds the rows from `ptr[s]` up to `ptr[s + 1]`."""
        ptr = zeros(self.count + 1, self._index)
        ptr[1:] = as_array(self.sizes).cumsum(0)
        return as_tensor(ptr)

    @cached_property
    def arrays(self) -> _Arrays:
        return _Arrays(as_array(self.rows), as_array(self.ptr))

    def spread(self, values: Array) -> Array:
        """Gives each row its segment's value."""
        return take(values, self._index if type(values) is np.ndarray else self.index)

    def sum(self, values: Array) -> Array:
        if values.ndim == 1:
            return sum_at(values, self._index, self.count)
        if type(values) is np.ndarray:
            return self.sum(as_tensor(values)).numpy()
        # A GPU gives each bag to one thread, which is slow for long segments.
        if values.ndim == 2 and runs_as_numpy(values) and values.is_floating_point():
            return _Sum.run(values, self)
        return values.new_zeros((self.count, *values.shape[1:])).index_add_(0, self.index, values)

    def weighted_sum(self, values: Array, weight: Array) -> Array:
        """Without gradients."""
        return sum_rows(values, self.arrays.rows, self.arrays.ptr, weight)

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / as_rows(self.sizes.clamp(min=1), values)

    def max(self, values: Tensor) -> Tensor:
        """Zero for an empty segment. Tied rows share the gradient."""
        return _Maximum.run(values, self) if values.requires_grad else _maximum(values, self)

    @quietly
    def argsort(self, score: Tensor) -> Tensor:
        """The rows by segment, then by falling score, then, if tied, in their own order.

        No segment may be empty.
        """
        values, index, ptr = as_array(score.float()), self._index, as_array(self.ptr)
        xp = library_of(values)
        bits = values.view(xp.int32)
        # Flipping the magnitude of negative floats makes their bits sort as their values do.
        keys = ((index << 32) + 0x7FFFFFFF) - (bits ^ ((bits >> 31) & 0x7FFFFFFF))
        order = stable_order(keys, self.count << 32)

        falling = take(values, order)
        largest = xp.maximum(falling[ptr[:-1]], -falling[ptr[1:] - 1])
        tolerance = take(xp.where(largest < np.inf, largest * TIE, 0), index[1:])
        apart = falling[:-1] - falling[1:] > tolerance
        # Looking spares the CPU most second sorts. A GPU would have to wait.
        if xp is np and (apart | (order[:-1] < order[1:])).all():
            return as_tensor(order)
        tie_group = index * 1
        tie_group[1:] += apart.cumsum(0)
        by_row = xp.empty_like(order)
        by_row[order] = tie_group
        return as_tensor(stable_order(by_row, len(order) + self.count))

    def share(self, ratio: float) -> "Segments":
        """Segments of ⌈ratio · size⌉ rows each."""
        # Without the nudge, 0.28 · 25 rounds to just above 7, and an eighth row is kept.
        sizes = np.ceil(self.host_sizes * (ratio * (1 - 1e-12))).astype(np.int64)
        return Segments.of_host_sizes(sizes, self.index.device)

    def rows_from(self, starts: Tensor) -> Tensor:
        """Numbers each segment's rows upwards from its start."""
        shifts = as_array(starts) - as_array(self.ptr)[:-1]
        return as_tensor(self.spread(shifts) + as_array(self.rows))


def as_rows(per_row: Tensor, like: Tensor) -> Tensor:
    """Shapes one number per row to broadcast against `like`."""
    return per_row if like.dim() == 1 else per_row.view(-1, *[1] * (like.dim() - 1))


class _Sum(Fused):
    @staticmethod
    def forward(ctx: Any, values: Tensor, segments: Segments) -> Tensor:
        ctx.segments = segments
        return sum_rows(values, segments.rows, segments.ptr)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.segments.spread(grad), None


def _maximum(values: Tensor, segments: Segments) -> Tensor:
    index = segments.index
    if values.dim() > 1:
        index = as_rows(index, values).expand_as(values)
    peaks = values.new_zeros((segments.count, *values.shape[1:]))
    return peaks.scatter_reduce_(0, index, values, "amax", include_self=False)


class _Maximum(Fused):
    """Several times faster than torch's own backward, whose boolean masks don't vectorise."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, segments: Segments) -> Tensor:
        peaks = _maximum(values, segments)
        ctx.segments = segments
        ctx.save_for_backward(values, peaks)
        return peaks

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        values, peaks = ctx.saved_tensors
        return to_winners(grad, values, peaks, ctx.segments), None


def to_winners(grad: Tensor, values: Tensor, peaks: Tensor, segments: Segments) -> Tensor:
    """The gradient of each segment's maximum, shared between tied rows."""
    winners = segments.spread(peaks).eq_(values)
    del values  # A caller's temporary may be as large as all else in the step.
    share = grad / segments.sum(winners).clamp_(min=1)
    return winners.mul_(segments.spread(share))
