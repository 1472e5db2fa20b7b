"""The one network class. A derived network is a supernet with one candidate per slot."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pas_pipeline.graph import Graph
from pas_pipeline.graph.inputs import Batch, InputShape
from pas_pipeline.nn.coarsening import coarsen
from pas_pipeline.nn.embedding import Embedding
from pas_pipeline.nn.mixture import Blend, Mixture, single_path
from pas_pipeline.ops.aggregation import ONE_HOP
from pas_pipeline.ops.base import OpContext
from pas_pipeline.ops.layers import Layer, Linear, dropout, elu
from pas_pipeline.ops.readout import Nothing
from pas_pipeline.registry import Registry, default_registry
from pas_pipeline.spec.architecture import Slots
from pas_pipeline.spec.stages import Hyperparameters

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "elu": elu,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "identity": lambda x: x,
}


class Output(NamedTuple):
    logits: Tensor
    loss: Tensor | None
    """The sum of the ops' auxiliary losses, if they have any."""


class BatchNorm(Layer):
    """Falls back on its running statistics for a batch of one row, which has no variance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.mean = nn.Buffer(torch.zeros(width))
        self.variance = nn.Buffer(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        measure = self.training and x.shape[0] > 1
        return torch.batch_norm(
            x, self.weight, self.bias, self.mean, self.variance, measure, 0.1, 1e-5, False
        )


NORMS: dict[str, Callable[[int], nn.Module]] = {
    "batch": BatchNorm,
    "layer": nn.LayerNorm,
    "none": nn.Identity,
}


class Network(nn.Module):
    """
    h = ELU(Linear(features));  z₀ = Readout₀(h)
    for each layer:  h = dropout(norm(act(Aggregation(h) + Linear(h))));  h = Pooling(h);
                     z_l = Readout_l(h)
    logits = Linear(dropout(ELU(Linear(Merge(z₀ .. z_L)))))
    """

    def __init__(
        self,
        slots: Slots,
        shape: InputShape,
        hyperparameters: Hyperparameters,
        registry: Registry | None = None,
    ) -> None:
        super().__init__()
        self.slots = slots
        self.hyperparameters = settings = hyperparameters
        width, layers = settings.width, slots.layers

        def linears(count: int, bias: bool = True) -> nn.ModuleList:
            return nn.ModuleList(Linear(width, width, bias) for _ in range(count))

        self.embedding = Embedding(shape if settings.colours else shape.without_colours(), width)
        self.before = linears(settings.pre_layers - 1)
        candidates = _build_ops(slots, shape, settings, registry or default_registry())
        self.ops = nn.ModuleList(nn.ModuleList(ops) for ops in candidates)
        self.skips = linears(layers if settings.skip else 0, bias=False)
        self.norms = nn.ModuleList(NORMS[settings.norm](width) for _ in range(layers))
        self.readout_norm = NORMS["batch" if settings.readout_norm else "none"](
            (layers + 1) * width
        )
        self.after = linears(settings.post_layers - 1)
        self.classify = Linear(width, shape.classes)
        # Indexing a ModuleList takes as long as a small op does.
        self._candidates = candidates
        self._first_path = single_path([0] * len(candidates))

    def forward(self, batch: Batch, mixture: Mixture | None = None) -> Output:
        """Without a mixture, runs the first candidate of each slot."""
        mixture = mixture or self._first_path
        ops = [
            [candidates[i] for i in blend.chosen]
            for candidates, blend in zip(self._candidates, mixture, strict=True)
        ]
        settings = self.hyperparameters
        rate = settings.dropout if self.training else 0.0

        alike = batch.lookalikes
        graph, distinct = self._embed(batch)
        readouts = [_mix(ops[0], mixture[0], graph)]
        losses: list[Tensor] = []
        skips = iter(self.skips)
        for slot, norm in zip(range(1, 3 * _layers_read(ops), 3), self.norms, strict=False):
            layer = ops[slot], mixture[slot], next(skips, None)
            if slot == 1 and alike and all(type(op) in ONE_HOP for op in ops[slot]):
                x = self._aggregate(*layer, distinct).index_select(0, alike.kinds)
            else:
                x = self._aggregate(*layer, graph)
            graph = graph.with_x(dropout(norm(x), rate))
            graph, auxiliary = coarsen(
                graph, ops[slot + 1], mixture[slot + 1].shares, settings.keep_ratio
            )
            losses += auxiliary
            readouts.append(_mix(ops[slot + 2], mixture[slot + 2], graph))
        if unread := self.slots.layers + 1 - len(readouts):
            readouts += [torch.zeros_like(readouts[0])] * unread

        if settings.readout_norm:
            # A sum over thousands of nodes would otherwise drown a mean, and saturate the merge.
            readouts = self.readout_norm(torch.cat(readouts, dim=1)).split(settings.width, dim=1)
        z = _mix(ops[-1], mixture[-1], torch.stack(readouts))
        for linear in self.after:
            z = elu(linear(z))
        return Output(
            self.classify(dropout(z, rate)), sum(losses[1:], losses[0]) if losses else None
        )

    def _embed(self, batch: Batch) -> tuple[Graph, Graph]:
        """The whole batch; and one of each kind of its lookalikes, or else the whole again."""
        alike = batch.lookalikes
        few = batch if alike is None else alike.distinct
        by_code = self.embedding.rows(len(batch.codes))
        x = self.embedding(few) if by_code is None else by_code
        for linear in self.before:
            x = elu(linear(x))
        if by_code is None:
            distinct = Graph(x, few.topology)
        else:
            distinct = Graph.of_rows(x, few.codes[:, 0], few.topology)
        if alike is None:
            return distinct, distinct
        index = alike.kinds if by_code is None else batch.codes[:, 0]
        return Graph.of_rows(x, index, batch.topology), distinct

    def _aggregate(
        self, ops: Sequence[nn.Module], blend: Blend, skip: nn.Module | None, graph: Graph
    ) -> Tensor:
        x = _mix(ops, blend, graph)
        if skip is not None:
            x = skip(graph.x, x) if graph.repeats is None else x + graph.by_node(skip)
        return ACTIVATIONS[self.hyperparameters.activation](x)


def _mix(ops: Sequence[nn.Module], blend: Blend, argument: Any) -> Tensor:
    return blend.mix([op(argument) for op in ops])


def _layers_read(ops: Sequence[Sequence[nn.Module]]) -> int:
    """Layers behind the last real readout cannot change the logits, so they are not run."""
    layers = len(ops) // 3
    while layers and all(isinstance(op, Nothing) for op in ops[3 * layers]):
        layers -= 1
    return layers


def _build_ops(
    slots: Slots, shape: InputShape, settings: Hyperparameters, registry: Registry
) -> list[list[nn.Module]]:
    built = []
    for slot, (kind, ops) in enumerate(zip(slots.kinds, slots.candidates, strict=True)):
        poolings_before = slot // 3
        context = OpContext(
            width=settings.width,
            inputs=slots.layers + 1,
            edge_features=shape.edge_features,
            keep_ratio=settings.keep_ratio,
            typical_nodes=max(round(shape.typical_nodes * settings.keep_ratio**poolings_before), 1),
        )
        built.append([registry.get(kind, op.op).create(op.options, **vars(context)) for op in ops])
    return built
