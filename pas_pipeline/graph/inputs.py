"""Featurised graphs, as a network takes them in."""

from dataclasses import dataclass, replace
from functools import cached_property

from torch import Tensor

from pas_pipeline.graph.arrays import as_array, as_tensor, stable_order, take
from pas_pipeline.graph.graph import Topology


@dataclass(frozen=True)
class InputShape:
    """What a network must know of its data."""

    classes: int
    numbers: int = 0
    """Numeric node columns."""
    vocabularies: tuple[int, ...] = ()
    """Values of each categorical node column, counting one for all unseen values."""
    colours: int = 0
    """How many of the last categorical columns are WL colours."""
    edge_features: int = 0
    typical_nodes: int = 8

    def without_colours(self) -> "InputShape":
        columns = len(self.vocabularies) - self.colours
        return replace(self, vocabularies=self.vocabularies[:columns], colours=0)


@dataclass(frozen=True)
class Batch:
    topology: Topology
    codes: Tensor
    """int64 [nodes, categorical columns], numbered on from one column to the next."""
    numbers: Tensor
    """[nodes, numeric columns]."""
    labels: Tensor | None = None
    """int64 [graphs]."""
    lookalikes: "Lookalikes | None" = None

    @cached_property
    def by_code(self) -> tuple[Tensor, Tensor]:
        """All the codes in ascending order, and the node that each is from."""
        flat = as_array(self.codes).reshape(-1)
        order = stable_order(flat, 2**31)
        return as_tensor(take(flat, order)), as_tensor(order // self.codes.shape[1])


@dataclass(frozen=True)
class Lookalikes:
    """A batch's nodes, less those that one round of message passing can't tell from another."""

    distinct: Batch
    """One node of each kind, and the edges into it. These run one way, and from graph to graph."""
    kinds: Tensor
    """int64 [nodes]: the node of `distinct` that stands for each of the batch's."""
