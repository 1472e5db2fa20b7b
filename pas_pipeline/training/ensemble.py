"""Trained networks and their featuriser: all that prediction needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor

from pas_pipeline.data.features import Featuriser
from pas_pipeline.data.graphset import GraphSet
from pas_pipeline.nn.network import Network
from pas_pipeline.spec.architecture import Architecture
from pas_pipeline.spec.stages import Hyperparameters
from pas_pipeline.training.fitting import prefixed, under
from pas_pipeline.training.process import one_blas_thread
from pas_pipeline.training.trainer import log_probabilities

ROWS_PER_CHUNK = 2_000_000
"""Nodes and edges that are featurised at once, which bounds the memory of a large prediction."""


class Design(BaseModel):
    architecture: Architecture
    hyperparameters: Hyperparameters


class Description(BaseModel):
    featuriser: Featuriser
    members: list[Design]


class Ensemble:
    """Averages its networks' class probabilities."""

    def __init__(
        self, description: Description, weights: Sequence[Mapping[str, Tensor]], device: str = "cpu"
    ) -> None:
        self.description, self.device = description, device
        self.featuriser = description.featuriser
        self.networks = []
        for design, state in zip(description.members, weights, strict=True):
            # The initial weights are thrown away, so drawing them shouldn't disturb the caller.
            with torch.random.fork_rng(devices=[]):
                network = Network(
                    design.architecture.slots, self.featuriser.shape, design.hyperparameters
                )
            network.load_state_dict(state)
            self.networks.append(network.to(device).eval())

    @classmethod
    def from_parts(
        cls, description: dict[str, Any], weights: bytes, device: str = "cpu"
    ) -> "Ensemble":
        parsed, tensors = Description.model_validate(description), safetensors.torch.load(weights)
        return cls(parsed, [under(str(i), tensors) for i in range(len(parsed.members))], device)

    def to_parts(self) -> tuple[dict[str, Any], bytes]:
        tensors: dict[str, Tensor] = {}
        for number, network in enumerate(self.networks):
            tensors |= prefixed(str(number), network.state_dict())
        return self.description.model_dump(mode="json"), safetensors.torch.save(tensors)

    @property
    def classes(self) -> list[str]:
        return self.featuriser.classes

    @property
    def uses(self) -> frozenset[tuple[str, str]]:
        return frozenset().union(*(network.slots.uses for network in self.networks))

    def probabilities(
        self, data: GraphSet, positions: Sequence[int] | np.ndarray | None = None
    ) -> np.ndarray:
        """[positions, classes]. By default, of all the usable graphs."""
        return self.member_probabilities(data, positions).mean(axis=0)

    def member_probabilities(
        self, data: GraphSet, positions: Sequence[int] | np.ndarray | None = None
    ) -> np.ndarray:
        """[members, positions, classes]."""
        chosen = data.usable if positions is None else np.asarray(positions, dtype=np.int64)
        rows = (np.diff(data.node_ptr) + np.diff(data.edge_ptr))[chosen].cumsum()
        parts = [np.empty((len(self.networks), 0, len(self.classes)))]
        for chunk in np.split(chosen, np.flatnonzero(np.diff(rows // ROWS_PER_CHUNK)) + 1):
            if len(chunk):
                table = self.featuriser.encode(data.select(chunk), self.device)
                batches = list(table.scoring_batches(np.arange(len(chunk))))
                with one_blas_thread():
                    logs = [log_probabilities(network, batches) for network in self.networks]
                parts.append(np.exp(logs))
        return np.concatenate(parts, axis=1)
