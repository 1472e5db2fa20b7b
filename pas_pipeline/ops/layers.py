"""Small layers that several ops share, in the forms that are quickest on a CPU."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pas_pipeline.graph.fused import Fused

LOG2_E = math.log2(math.e)
MASK_STARTS = 2**18


class _Elu(Fused):
    """torch's ELU calls expm1 in both passes. One exp2 is three times as fast."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        out = x.clamp(max=0).mul_(LOG2_E).exp2_().sub_(1).clamp_(min=x)
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return torch.ops.aten.elu_backward.default(grad, 1, 1, 1, True, *ctx.saved_tensors)


def elu(x: Tensor) -> Tensor:
    # Below this size the extra calls cost more than they save, as they always do on a GPU.
    return _Elu.run(x) if x.is_cpu and x.numel() > 16_000 else nn.functional.elu(x)


def dropout(x: Tensor, rate: float) -> Tensor:
    """The rate is rounded to a multiple of 1/256.

    Drawing a mask takes the CPU several times as long as applying it, so each is a stretch of one
    long mask, from a random start.
    """
    dropped = min(round(rate * 256), 255)
    if dropped == 0:
        return x
    if not x.is_cpu:
        return nn.functional.dropout(x, dropped / 256)
    return x * _long_mask(dropped, x.dtype).stretch(x.numel()).view(x.shape)


class _LongMask:
    """It grows on demand. Its start stays the same, so earlier work can't change a result."""

    def __init__(self, dropped: int, dtype: torch.dtype) -> None:
        self._dropped, self._factors = dropped, torch.empty(0, dtype=dtype)

    def stretch(self, count: int) -> Tensor:
        if len(self._factors) < count + MASK_STARTS:
            draws = np.random.default_rng(0).bytes(count + count // 4 + MASK_STARTS)
            kept = torch.from_numpy(np.frombuffer(draws, np.uint8) >= self._dropped)
            self._factors = kept.to(self._factors).mul_(256 / (256 - self._dropped))
        return self._factors.narrow(0, int(torch.randint(MASK_STARTS, ())), count)


_long_mask = lru_cache(maxsize=1)(_LongMask)


class Layer(nn.Module):
    """Runs no hooks: looking for them takes as long as a small op."""

    def __call__(self, *inputs: Tensor | None) -> Tensor:
        return self.forward(*inputs)


class Linear(Layer):
    """Keeps its weight as [inputs, outputs], which spares both passes a transposition."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = uniform_parameter(inputs, outputs, fan_in=inputs)
        self.bias = uniform_parameter(outputs, fan_in=inputs) if bias else None

    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """A layer without a bias can add its output `onto` another in the same call."""
        start = self.bias if onto is None else onto
        return x.mm(self.weight) if start is None else torch.addmm(start, x, self.weight)

    def plus_bias(self, product: Tensor) -> Tensor:
        """For a product with the weight that was found some other way."""
        return product if self.bias is None else product + self.bias


class Perceptron(Layer):
    """Linear, ELU, Linear."""

    def __init__(self, width: int, inner: int, out: int) -> None:
        super().__init__()
        self.first = Linear(width, inner)
        self.second = Linear(inner, out)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(elu(self.first(x)))


def uniform_parameter(*shape: int, fan_in: int) -> nn.Parameter:
    """Initialised as `nn.Linear` and `nn.LSTM` are."""
    bound = 1 / math.sqrt(fan_in)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class Projection(Layer):
    """A linear map to one number per row, as a vector rather than a column."""

    def __init__(self, width: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = uniform_parameter(width, fan_in=width)
        self.bias = uniform_parameter(1, fan_in=width) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        bias = self.bias
        return x.mv(self.weight) if bias is None else torch.addmv(bias, x, self.weight)
