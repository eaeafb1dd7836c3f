"""One cell run over all trees of a batch, in one direction."""

from typing import Any

import torch
from torch import Tensor

from graph_ner.models.cells import Cell
from graph_ner.models.products import cast_weight, compute_weight_gradient
from graph_ner.models.propagation.schedules import LevelSchedule, sum_children, sweep_levels
from graph_ner.models.propagation.state_buffer import StateBuffer


def run_tree_pass(cell: Cell, inputs: Tensor, schedule: LevelSchedule, *, upward: bool) -> Tensor:
    """Compute the cell's output at every node.

    Args:
        cell: The computation at each node.
        inputs: [nodes, gates * hidden], in level order. It may be overwritten.
        schedule: Determines the steps of the pass.
        upward: Whether messages go from children to parents.

    Returns:
        [nodes, hidden], in level order.
    """
    if (weight := cell.get_fused_relu_weight()) is not None:
        return _FusedReluPass.apply(inputs, cast_weight(weight), schedule, upward)
    return _run_generic_pass(cell, inputs, schedule, upward)


def _run_generic_pass(cell: Cell, inputs: Tensor, schedule: LevelSchedule, upward: bool) -> Tensor:
    node_indices = torch.arange(len(inputs), device=inputs.device)
    node_inputs = StateBuffer(len(inputs), inputs.shape[1], like=inputs)
    node_inputs.write(node_indices, inputs)
    states = StateBuffer(len(inputs), cell.states * cell.hidden, like=inputs)

    # A probe message gives the message widths. It also keeps the cell's weights in the autograd
    # graph of a batch without edges, as data-parallel training requires.
    zero_states = (inputs.new_zeros(1, cell.hidden),) * cell.states
    probe = cell.message(zero_states, inputs[:1], node_indices[:1])
    widths = [part.shape[1] for part in probe]

    def compute_messages(senders: Tensor, receivers: Tensor) -> Tensor:
        side = schedule.levels.side[senders if upward else receivers]
        sender_states = states.read(senders).split(cell.hidden, dim=1)
        return torch.cat(cell.message(sender_states, node_inputs.read(receivers), side), dim=1)

    def update_nodes(nodes: Tensor, received: Tensor) -> None:
        new_states = cell.update(node_inputs.read(nodes), received.split(widths, dim=1))
        states.write(nodes, torch.cat(new_states, dim=1))

    schedule.propagate(compute_messages, update_nodes, upward, 0 * torch.cat(probe, dim=1))
    return states.read(node_indices)[:, : cell.hidden]


class _FusedReluPass(torch.autograd.Function):
    """The paper's cell, with one product for the weight's gradient instead of one per level.

    The gradient of an upward pass is a downward pass with the transposed weight, and vice versa.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, schedule: LevelSchedule, upward: bool
    ) -> Tensor:
        ctx.mark_dirty(states)
        schedule.sweep_relu(states, weight.T, upward)
        ctx.save_for_backward(states, weight)
        ctx.levels, ctx.upward = schedule.levels, upward
        return states

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        states, weight = (saved.detach() for saved in ctx.saved_tensors)
        levels = ctx.levels
        gradient = gradient.clone(memory_format=torch.contiguous_format)

        def apply_relu_gradient(rows: Tensor, level: slice) -> None:
            torch.ops.aten.threshold_backward.grad_input(rows, states[level], 0, grad_input=rows)

        sweep_levels(levels, gradient, weight, not ctx.upward, apply_relu_gradient)
        phrases = slice(0, levels.phrase_count)
        if ctx.upward:
            received, sent = gradient[phrases], sum_children(levels, states, phrases)
        else:
            received, sent = sum_children(levels, gradient, phrases), states[phrases]
        return gradient, compute_weight_gradient(received, sent, weight), None, None
