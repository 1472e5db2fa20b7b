"""Running the first layer on one node of each kind, against running it on all of them."""

import dataclasses

import numpy as np
import pytest
import torch

from pas_pipeline.nn.mixture import Choices
from pas_pipeline.nn.network import Network
from pas_pipeline.ops import aggregation, builtin
from pas_pipeline.spec.architecture import Architecture, Space
from pas_pipeline.spec.stages import Hyperparameters
from tests.helpers import (
    assert_same_values_and_gradients,
    awkward_graphs,
    encoded,
    graph_set,
    ring,
    star,
)

BARE = {"structure": False, "wl": 0, "degree": False}


def path(size):
    return size, [(i, i + 1) for i in range(size - 1)]


def whole_batch(data, **features):
    shape, table = encoded(data, **features)
    return shape, table.batch(np.arange(len(data)))


def molecules(weighted):
    """Sparse, with few colours, bonds and weights: many nodes differ in only one respect."""
    rng = np.random.default_rng(0)
    graphs = [path(size) for size in rng.integers(2, 8, 300)] + [star(5), (3, []), (1, [])]
    nodes, edges = sum(size for size, _ in graphs), sum(len(pairs) for _, pairs in graphs)
    return graph_set(
        graphs,
        np.arange(len(graphs)) % 2,
        rng.integers(2, size=nodes),
        edges={"bond": rng.choice(["single", "double"], edges)},
        edge_weight=rng.choice([0.5, 2.0], edges) if weighted else None,
    )


def in_double_precision(batch):
    edges = batch.topology.edges
    edges.weight, edges.attr = (
        None if t is None else t.double() for t in (edges.weight, edges.attr)
    )
    vars(edges).pop("degree", None)
    lookalikes = batch.lookalikes and dataclasses.replace(
        batch.lookalikes, distinct=in_double_precision(batch.lookalikes.distinct)
    )
    return dataclasses.replace(batch, numbers=batch.numbers.double(), lookalikes=lookalikes)


def assert_lookalikes_change_nothing(network, batch, mixture=None, also=()):
    assert batch.lookalikes is not None
    batch, network = in_double_precision(batch), network.double()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    assert_same_values_and_gradients(
        network(batch, mixture).logits,
        network(dataclasses.replace(batch, lookalikes=None), mixture).logits,
        [*network.parameters(), *also],
    )


def one_layer(name, shape, **settings):
    architecture = Architecture(
        aggregation=[name], pooling=["none"], readout=["mean", "attention"], merge="concat"
    )
    return Network(architecture.slots, shape, Hyperparameters(width=6, **settings))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", builtin.pas_aggregation_ops())
def test_each_aggregation_gives_the_same_on_lookalikes(name, weighted):
    shape, batch = whole_batch(molecules(weighted), **BARE)
    assert_lookalikes_change_nothing(one_layer(name, shape), batch)


def test_so_does_a_network_with_all_features_and_another_backbone():
    shape, batch = whole_batch(molecules(False), wl=1)
    network = one_layer("gin", shape, pre_layers=2, skip=False, norm="layer", activation="tanh")
    assert_lookalikes_change_nothing(network, batch)


def test_so_does_a_mixture_and_the_gradient_to_its_logits():
    shape, batch = whole_batch(molecules(False), **BARE)
    slots = Space(pooling=["none"], readout=["sum"], merge=["sum"]).slots(2, edge_features=True)
    choices = Choices(slots)
    choices.logits.data = choices.logits.data.double()
    mixture = choices.draw(1, noise=True, negligible=0)
    network = Network(slots, shape, Hyperparameters(width=6))
    assert_lookalikes_change_nothing(network, batch, mixture, [choices.logits])


def test_an_op_that_may_look_further_is_given_the_whole_graph():
    class TwoHops(aggregation.GIN):
        def forward(self, graph):
            return self.mlp(graph.propagate(graph.neighbour_sum))

    shape, batch = whole_batch(molecules(False), **BARE)
    network = one_layer("gin", shape)
    network.ops[1][0].__class__ = TwoHops
    assert_lookalikes_change_nothing(network, batch)


def test_kinds_follow_distance_from_the_ends_of_a_path():
    """The third node's neighbours both have degree two, which sets it apart from the second."""
    _, batch = whole_batch(graph_set([path(7), path(4)], [0, 1], [0] * 11), **BARE)
    assert batch.lookalikes.kinds.tolist() == [0, 1, 2, 2, 2, 1, 0, 0, 1, 1, 0]


def test_a_batch_of_mostly_distinct_nodes_is_left_whole():
    assert whole_batch(awkward_graphs())[1].lookalikes is None


@pytest.mark.parametrize("name", builtin.pas_aggregation_ops())
@pytest.mark.parametrize("graph", [ring(9), star(30), (4, [])], ids=["ring", "star", "edgeless"])
def test_a_batch_of_one_or_two_kinds(name, graph):
    """The kinds then have more edges than pairs, or none."""
    data = graph_set([graph] * 2, [0, 1], [0] * 2 * graph[0])
    shape, batch = whole_batch(data, **BARE)
    assert_lookalikes_change_nothing(one_layer(name, shape, norm="none"), batch)


@pytest.mark.parametrize("alike", [False, True])
def test_one_hot_features_give_the_same_by_look_up_as_by_multiplying(alike, monkeypatch):
    data = graph_set([path(9), star(14), ring(5)] * 4, [0, 1] * 6, [0, 1] * 56)
    shape, batch = whole_batch(data, **BARE)
    batch = in_double_precision(batch if alike else dataclasses.replace(batch, lookalikes=None))
    network = one_layer("gcn", shape, pre_layers=2).double()
    monkeypatch.setattr("pas_pipeline.graph.graph.PRODUCTS_PER_LOOK_UP", 0)
    assert all(graph.repeats is not None for graph in network._embed(batch))
    looked_up = network(batch).logits
    monkeypatch.setattr(network.embedding, "rows", lambda nodes: None)
    multiplied = network(dataclasses.replace(batch, lookalikes=None)).logits
    assert_same_values_and_gradients(looked_up, multiplied, list(network.parameters()))
