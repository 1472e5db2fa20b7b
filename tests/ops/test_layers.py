import pytest
import torch

from pas_pipeline.ops.layers import dropout, elu
from tests.helpers import assert_same_values_and_gradients


@pytest.mark.parametrize("rows", [3, 3000])
def test_elu(rows, device):
    x = (torch.randn(rows, 8, dtype=torch.float64, device=device) * 4).requires_grad_()
    assert_same_values_and_gradients(elu(x), torch.nn.functional.elu(x), [x])


@pytest.mark.parametrize("rate", [0, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(rate, device):
    x = torch.ones(40_001, 7, device=device, requires_grad=True)
    out = dropout(x, rate)
    assert (out == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.015)
    assert out.mean().item() == pytest.approx(1, abs=0.02)
    assert torch.autograd.grad(out.sum(), x)[0].equal(out)


def test_dropout_draws_each_mask_afresh_and_by_the_seed_alone():
    x = torch.ones(50, 8)
    torch.manual_seed(1)
    masks = torch.stack([dropout(x, 0.5) / 2 for _ in range(400)]).flatten(1)
    assert masks.mean(0).tolist() == pytest.approx([0.5] * 400, abs=0.12)
    for pairs in masks, masks.t():
        assert (pairs.corrcoef() - torch.eye(400)).abs().quantile(0.999) < 0.2

    dropout(torch.ones(100_000, 8), 0.5)
    torch.manual_seed(1)
    assert dropout(x, 0.5).flatten().equal(masks[0] * 2)
