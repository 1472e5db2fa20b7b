"""Every built-in op, in values and gradients, against PyG's layer or a dense formula.

PyG's layers are run with our parameters in place of their own, so both get the gradients.
"""

import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch import nn
from torch.func import functional_call
from torch_geometric.nn.pool.select import SelectTopK

from pas_pipeline.graph import Graph
from pas_pipeline.ops import builtin
from pas_pipeline.ops.base import OpContext
from pas_pipeline.registry import default_registry
from tests.helpers import assert_same_values_and_gradients, dense, random_graph

W = 6


def build(kind, name, device, **options):
    context = vars(OpContext(W, inputs=3, edge_features=2))
    op = default_registry().get(kind, name).create(options, **context).double().to(device)
    for parameter in op.parameters():
        nn.init.normal_(parameter, std=0.4)  # Some start at zero, which would hide a mistake.
    return op


def call(layer, parameters, *inputs, **keywords):
    layer = layer.double().to(inputs[0][0].device)
    return functional_call(layer, parameters, inputs, keywords)


def linear(name, ours):
    bias = {} if getattr(ours, "bias", None) is None else {f"{name}.bias": ours.bias}
    weight = ours.weight.t() if ours.weight.dim() == 2 else ours.weight[None]
    return {f"{name}.weight": weight, **bias}


def mlp(ours, x):
    return ours.second(F.elu(ours.first(x)))


