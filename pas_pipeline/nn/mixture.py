"""How much each candidate of each slot counts in one forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pas_pipeline.spec.architecture import Slots


@dataclass(frozen=True)
class Blend:
    """The candidates of one slot that are run, and their shares."""

    chosen: Sequence[int]
    shares: Tensor | None = None
    """[len(chosen)], summing to one. None if a single candidate counts in full."""

    def mix(self, outputs: Sequence[Tensor]) -> Tensor:
        if self.shares is None:
            return outputs[0]
        first, *others = zip(outputs, self.shares.unbind(), strict=True)
        mixed = first[0] * first[1]
        for output, share in others:
            mixed = mixed.addcmul_(output, share)
        return mixed


Mixture = Sequence[Blend]


def single_path(path: Sequence[int]) -> Mixture:
    """Runs candidate `path[slot]` alone in each slot."""
    return [Blend((candidate,)) for candidate in path]


class Choices:
    """The architecture logits α, a row per slot. They stay on the host, which picks what runs."""

    def __init__(self, slots: Slots) -> None:
        self.counts = [len(ops) for ops in slots.candidates]
        self.logits = nn.Parameter(torch.zeros(len(self.counts), max(self.counts)))
        absent = torch.arange(max(self.counts)) >= torch.tensor(self.counts)[:, None]
        self._padding = torch.zeros_like(self.logits).masked_fill(absent, -torch.inf)

    def probabilities(self) -> Tensor:
        return (self.logits.detach() + self._padding).softmax(1)

    def best_path(self) -> list[int]:
        return self.probabilities().argmax(1).tolist()

    def draw(
        self, temperature: float, *, noise: bool, negligible: float, device: str = "cpu"
    ) -> Mixture:
        """softmax((α + Gumbel noise) / τ), over the candidates whose share is not negligible."""
        logits = self.logits + self._padding
        if noise:
            logits = logits - torch.empty_like(logits).exponential_().clamp_(min=1e-20).log_()
        logits = logits / temperature
        rows = logits.detach().softmax(1).tolist()
        floors = [min(negligible, max(row)) for row in rows]
        chosen = [
            [i for i in range(count) if row[i] >= floor]
            for row, floor, count in zip(rows, floors, self.counts, strict=True)
        ]
        stride = logits.shape[1]
        running = torch.tensor([slot * stride + i for slot, ops in enumerate(chosen) for i in ops])
        left_out = torch.full_like(logits, -torch.inf).view(-1).index_fill_(0, running, 0)
        shares = (logits + left_out.view_as(logits)).softmax(1).view(-1).index_select(0, running)
        by_slot = shares.to(device, non_blocking=True).split([len(ops) for ops in chosen])
        return [
            Blend(ops, share if len(ops) > 1 else None)
            for ops, share in zip(chosen, by_slot, strict=True)
        ]
