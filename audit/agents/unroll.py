"""A GRU over a whole sequence, with its gradient written out.

torch's own sequence GRU cannot clear a lane's memory in mid-sequence, and a loop over its cell
spends most of its time on autograd's bookkeeping. Here only what depends on the step before is
done step by step. Read `unroll_reference` for what is computed: a test holds the two equal.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def unroll_reference(cell: nn.GRUCell, drive: Tensor, state: Tensor, keep: Tensor) -> Tensor:
    """The memory after each time, by the plain loop.

    Args:
        cell: The GRU's weights.
        drive: Its inputs, indexed by time and then lane.
        state: Each lane's memory before the first time.
        keep: By time and lane, 1 to keep the memory before that step, and 0 to clear it.
    """
    states = []
    for inputs, kept in zip(drive, keep, strict=True):
        state = cell(inputs, state * kept[:, None])
        states.append(state)
    return torch.stack(states)


def unroll(cell: nn.GRUCell, drive: Tensor, state: Tensor, keep: Tensor) -> Tensor:
    """The values and gradients of `unroll_reference`, to within rounding, in less time."""
    gates = functional.linear(drive, cell.weight_ih, cell.bias_ih)
    states: Tensor = _Unroll.apply(gates, state, keep[..., None], cell.weight_hh, cell.bias_hh)  # type: ignore[no-untyped-call]
    return states


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, state: Tensor, keep: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        size, transposed = state.shape[-1], weight.T.contiguous()
        # The reset and update gates add the two products. The new memory needs them apart.
        sums = torch.cat((gates[..., : 2 * size], torch.zeros_like(gates[..., :size])), -1) + bias
        news = gates[..., 2 * size :].clone()
        befores, states = torch.empty_like(news), torch.empty_like(news)
        columns = keep, befores, sums, sums[..., : 2 * size], *sums.chunk(3, -1), news, states
        for kept, before, total, both, reset, update, recalled, new, after in zip(
            *columns, strict=True
        ):
            total.addmm_(torch.mul(state, kept, out=before), transposed)
            both.sigmoid_()
            state = torch.lerp(new.addcmul_(reset, recalled).tanh_(), before, update, out=after)
        ctx.save_for_backward(keep, weight, befores, sums, news)
        return states

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, Tensor, None, Tensor, Tensor]:
        keep, weight, befores, sums, news = ctx.saved_tensors
        reset, update, recalled = sums.chunk(3, -1)
        by_new = (1 - update) * (1 - news.square())
        by_reset = by_new * recalled * reset * (1 - reset)
        by_update = (befores - news) * update * (1 - update)
        by_sums = torch.stack((by_reset, by_update, by_new * reset), -2)
        totals, carried = outputs[0].clone(), torch.zeros_like(news[0])
        columns = keep, update, totals, totals[:, :, None], by_sums, by_sums.flatten(2)
        for kept, direct, total, spread, by_sum, flat in reversed([*zip(*columns, strict=True)]):
            total.add_(carried)
            by_sum.mul_(spread)
            carried = (total * direct).addmm_(flat, weight).mul_(kept)
        by_gates = torch.stack((by_reset, by_update, by_new), -2) * totals[:, :, None]
        rows = by_sums.flatten(2).flatten(0, 1)
        return by_gates.flatten(2), carried, None, rows.T @ befores.flatten(0, 1), rows.sum(0)
