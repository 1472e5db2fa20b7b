"""Settings that make a process train quickly and repeatably."""

import ctypes
import platform
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController, threadpool_limits

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3


def prepare_process() -> None:
    """Call once in each process that runs tasks."""
    # Tasks run side by side, and a sum's rounding depends on how many threads share it.
    torch.set_num_threads(1)
    threadpool_limits(1)
    # Weight decay and vanishing shares produce subnormal floats, which x86 computes slowly.
    torch.set_flush_denormal(True)
    # One small network at a time gains nothing from handing its backward pass to another thread.
    torch.autograd.set_multithreading_enabled(False)
    if platform.libc_ver()[0] == "glibc":
        # By default every large tensor is mapped afresh, and its page faults cost more than the
        # arithmetic on it. These keep freed memory for the next step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        # Fast bins would be merged again at every large allocation.
        libc.mallopt(_M_MXFAST, 0)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For a process that isn't prepared. NumPy's idle threads spin on the cores that torch uses."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
