import itertools

import numpy as np
import pytest
import torch

from pas_pipeline.data.batching import Batches
from pas_pipeline.graph.inputs import Batch, InputShape
from pas_pipeline.nn.embedding import Embedding
from pas_pipeline.nn.mixture import Blend, Choices, single_path
from pas_pipeline.nn.network import Network
from pas_pipeline.spec.architecture import Architecture, Space
from pas_pipeline.spec.stages import Hyperparameters
from pas_pipeline.training.metrics import Objective
from pas_pipeline.training.trainer import Trainer
from tests.helpers import assert_same_values_and_gradients, awkward_graphs, encoded

SLOTS = Space().slots(2, edge_features=True)
SETTINGS = Hyperparameters(width=12, keep_ratio=0.6)
# Between them, these put every candidate into every slot. Ten more vary the neighbours.
PATHS = [
    [(turn + slot * (1 + turn // 10)) % len(ops) for slot, ops in enumerate(SLOTS.candidates)]
    for turn in range(20)
]
DATA = awkward_graphs()
ALL = np.arange(len(DATA))


def name(path):
    return str(SLOTS.architecture(path))


def derived_from(supernet, path, shape):
    network = Network(SLOTS.architecture(path).slots, shape, SETTINGS)
    state = {k: v for k, v in supernet.state_dict().items() if not k.startswith("ops.")}
    for slot, candidate in enumerate(path):
        state |= supernet.ops[slot][candidate].state_dict(prefix=f"ops.{slot}.0.")
    network.load_state_dict(state)
    return network


@pytest.mark.parametrize("path", PATHS, ids=name)
def test_one_hot_supernet_equals_the_derived_network(path, device):
    shape, table = encoded(DATA, device)
    supernet = Network(SLOTS, shape, SETTINGS)
    derived = derived_from(supernet, path, shape).to(device)
    supernet.to(device)
    every_candidate_runs = [
        Blend(range(len(ops)), torch.eye(len(ops), device=device)[chosen])
        for ops, chosen in zip(SLOTS.candidates, path, strict=True)
    ]
    expected = derived(table.batch(ALL)).logits
    to_embedding = torch.autograd.grad(expected.sum(), derived.embedding.weight)
    for mixture in every_candidate_runs, single_path(path):
        logits = supernet(table.batch(ALL), mixture).logits
        torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
        found = torch.autograd.grad(logits.sum(), supernet.embedding.weight)
        torch.testing.assert_close(found, to_embedding, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("path", PATHS, ids=name)
@pytest.mark.parametrize("norm", ["batch", "layer"])
def test_a_prediction_does_not_depend_on_the_batch(path, norm, device):
    shape, table = encoded(DATA, device, structure=False, wl=0, degree=False)
    settings = SETTINGS.model_copy(update={"norm": norm, "dropout": 0.5})
    network = Network(SLOTS.architecture(path).slots, shape, settings).to(device)
    network(table.batch(ALL))  # Moves the running statistics.
    network.eval()
    together = network(table.batch(ALL)).logits
    alone = torch.cat([network(table.batch(ALL[[i]])).logits for i in ALL])
    backwards = network(table.batch(ALL[::-1])).logits.flip(0)
    torch.testing.assert_close(alone, together, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(backwards, together, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("layers", [1, 6])
def test_the_whole_supernet_trains_on_batches_of_one(layers, device):
    """These include the one-node graph and the edgeless one."""
    slots, (shape, table) = Space().slots(layers), encoded(DATA, device)
    choices = Choices(slots)
    supernet = Network(slots, shape, SETTINGS).to(device)
    trainer = Trainer(supernet, Batches(table, ALL[:4], 1), Objective())
    for position in ALL[:4]:
        mixture = choices.draw(1, noise=False, negligible=0, device=device)
        trainer.loss(table.batch(ALL[[position]]), mixture).backward()
    for parameter in supernet.parameters():
        assert parameter.grad.isfinite().all()
    for row, ops in zip(choices.logits.grad, slots.candidates, strict=True):
        assert row.isfinite().all() and row[: len(ops)].abs().sum() > 0


def test_a_forward_pass_makes_every_tensor_on_its_inputs_device(device):
    """One made on the default device instead would have no values here."""
    shape, table = encoded(DATA, device)
    supernet = Network(SLOTS, shape, SETTINGS).to(device)
    mixture = Choices(SLOTS).draw(1, noise=False, negligible=0, device=device)
    with torch.device("meta"):
        logits = supernet(table.batch(ALL), mixture).logits
    torch.testing.assert_close(logits, supernet(table.batch(ALL), mixture).logits)


def test_trailing_isolated_nodes_count():
    shape, table = encoded(DATA)
    architecture = Architecture(
        aggregation=["gcn"], pooling=["none"], readout=["none", "sum"], merge="sum"
    )
    network, batch = Network(architecture.slots, shape, SETTINGS).eval(), table.batch(ALL)
    before = network(batch).logits
    batch.numbers[-1] += 1
    changed = (network(batch).logits != before).any(1)
    assert changed.tolist() == [False] * (len(DATA) - 1) + [True]


@pytest.mark.parametrize(("vocabularies", "numbers"), [((4,), 0), ((4, 4), 2), ((), 2), ((), 0)])
def test_embedding_is_a_linear_map_of_one_hot_features(vocabularies, numbers, device):
    """The batch has a third column of codes, which the network has no use for."""
    embedding = Embedding(InputShape(2, numbers, vocabularies), 5).double().to(device)
    torch.nn.init.normal_(embedding.bias)
    codes = (torch.randint(3, (9, 3)) + torch.tensor([0, 4, 8])).to(device)
    values = torch.randn(9, numbers, dtype=torch.float64, device=device)
    one_hot = values.new_zeros(9, 12).scatter(1, codes, 1)[:, : sum(vocabularies)]
    expected = one_hot @ embedding.table + values @ embedding.weight + embedding.bias
    assert_same_values_and_gradients(
        embedding(Batch(None, codes, values)),
        torch.nn.functional.elu(expected),
        list(embedding.parameters()),
    )


@pytest.mark.parametrize("colours", [False, True])
def test_a_network_reads_wl_colours_only_if_told_to(colours):
    shape, table = encoded(DATA, wl=2)
    settings = SETTINGS.model_copy(update={"colours": colours})
    network = Network(SLOTS.architecture(PATHS[0]).slots, shape, settings)
    torch.nn.init.normal_(network.embedding.table)
    batch = table.batch(ALL)
    before = network(batch).logits
    batch.codes[:, -2:] = 0
    assert network(batch).logits.equal(before) != colours


def test_a_batch_gives_the_same_when_it_is_used_again_by_other_networks():
    shape, table = encoded(DATA)
    reused = table.batch(ALL)
    for path, ratio in itertools.product(PATHS[:10], [0.3, 0.6]):
        settings = SETTINGS.model_copy(update={"keep_ratio": ratio})
        network = Network(SLOTS.architecture(path).slots, shape, settings)
        logits = network(reused).logits
        logits.sum().backward()
        assert logits.equal(network(table.batch(ALL)).logits)


def test_only_negligible_candidates_are_left_out_of_a_draw():
    choices = Choices(SLOTS)
    torch.manual_seed(1)
    full = choices.draw(0.2, noise=True, negligible=0)
    torch.manual_seed(1)
    sparse = choices.draw(0.2, noise=True, negligible=0.01)
    for everything, blend, ops in zip(full, sparse, SLOTS.candidates, strict=True):
        assert list(everything.chosen) == list(range(len(ops)))
        assert list(blend.chosen) == (everything.shares >= 0.01).nonzero().flatten().tolist()
        kept = everything.shares[blend.chosen]
        shares = torch.ones(1) if blend.shares is None else blend.shares
        torch.testing.assert_close(shares, kept / kept.sum())


def test_gumbel_draws_favour_each_candidate_by_its_probability():
    choices = Choices(Space(merge=["sum", "max", "mean"]).slots(1))
    choices.logits.data[-1, :3] = torch.tensor([0.6, 0.3, 0.1]).log()
    merges = [choices.draw(0.2, noise=True, negligible=0)[-1] for _ in range(1500)]
    winners = torch.stack([blend.shares.argmax() for blend in merges])
    assert (winners.bincount() / 1500).tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    torch.testing.assert_close(
        choices.draw(1, noise=False, negligible=0)[-1].shares, torch.tensor([0.6, 0.3, 0.1])
    )
