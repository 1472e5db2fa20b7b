"""The network's first layer: a linear map of one-hot categories and numbers, then ELU."""

from typing import Any

import torch
from torch import Tensor, nn

from pas_pipeline.graph import Segments
from pas_pipeline.graph.arrays import runs_as_numpy
from pas_pipeline.graph.fused import Fused
from pas_pipeline.graph.inputs import Batch, InputShape
from pas_pipeline.graph.sums import sum_rows
from pas_pipeline.ops.layers import elu, uniform_parameter


class Embedding(nn.Module):
    def __init__(self, shape: InputShape, width: int) -> None:
        super().__init__()
        self.categorical = len(shape.vocabularies)
        self._is_look_up = self.categorical == 1 and shape.numbers == 0
        columns = max(len(shape.vocabularies) + shape.numbers, 1)
        self.bias = nn.Parameter(torch.zeros(width))
        self.weight = uniform_parameter(shape.numbers, width, fan_in=columns)
        self.table = uniform_parameter(sum(shape.vocabularies), width, fan_in=columns)
        with torch.no_grad():
            for column, rows in enumerate(self.table.split(list(shape.vocabularies))):
                # Row 0 stands for unseen values. It, and the many WL colours that few graphs
                # have, should say nothing until training gives them a reason to.
                rows[: None if column >= len(shape.vocabularies) - shape.colours else 1] = 0

    def rows(self, nodes: int) -> Tensor | None:
        """The output for each code, if that is all there is to a node and there are fewer codes."""
        return elu(self.table + self.bias) if self._is_look_up and len(self.table) < nodes else None

    def forward(self, batch: Batch) -> Tensor:
        """Columns of codes past those of this network's shape are ignored."""
        x = torch.addmm(self.bias, batch.numbers, self.weight)
        if self.categorical:
            x.add_(_SumOfRows.run(self.table, batch, self.categorical))
        return elu(x)


class _SumOfRows(Fused):
    """An embedding bag whose backward pass is one too, and sorts only once for a batch."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, batch: Batch, columns: int) -> Tensor:
        codes = batch.codes[:, :columns].contiguous().view(-1)
        ctx.batch, ctx.columns, ctx.shape = batch, columns, table.shape
        return sum_rows(table, codes, torch.arange(0, len(codes) + 1, columns, device=codes.device))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        if not runs_as_numpy(grad):  # A GPU would give all the uses of a code to one thread.
            to_table = grad.new_zeros(ctx.shape)
            for column in ctx.batch.codes.t()[: ctx.columns]:
                to_table.index_add_(0, column, grad)
            return to_table, None, None
        # Later columns have higher codes, so the ignored ones come last.
        codes, nodes = (each[: len(grad) * ctx.columns] for each in ctx.batch.by_code)
        return sum_rows(grad, nodes, Segments(codes, ctx.shape[0]).ptr), None, None
