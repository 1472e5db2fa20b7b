"""The two LSTM ops as formulas: autograd would spend dozens of calls on each step.

Graphs are the last dimension, so that each gate is one block of memory.
"""

from typing import Any

from pas_pipeline.graph import Segments
from pas_pipeline.graph.arrays import (
    Array,
    as_tensor,
    column_sums,
    contiguous,
    library_of,
    row_sums,
    take,
)
from pas_pipeline.graph.attention import attend, dot_with, sum_of
from pas_pipeline.graph.fused import Pull


class _Step:
    """One step of an LSTM, or of several. It overwrites `gates`: [..., 4 · hidden, graphs].

    Gates are in torch's order. A cell `before` of None stands for zeros.
    """

    def __init__(self, gates: Array, before: Array | None) -> None:
        self._before, self._opened = before, gates
        self._write, self._forget, update, self._read = _quarters(gates)
        update += update  # tanh(x) = 2 sigmoid(2x) − 1, so one call opens all four gates.
        as_tensor(gates).sigmoid_()
        self._update = update + update - 1
        self.cell = self._write * self._update
        if before is not None:
            self.cell += self._forget * before
        self._squashed = library_of(gates).tanh(self.cell)
        self.hidden = self._read * self._squashed

    def gradients(self, to_hidden: Array, to_cell: Array | None) -> tuple[Array, Array | None]:
        """To the gates, and to the cell before."""
        through = to_hidden * (self._read - self.hidden * self._squashed)
        if to_cell is not None:
            through += to_cell
        slopes = 1 - self._opened
        slopes *= self._opened
        to_write, to_forget, to_update, to_read = _quarters(slopes)
        to_write *= through * self._update
        to_update *= 4 * through * self._write
        to_read *= to_hidden * self._squashed
        if self._before is None:
            to_forget[...] = 0
            return slopes, None
        to_forget *= through * self._before
        return slopes, through * self._forget


def _quarters(gates: Array) -> tuple[Array, ...]:
    n = gates.shape[-2] // 4
    return (
        gates[..., :n, :],
        gates[..., n : 2 * n, :],
        gates[..., 2 * n : 3 * n, :],
        gates[..., 3 * n :, :],
    )


def set2set(
    graphs: Segments,
    x: Array,
    bias: Array,
    from_query: Array,
    from_read: Array,
    project: Array,
    project_bias: Array,
) -> tuple[Array, Pull]:
    """Two steps of an LSTM that queries the nodes, and a linear map of its last query and read."""
    width = x.shape[1]
    # The first step starts from zeros, so its query is the same for every graph.
    first = _Step(bias * 1, None)
    first_read, pull_first = attend(graphs, x, x @ first.hidden[:, 0])
    gates = from_read @ first_read.T
    gates += from_query @ first.hidden + bias
    second = _Step(gates, first.cell)
    query = contiguous(second.hidden.T)
    read, pull_second = attend(graphs, x, dot_with(graphs, x, query))
    joined = library_of(x).concatenate([query, read], 1)

    def pull(grad: Array) -> tuple[Any, ...]:
        as_read, to_logits = pull_second(grad @ project[width:].T)
        to_query = project[:width] @ grad.T + graphs.weighted_sum(x, to_logits).T
        to_gates, to_cell = second.gradients(to_query, None)
        as_first_read, to_first_logits = pull_first(to_gates.T @ from_read)
        to_shared = row_sums(to_gates)[:, None]

        def to_bias() -> Array:
            to_hidden = from_query.T @ to_shared + (to_first_logits @ x)[:, None]
            return first.gradients(to_hidden, row_sums(to_cell)[:, None])[0] + to_shared

        terms = [as_read, (to_logits, query), as_first_read, (to_first_logits, first.hidden.T)]
        return (
            lambda: sum_of(terms, graphs),
            to_bias,
            lambda: to_shared * first.hidden.T,
            lambda: to_gates @ first_read,
            lambda: joined.T @ grad,
            lambda: column_sums(grad),
        )

    return joined @ project + project_bias, pull


def jumping_knowledge(
    readouts: Array, from_input: Array, from_hidden: Array, bias: Array, attention: Array
) -> tuple[Array, Pull]:
    """The readouts' mean, weighted by the softmax of a bidirectional LSTM's scores.

    Arrays are [directions, features, graphs], so that both directions share each call.
    """
    xp, count = library_of(readouts), readouts.shape[0]
    # Which readout each direction reads at each step: 0, last, 1, last but one, ...
    visits = xp.arange(2 * count, device=readouts.device) // 2
    visits[1::2] = backwards = count - 1 - visits[1::2]

    def both_ways(by_readout: Array) -> Array:
        return take(by_readout, visits).reshape(count, 2, *by_readout.shape[1:])

    def meet(by_step: list[Array]) -> Array:
        """Adds up what the two directions say of each readout."""
        joined = xp.concatenate(by_step)
        return joined[::2] + take(joined[1::2], backwards)

    inputs = both_ways(readouts)
    steps: list[_Step] = []
    for given in inputs:
        gates = from_input @ given.mT
        gates += bias
        if steps:
            gates += from_hidden @ steps[-1].hidden
        steps.append(_Step(gates, steps[-1].cell if steps else None))
    scores = meet([attention @ step.hidden for step in steps])
    shares = xp.exp(scores - xp.amax(scores, 0))
    shares /= shares.sum(0)

    def pull(grad: Array) -> tuple[Any, ...]:
        to_readouts = grad * shares.mT
        to_shares = row_sums(to_readouts * readouts)[:, None]
        to_scores = both_ways(to_shares - shares * to_shares.sum(0))
        to_gates: list[Array] = []
        to_cell = None
        for at in reversed(range(count)):
            to_hidden = attention.mT * to_scores[at]
            if to_gates:
                to_hidden += from_hidden.mT @ to_gates[0]
            to_step, to_cell = steps[at].gradients(to_hidden, to_cell)
            to_gates.insert(0, to_step)
        states = [step.hidden.mT for step in steps]
        return (
            lambda: to_readouts + meet([to_step.mT @ from_input for to_step in to_gates]),
            lambda: _sum_of_products(to_gates, inputs),
            lambda: _sum_of_products(to_gates[1:], states),
            lambda: sum(row_sums(to_step)[:, :, None] for to_step in to_gates),
            lambda: _sum_of_products(to_scores, states),
        )

    return (readouts * shares.mT).sum(0), pull


def _sum_of_products(lefts: Any, rights: Any) -> Array:
    total = lefts[0] @ rights[0]
    for at in range(1, len(lefts)):
        total += lefts[at] @ rights[at]
    return total
