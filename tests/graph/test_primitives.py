"""Each fast primitive against the plain formula."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from torch_geometric.utils import scatter, softmax, subgraph

from pas_pipeline.graph import Graph, Segments
from pas_pipeline.graph.arrays import as_array, as_tensor, stable_order
from pas_pipeline.graph.sums import sum_rows
from tests.helpers import SIZES, assert_same_values_and_gradients, dense, random_graph


@pytest.mark.parametrize("flat", [False, True])
def test_propagate_is_the_matrix_product(device, flat):
    graph = random_graph(device, weighted=True)
    x = graph.x[:, 0] if flat else graph.x
    inputs = [graph.x, graph.edges.weight]
    assert_same_values_and_gradients(graph.propagate(x), dense(graph) @ x, inputs)


def test_propagate_with_weights_that_differ_by_direction(device):
    graph = random_graph(device)
    weight = torch.rand_like(graph.edge_weight).requires_grad_()
    source, target = graph.edge_index
    expected = scatter(graph.x[source] * weight[:, None], target, 0, graph.num_nodes)
    assert_same_values_and_gradients(graph.propagate(graph.x, weight), expected, [graph.x, weight])


def test_propagate_on_a_batch_without_edges(device):
    x = torch.randn(3, 4, device=device, requires_grad=True)
    graph = Graph.from_edges(x, torch.empty(2, 0, dtype=torch.long, device=device))
    weight = torch.empty(0, device=device, requires_grad=True)
    out = graph.propagate(x, weight)
    out.sum().backward()
    assert not out.any() and not x.grad.any() and weight.grad.shape == (0,)
    peaks = graph.neighbour_max(x)
    peaks.sum().backward()
    assert not peaks.any() and not x.grad.any()


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_per_graph_reductions(device, reduce):
    graph = random_graph(device)
    expected = scatter(graph.x, graph.batch, 0, len(SIZES), reduce)
    assert_same_values_and_gradients(getattr(graph, reduce)(graph.x), expected, [graph.x])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("width", [3, 3000])
def test_sums_of_rows_small_and_large(width, weighted, device):
    table = torch.randn(width, 7, dtype=torch.float64, device=device).t()
    rows, weight = torch.randint(7, (50,), device=device), torch.randn(50).to(table)
    ptr = torch.tensor([0, 0, 1, 20, 20, 50], device=device)
    bags = torch.arange(5, device=device).repeat_interleave(ptr.diff())
    expected = scatter(table[rows] * (weight[:, None] if weighted else 1), bags)
    arrays = map(as_array, [table, rows, ptr, *[weight] * weighted])
    torch.testing.assert_close(as_tensor(sum_rows(*arrays)), expected)


def test_a_row_past_the_table_is_refused():
    with pytest.raises(RuntimeError, match="valid range"):
        sum_rows(np.ones((2, 3), np.float32), np.array([0, 2]), np.array([0, 2]))


def test_tied_maxima_share_the_gradient():
    x = torch.tensor([[2.0], [2.0], [1.0]], requires_grad=True)
    Segments(torch.tensor([0, 0, 0]), 1).max(x).sum().backward()
    assert x.grad.flatten().tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize("tied", [False, True])
def test_neighbour_maximum(tied, device):
    graph = random_graph(device)
    if tied:
        graph.x.data = graph.x.data.round() + 0.5
    source, target = graph.edge_index
    expected = scatter(graph.x[source], target, 0, graph.num_nodes, "max")
    assert_same_values_and_gradients(graph.neighbour_max(graph.x), expected, [graph.x])


@pytest.mark.parametrize("name", ["propagate", "neighbour_max"])
def test_a_plugin_may_add_the_neighbours_onto_its_own_tensor_in_place(name, device):
    graph = random_graph(device)
    hidden = graph.x * 2
    hidden += getattr(graph, name)(hidden)
    expected = graph.x * 2 + getattr(graph, name)(graph.x * 2)
    assert_same_values_and_gradients(hidden, expected, [graph.x])


@pytest.mark.parametrize("shift", [0, 25, -25, 1000, -1000])
def test_softmaxes_at_any_size_of_logits(shift, device):
    graph = random_graph(device, weighted=True)
    logits = graph.x[:, 0] + shift
    attended = scatter(graph.x * softmax(logits, graph.batch)[:, None], graph.batch)
    assert_same_values_and_gradients(graph.attend(logits), attended, [graph.x])
    assert_same_values_and_gradients(graph.softmax(logits), softmax(logits, graph.batch), [graph.x])
    source, target = graph.edge_index
    expected = softmax(logits[source] + graph.edge_weight.log(), target)
    inputs = [graph.x, graph.edges.weight]
    assert_same_values_and_gradients(graph.edge_softmax(logits[source]), expected, inputs)


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_softmax_and_sum_take_each_column_by_itself(shape, device):
    graph = random_graph(device)
    x = graph.x.view(-1, *shape)
    assert_same_values_and_gradients(graph.softmax(x), softmax(x, graph.batch), [graph.x])
    assert_same_values_and_gradients(graph.sum(x), scatter(x, graph.batch), [graph.x])


@pytest.mark.parametrize("limit", [5, 2**62])
def test_stable_order_also_of_keys_too_large_to_carry_their_rows(limit, device):
    keys = (limit - 1 - torch.randint(5, (100,))).to(device)
    assert as_tensor(stable_order(as_array(keys), limit)).equal(keys.argsort(stable=True))


@pytest.mark.parametrize("ratio", ["0.07", "0.1", "0.28", "0.5", "0.6", "1"])
def test_top_k_keeps_the_exact_ceiling_and_breaks_ties_by_node_order(device, ratio):
    sizes = [1, 25, 10, 100, 3]
    batch = torch.arange(5).repeat_interleave(torch.tensor(sizes)).to(device)
    score = torch.randint(-3, 4, batch.shape).float().to(device)
    graph = Graph.from_edges(score[:, None], batch.new_empty(2, 0), batch)
    masks = graph.top_k(score, float(ratio)).split(sizes)
    for mask, values in zip(masks, score.split(sizes), strict=True):
        ranked = sorted(range(len(values)), key=lambda node: -values[node].item())
        quota = math.ceil(Fraction(ratio) * len(values))
        assert mask.nonzero().flatten().tolist() == sorted(ranked[:quota])


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_rounding_noise_does_not_break_a_tie_but_a_real_gap_does(scale, device):
    score = scale * torch.tensor([1.0, 1.0 + 2e-7, 1.0001, 1.0 + 4e-7], device=device)
    one_graph = Segments(torch.zeros(4, dtype=torch.long, device=device), 1)
    assert one_graph.argsort(score).tolist() == [2, 0, 1, 3]


def test_subgraph(device):
    graph = random_graph(device, weighted=True)
    alive = graph.top_k(graph.x[:, 0], 0.6)
    edges, weight = subgraph(alive, graph.edge_index, graph.edge_weight, relabel_nodes=True)
    smaller = graph.subgraph(alive)
    assert smaller.edge_index.equal(edges) and smaller.edge_weight.equal(weight)
    assert smaller.x.equal(graph.x[alive]) and smaller.batch.equal(graph.batch[alive])


def test_any_edge_list_is_read_as_undirected_without_loops_or_zeros():
    pairs = torch.tensor([[0, 1, 1, 2, 0], [1, 0, 2, 2, 2]])
    graph = Graph.from_edges(torch.ones(4, 1), pairs, edge_weight=torch.tensor([1.0, 3, 4, 9, 0]))
    assert dense(graph).tolist() == [[0, 2, 0, 0], [2, 0, 2, 0], [0, 2, 0, 0], [0, 0, 0, 0]]
    assert graph.edge_index.shape == (2, 4)
