import gc
import weakref

import torch

from pas_pipeline.graph.fused import apply


def test_only_the_wanted_gradients_are_worked_out(device):
    asked = []

    def product(power, left, right):
        def pull(grad):
            return (
                lambda: asked.append("left") or grad * right**power,
                lambda: asked.append("right") or grad * left * power * right ** (power - 1),
            )

        return left * right**power, pull

    left = torch.tensor([2.0], device=device)
    right = torch.tensor([5.0], device=device, requires_grad=True)
    out = apply(product, 3, left, right)
    out.backward()
    assert (out.item(), right.grad.item(), asked) == (250, 150, ["right"])


def test_what_a_formula_keeps_is_freed_without_the_garbage_collector(device):
    kept = []

    def square_root(x):
        out = x**0.5
        kept.append(weakref.ref(out))
        return out, lambda grad: (grad / (2 * out),)

    gc.disable()
    try:
        result = apply(square_root, torch.ones(3, device=device, requires_grad=True))
        assert kept[0]() is not None
        del result
        assert kept[0]() is None
    finally:
        gc.enable()