def gat(op, g):
    parameters = {
        "lin.weight": op.weight.mT.flatten(0, 1),
        "att_src": op.attention[None, :, :, 0],
        "att_dst": op.attention[None, :, :, 1],
        "bias": op.bias,
    }
    heads = len(op.weight)
    return call(pyg.GATConv(W, W // heads, heads), parameters, g.x, g.edge_index)


def gine(op, g):
    layer = pyg.GINEConv(nn.Identity())
    return mlp(op.mlp, call(layer, {}, g.x, g.edge_index, op.edge(g.edge_attr)))


AGGREGATIONS = {
    "gcn": lambda op, g: call(
        pyg.GCNConv(W, W),
        {"lin.weight": op.linear.weight.t(), "bias": op.linear.bias},
        *(g.x, g.edge_index, g.edge_weight),
    ),
    "gat": gat,
    "sage": lambda op, g: call(
        pyg.SAGEConv(W, W),
        linear("lin_l", op.neighbours) | linear("lin_r", op.root),
        *(g.x, g.edge_index),
    ),
    "gin": lambda op, g: mlp(op.mlp, call(pyg.GINConv(nn.Identity()), {}, g.x, g.edge_index)),
    "gine": gine,
    "graphconv": lambda op, g: call(
        pyg.GraphConv(W, W),
        linear("lin_rel", op.neighbours) | linear("lin_root", op.root),
        *(g.x, g.edge_index, g.edge_weight),
    ),
    "mlp": lambda op, g: mlp(op.mlp, g.x),
}


def weighted_gat(op, g):
    looped = dense(g) + torch.eye(g.num_nodes, device=g.x.device)
    outputs = []
    for weight, attention in zip(op.weight, op.attention, strict=True):
        values = g.x @ weight
        as_source, as_target = (values @ attention).t()
        shares = looped * F.leaky_relu(as_target[:, None] + as_source, 0.2).exp()
        outputs.append(shares / shares.sum(1, keepdim=True) @ values)
    return torch.cat(outputs, dim=1) + op.bias


def weighted_gine(op, g):
    source, target = g.edge_index
    messages = (g.x[source] + op.edge(g.edge_attr)).relu() * g.edge_weight[:, None]
    return mlp(op.mlp, g.x.index_add(0, target, messages))


# PyG's versions of these four take no edge weights.
WEIGHTED = AGGREGATIONS | {
    "gat": weighted_gat,
    "sage": lambda op, g: (
        op.root(g.x) + op.neighbours(dense(g) @ g.x / dense(g).sum(1, keepdim=True).clamp(min=1))
    ),
    "gin": lambda op, g: mlp(op.mlp, g.x + dense(g) @ g.x),
    "gine": weighted_gine,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", builtin.pas_aggregation_ops())
def test_aggregation(name, weighted, device):
    op, graph = build("aggregation", name, device), random_graph(device, W, weighted, 2)
    expected = (WEIGHTED if weighted else AGGREGATIONS)[name](op, graph)
    inputs = [graph.x, *op.parameters(), *[graph.edges.weight] * weighted]
    assert_same_values_and_gradients(op(graph), expected, inputs)


@pytest.mark.parametrize(
    ("kind", "name"), [("aggregation", "gcn"), ("aggregation", "mlp"), ("readout", "sort")]
)
def test_multiplying_only_the_rows_that_nodes_repeat(kind, name, device):
    op, topology = build(kind, name, device), random_graph(device, W, weighted=True).topology
    rows = torch.randn(4, W, dtype=torch.float64, device=device, requires_grad=True)
    index = torch.randint(4, topology.graphs.index.shape, device=device)
    graph = Graph(rows[index], topology)
    expected = op(graph)
    graph.repeats = rows, index
    assert_same_values_and_gradients(op(graph), expected, [rows, *op.parameters()])


def test_gat_with_other_numbers_of_heads(device):
    op, graph = build("aggregation", "gat", device, heads=3), random_graph(device, W)
    assert_same_values_and_gradients(op(graph), gat(op, graph), [graph.x, *op.parameters()])
    assert build("aggregation", "gat", device, heads=4)(graph).shape == graph.x.shape


@pytest.mark.parametrize("name", builtin.pas_aggregation_ops())
def test_an_edge_of_weight_zero_is_no_edge(name, device):
    op, graph = build("aggregation", name, device), random_graph(device, W, True, 2)
    kept = graph.edge_index.sum(0) % 3 != 0
    without = Graph.from_edges(
        graph.x,
        graph.edge_index[:, kept],
        graph.batch,
        graph.edge_weight[kept],
        graph.edge_attr[kept],
    )
    graph.edges.weight = graph.edge_weight * kept
    torch.testing.assert_close(op(graph), op(without))


def topk(op, g):
    chosen = call(SelectTopK(W, ratio=g.num_nodes), {"weight": op.direction[None]}, g.x)
    return chosen.weight[chosen.node_index.argsort()]


def gap(op, g):
    gaps = (dense(g)[:, :, None] * (g.x[:, None] - g.x[None]).square()).sum(1)
    return (0.5 * gaps @ op.project.weight).tanh()


GATES = {
    "topk": topk,
    "sag": lambda op, g: call(
        pyg.GCNConv(W, 1),
        linear("lin", op.project) | {"bias": op.bias},
        *(g.x, g.edge_index, g.edge_weight),
    ).tanh(),
    "gc": lambda op, g: call(
        pyg.GraphConv(W, 1),
        linear("lin_rel", op.neighbours)
        | {"lin_root.weight": op.root.weight[None], "lin_rel.bias": op.root.bias},
        *(g.x, g.edge_index, g.edge_weight),
    ).tanh(),
    "mlp": lambda op, g: (F.elu(op.first(g.x)) @ op.second.weight + op.second.bias).tanh(),
    "gap": gap,
}


@pytest.mark.parametrize("name", GATES)
def test_gated_pooling(name, device):
    op, graph = build("pooling", name, device), random_graph(device, W, weighted=True)
    ranking, expected = op(graph), GATES[name](op, graph).flatten()
    inputs = [graph.x, graph.edges.weight, *op.parameters()]
    assert_same_values_and_gradients(ranking.gate, expected, inputs)
    torch.testing.assert_close(ranking.score.tanh(), expected)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_hop_counts_walks(steps, device):
    graph = random_graph(device, W, weighted=True)
    ranking = build("pooling", f"hop{steps}", device)(graph)
    walks = sum(dense(graph).matrix_power(step).sum(1) for step in range(1, steps + 1))
    torch.testing.assert_close(ranking.score, walks)
    assert ranking.gate is False


def test_asap(device):
    op, graph = build("pooling", "asap", device), random_graph(device, W)
    weight, bias = op.extremum.weight.t(), op.extremum.bias
    parameters = {
        "lin.weight": torch.eye(W).to(weight),
        "lin.bias": torch.zeros(W).to(weight),
        "att.weight": torch.cat([op.query.weight, op.key.weight])[None],
        "att.bias": op.query.bias,
        "gnn_score.lin1.weight": weight[0:1],
        "gnn_score.lin1.bias": bias[0:1] - bias[1:2],
        "gnn_score.lin2.weight": weight[1:2],
        "gnn_score.lin3.weight": weight[2:3],
        "gnn_score.lin3.bias": bias[2:3],
    }
    layer = pyg.ASAPooling(W, ratio=graph.num_nodes)
    layer.select.forward = lambda fitness, batch: type(
        "Everything", (), {"node_index": torch.arange(len(batch), device=device)}
    )
    expected, *_ = call(layer, parameters, graph.x, graph.edge_index, graph.edge_weight)
    ranking = op(graph)
    ours = ranking.x * ranking.gate[:, None]
    assert_same_values_and_gradients(ours, expected, [graph.x, *op.parameters()])
    torch.testing.assert_close(ranking.score.sigmoid(), ranking.gate)


def test_every_pooling_op_is_covered_above():
    covered = {*GATES, "hop1", "hop2", "hop3", "asap", "none"}
    assert set(builtin.pas_pooling_ops()) == covered


def sort(op, g):
    top = pyg.aggr.SortAggregation(10)(g.x, g.batch).view(-1, 10, W).transpose(1, 2)
    kernel = op.convolve.weight.t().reshape(W, 5, W).transpose(1, 2)
    return op.project(F.elu(F.conv1d(top, kernel, op.convolve.bias)).transpose(1, 2).flatten(1))


def set2set(op, g):
    parameters = {
        "lstm.weight_ih_l0": torch.cat([op.from_query / 3, op.from_read], dim=1),
        "lstm.weight_hh_l0": op.from_query * 2 / 3,
        "lstm.bias_ih_l0": op.bias[:, 0] / 2,
        "lstm.bias_hh_l0": op.bias[:, 0] / 2,
    }
    return op.project(call(pyg.aggr.Set2Set(W, 2), parameters, g.x, g.batch))


READOUTS = {
    "mean": lambda op, g: pyg.global_mean_pool(g.x, g.batch),
    "max": lambda op, g: pyg.global_max_pool(g.x, g.batch),
    "sum": lambda op, g: pyg.global_add_pool(g.x, g.batch),
    "attention": lambda op, g: call(
        pyg.aggr.AttentionalAggregation(nn.Linear(W, 1)), linear("gate_nn", op.gate), g.x, g.batch
    ),
    "sort": sort,
    "set2set": set2set,
}


@pytest.fixture
def without_cudnn():
    """cuDNN's LSTM copies its weights into one block, which cuts them off from ours."""
    with torch.backends.cudnn.flags(enabled=False):
        yield


@pytest.mark.usefixtures("without_cudnn")
@pytest.mark.parametrize("name", builtin.pas_readout_ops())
def test_readout(name, device):
    op, graph = build("readout", name, device), random_graph(device, W)
    if name == "none":
        assert op(graph).equal(graph.x.new_zeros(graph.num_graphs, W))
    else:
        expected = READOUTS[name](op, graph)
        assert_same_values_and_gradients(op(graph), expected, [graph.x, *op.parameters()])


def lstm(op, zs):
    parameters = {"att.weight": op.attention.view(1, -1)}
    for way, suffix in enumerate(["l0", "l0_reverse"]):
        parameters |= {
            f"lstm.weight_ih_{suffix}": op.from_input[way],
            f"lstm.weight_hh_{suffix}": op.from_hidden[way],
            f"lstm.bias_ih_{suffix}": op.bias[way, :, 0] / 2,
            f"lstm.bias_hh_{suffix}": op.bias[way, :, 0] / 2,
        }
    return call(pyg.JumpingKnowledge("lstm", W, 3), parameters, zs)


MERGES = {
    "lstm": lstm,
    "concat": lambda op, zs: pyg.JumpingKnowledge("cat")(zs),
    "max": lambda op, zs: pyg.JumpingKnowledge("max")(zs),
    "mean": lambda op, zs: sum(zs) / 3,
    "sum": lambda op, zs: sum(zs),
}


@pytest.mark.usefixtures("without_cudnn")
@pytest.mark.parametrize("name", builtin.pas_merge_ops())
def test_merge(name, device):
    op = build("merge", name, device)
    readouts = torch.randn(3, 5, W, dtype=torch.float64, device=device, requires_grad=True)
    expected = op.project(F.elu(MERGES[name](op, list(readouts))))
    assert_same_values_and_gradients(op(readouts), expected, [readouts, *op.parameters()])
