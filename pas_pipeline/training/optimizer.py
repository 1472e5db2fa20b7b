"""Adam and Adagrad in one call a step.

On networks this small, `torch.optim`'s bookkeeping takes longer than the update, and its first use
imports the compiler stack. The tests hold both rules to `torch.optim`'s results.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from pas_pipeline.spec.stages import Optimizer as Rule


class Optimizer:
    def __init__(self, parameters: Iterable[Tensor], rule: Rule, weight_decay: float) -> None:
        self.parameters = [p for p in parameters if p.requires_grad and p.numel()]
        self.rule, self.weight_decay = rule, weight_decay
        sizes = [p.numel() for p in self.parameters]
        like = self.parameters[0]
        self.state = {
            "means": like.new_zeros(sum(sizes)),
            "squares": like.new_zeros(sum(sizes)),
            "steps": like.new_zeros(len(sizes), dtype=torch.float32),
        }
        self._slots = [
            (p, mean.view_as(p), square.view_as(p), step)
            for p, mean, square, step in zip(
                self.parameters,
                self.state["means"].split(sizes),
                self.state["squares"].split(sizes),
                self.state["steps"].unbind(),
                strict=True,
            )
        ]

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Spares the passes inside it all work towards these parameters' gradients."""
        for parameter in self.parameters:
            parameter.requires_grad = False
        try:
            yield
        finally:
            for parameter in self.parameters:
                parameter.requires_grad = True

    def minimise(self, loss: Tensor, lr: float) -> None:
        """One step. Parameters that the loss didn't use are left alone, and don't decay."""
        if not loss.requires_grad:
            return
        found = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        used = [
            (grad.contiguous(), *slot)
            for grad, slot in zip(found, self._slots, strict=True)
            if grad is not None
        ]
        if not used:
            return
        grads, weights, means, squares, steps = zip(*used, strict=True)
        with torch.no_grad():
            if self.rule == "adagrad":
                grads = torch._foreach_add(grads, weights, alpha=self.weight_decay)
                torch._foreach_addcmul_(squares, grads, grads)
                scales = torch._foreach_add(torch._foreach_sqrt(squares), 1e-10)
                torch._foreach_addcdiv_(weights, grads, scales, value=-lr)
                return
            if len(used) == len(found):
                self.state["steps"].add_(1)
            else:
                torch._foreach_add_(steps, 1)
            torch._fused_adam_(
                weights, grads, means, squares, [], steps,
                lr=lr, beta1=0.9, beta2=0.999, weight_decay=self.weight_decay, eps=1e-8,
                amsgrad=False, maximize=False,
            )  # fmt: skip


def cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2
