"""The built-in merges. Each ends in ELU and a linear layer back to the width."""

from torch import Tensor

from pas_pipeline.graph.fused import apply
from pas_pipeline.ops.base import Merge
from pas_pipeline.ops.layers import Linear, elu, uniform_parameter
from pas_pipeline.ops.lstm import jumping_knowledge


class _Projected(Merge):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = Linear(width, width)

    def combine(self, readouts: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, readouts: Tensor) -> Tensor:
        return self.project(elu(self.combine(readouts)))


class Concat(_Projected):
    """The readouts side by side."""

    def __init__(self, width: int, inputs: int) -> None:
        super().__init__(width)
        self.project = Linear(inputs * width, width)

    def combine(self, readouts: Tensor) -> Tensor:
        return readouts.transpose(0, 1).flatten(1)


class Max(_Projected):
    """The largest value of each feature."""

    def combine(self, readouts: Tensor) -> Tensor:
        return readouts.amax(0)


class Mean(_Projected):
    """The mean of the readouts."""

    def combine(self, readouts: Tensor) -> Tensor:
        return readouts.mean(0)


class Sum(_Projected):
    """The sum of the readouts."""

    def combine(self, readouts: Tensor) -> Tensor:
        return readouts.sum(0)


class LSTM(_Projected):
    """Jumping knowledge: a bidirectional LSTM scores each readout, and a softmax weights them."""

    def __init__(self, width: int, inputs: int) -> None:
        super().__init__(width)
        hidden = inputs * width // 2
        # The leading dimension is the direction.
        self.from_input = uniform_parameter(2, 4 * hidden, width, fan_in=hidden)
        self.from_hidden = uniform_parameter(2, 4 * hidden, hidden, fan_in=hidden)
        self.bias = uniform_parameter(2, 4 * hidden, 1, fan_in=hidden)
        self.attention = uniform_parameter(2, 1, hidden, fan_in=2 * hidden)

    def combine(self, readouts: Tensor) -> Tensor:
        weights = self.from_input, self.from_hidden, self.bias, self.attention
        return apply(jumping_knowledge, readouts, *weights)
