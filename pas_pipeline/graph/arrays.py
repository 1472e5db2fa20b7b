"""Lets one piece of code run as NumPy on the CPU and as torch on a GPU.

On arrays of a few thousand numbers a torch call costs several times a NumPy call, whatever it does.
Code that needs no autograd, and keeps to what both libraries spell alike, is given NumPy views.
The functions here cover what they spell differently.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = Any

USE_NUMPY = True
"""Tests turn this off, to run on the CPU the code that a GPU runs."""


def runs_as_numpy(tensor: Tensor) -> bool:
    """Elsewhere calls are dear and rows are cheap, and looking at a value means waiting for it."""
    return tensor.is_cpu and USE_NUMPY


def as_array(tensor: Tensor) -> Array:
    """Shares the tensor's memory."""
    if runs_as_numpy(tensor):
        return tensor.numpy(force=True)
    return tensor.detach() if tensor.requires_grad else tensor


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(array) if type(array) is np.ndarray else array


def same_kind(tensor: Tensor, like: Array) -> Array:
    """Hands a result of torch back in the library that its argument came from."""
    return tensor.numpy() if type(like) is np.ndarray else tensor


def library_of(array: Array) -> Any:
    return np if type(array) is np.ndarray else torch


def take(values: Array, rows: Array) -> Array:
    """`values[rows]`, which both libraries do more slowly when it is written so."""
    return values.take(rows, 0) if type(values) is np.ndarray else values.index_select(0, rows)


def stable_order(keys: Array, limit: int) -> Array:
    """A stable argsort of int64 keys from 0 to below `limit`."""
    bits = keys.shape[0].bit_length()
    if type(keys) is not np.ndarray or limit << bits > 2**63:
        return keys.argsort(stable=True)
    # NumPy sorts values three times as fast as it finds their order, so the keys carry their rows.
    packed = keys << bits
    packed += np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def positions(mask: Array, count: int | None = None) -> Array:
    """Where a mask is true. Being told the `count` spares a GPU a wait for the host."""
    if type(mask) is np.ndarray:
        return mask.nonzero()[0]
    return (mask.nonzero() if count is None else mask.nonzero_static(size=count)).squeeze(1)


def contiguous(array: Array) -> Array:
    return np.ascontiguousarray(array) if type(array) is np.ndarray else array.contiguous()


def zeros(shape: Any, like: Array) -> Array:
    return np.zeros(shape, like.dtype) if type(like) is np.ndarray else like.new_zeros(shape)


def row_sums(array: Array) -> Array:
    """Over the last dimension. NumPy's `sum` is several times slower than this on short rows."""
    if type(array) is np.ndarray:
        return array @ ones(array.shape[-1], array.dtype)
    return array.sum(-1)


def column_sums(matrix: Array) -> Array:
    return row_sums(matrix.T)


@lru_cache(maxsize=64)
def ones(count: int, dtype: np.dtype) -> np.ndarray:
    """Shared between callers, so never to be written to."""
    return np.ones(count, dtype)


quietly = np.errstate(all="ignore")
"""A decorator. Like torch, NumPy should pass NaN on in silence: training reports it."""
