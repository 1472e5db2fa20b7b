"""The two sums by index that all others are made of. Neither holds a row for each term."""

import numpy as np
import torch
from scipy.sparse._sparsetools import csr_matvecs

from pas_pipeline.graph.arrays import Array, as_tensor, ones, same_kind

SMALL_SUM = 100_000
"""Up to this many products, SciPy's plain loop is done before torch's vectorised one has begun."""


def sum_at(values: Array, index: Array, count: int) -> Array:
    """Adds up a vector's values by their index, which may be in any order."""
    if type(values) is np.ndarray:
        totals = np.zeros(count, values.dtype)
        np.add.at(totals, index, values)
        return totals
    return values.new_zeros(count).scatter_add_(0, as_tensor(index), values)


def sum_rows(table: Array, rows: Array, ptr: Array, weight: Array | None = None) -> Array:
    """Row i is the weighted sum of `table[rows[ptr[i]:ptr[i + 1]]]`. No gradients are carried.

    `rows` and `ptr` must be contiguous: torch ignores their strides.
    """
    small = type(table) is np.ndarray and len(rows) * table.shape[1] < SMALL_SUM
    if small and rows.max(initial=-1) < len(table):  # SciPy checks no bounds, but torch does.
        sums = np.zeros((len(ptr) - 1, table.shape[1]), table.dtype)
        factors = ones(len(rows), table.dtype) if weight is None else weight
        csr_matvecs(len(sums), len(table), table.shape[1], ptr, rows, factors, table, sums)
        return sums
    # The public embedding_bag would also prepare for its own backward pass.
    bags = torch._embedding_bag_forward_only(
        as_tensor(table).contiguous(), as_tensor(rows), as_tensor(ptr), False, 0, False,
        as_tensor(weight), True,
    )  # fmt: skip
    return same_kind(bags[0], table)
