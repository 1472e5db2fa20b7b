"""Operations that bring their own backward pass.

Autograd's bookkeeping for one call costs more than most calls' arithmetic on a batch of small
graphs, so an op of a dozen steps gains by being one call.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from pas_pipeline.graph.arrays import Array, as_array, as_tensor, quietly

Pull = Callable[[Array], Sequence[Any]]
"""From the gradient to a formula's result, gives those to its last arguments.

Each is a new array, or a function that returns one, which is only called if that gradient is
wanted. Autograd adds up in place, so none may share memory with anything else.
"""
Formula = Callable[..., tuple[Array, Pull]]
"""A function of arrays that returns its result and its `Pull`. Formulas can call each other."""


class Fused(torch.autograd.Function):
    """`run` is `apply` less its support for `torch.func`, which takes as long as a small op."""

    run: Callable[..., Any]

    def __init_subclass__(cls) -> None:
        cls.run = super(torch.autograd.Function, cls).apply  # type: ignore[misc]


class _Applied(Fused):
    @staticmethod
    @quietly
    def forward(ctx: Any, formula: Formula, *arguments: Any) -> Tensor:
        out, ctx.pull = formula(*[as_array(a) if isinstance(a, Tensor) else a for a in arguments])
        # The pull may hold `out`, which must not in turn hold the pull, or neither would be freed.
        return out.detach() if isinstance(out, Tensor) else as_tensor(out)

    @staticmethod
    @quietly
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        found = ctx.pull(as_array(grad))
        needed = ctx.needs_input_grad
        constants = len(needed) - len(found)
        return (None,) * constants + tuple(
            [
                as_tensor(gradient() if callable(gradient) else gradient) if wanted else None
                for gradient, wanted in zip(found, needed[constants:], strict=True)
            ]
        )


apply: Callable[..., Tensor] = _Applied.run
"""`apply(formula, *arguments)` runs a formula on tensors, as one step of autograd."""
