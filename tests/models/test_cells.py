"""Every cell's batched passes against plain recursion, and the gated cells against torch's."""

from functools import cache

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from graph_ner.graphs.batch import Batch
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.inference.tree_providers import TrivialTreeProvider
from graph_ner.models.build import load_component_class
from graph_ner.models.cells import Cell, ReluCell
from graph_ner.models.tree_cells import SidedCell, TreeGruCell, TreeLstmCell
from graph_ner.registry import MODELS
from graph_ner.sentence import Sentence
from tests.helpers.doc_examples import write_example_class
from tests.helpers.samples import create_random_sentence, create_untrained_model

SENTENCES = [create_random_sentence(seed) for seed in range(4)] + [
    create_random_sentence(1, length=1)
]
CELLS = {
    load_component_class(name): name
    for name in MODELS
    if issubclass(load_component_class(name), Cell)
}


def encode_recursively(encoder, nodes, inputs):
    node_indices = range(len(nodes))
    children = [
        [child for child in node_indices if nodes.parent[child] == node] for node in node_indices
    ]

    @cache
    def compute_states(direction, layer, node):
        cell, parent = encoder.cells[direction][layer], nodes.parent[node]
        if layer:
            node_input = encoder.between[direction][layer - 1](
                compute_states(direction, layer - 1, node)[0]
            )
        else:
            node_input = inputs[node, None].chunk(2, dim=1)[direction]
        if direction == 0:
            senders = [(child, index > 0) for index, child in enumerate(children[node])]
        else:
            senders = [(parent, children[parent][0] != node)] if parent >= 0 else []
        probe_message = cell.message(
            (node_input.new_zeros(1, cell.hidden),) * cell.states, node_input, torch.tensor([0])
        )
        messages = [tuple(torch.zeros_like(part) for part in probe_message)] + [
            cell.message(
                compute_states(direction, layer, sender), node_input, torch.tensor([int(side)])
            )
            for sender, side in senders
        ]
        return cell.update(node_input, tuple(map(sum, zip(*messages, strict=True))))

    return torch.cat(
        [compute_states(0, 1, node)[0] + compute_states(1, 1, node)[0] for node in node_indices]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("binarize", [True, False])
@pytest.mark.parametrize("name", [*CELLS.values(), "mean_cell.py:MeanCell"])
def test_both_schedules_equal_the_recursion(name, binarize, tmp_path):
    model = create_untrained_model(
        SENTENCES, model=write_example_class(name, tmp_path), layers=2, binarize=binarize
    )
    encoder, batch = model.encoder.double().eval(), Batch(prepare_examples(model, SENTENCES))
    inputs = torch.randn(len(batch.nodes), encoder.input_size, dtype=torch.float64)
    probe = torch.randn(len(inputs), encoder.output_size, dtype=torch.float64)
    leaves = [inputs.requires_grad_(), *encoder.parameters()]

    def attach_gradients(outputs):
        return outputs, torch.autograd.grad(outputs, leaves, probe, retain_graph=True)

    expected = attach_gradients(encode_recursively(encoder, batch.nodes, inputs))
    for encoder.schedule in ("topo", "levels"):
        outputs = encoder(batch, inputs)
        for _ in range(2):  # the first backward pass must leave the gradient buffers zeroed
            assert_close(attach_gradients(outputs), expected, atol=1e-10, rtol=0)


def test_a_gated_cell_trains_on_a_tree_deeper_than_the_recursion_limit():
    deep = TrivialTreeProvider("right-branching").apply([Sentence(("a",) * 1100, ())])
    model = create_untrained_model(
        deep + SENTENCES, model="tree-gru", directions="up", characters=False
    )
    model(Batch(prepare_examples(model, deep))).backward()
    gradient = model.encoder.cells[0][0].reset.weight.grad
    assert gradient.any() and gradient.isfinite().all()


def run_step(cell, sender, node_input, side=0):
    return cell.update(node_input, cell.message(sender, node_input, torch.tensor([side] * 3)))


def set_reference_weights(reference, *recurrent):
    """Give torch's cell an identity input projection and the `recurrent` weights."""
    reference.weight_ih = nn.Parameter(torch.eye(reference.input_size))
    reference.weight_hh = nn.Parameter(torch.cat(recurrent))
    return reference


def test_tree_lstm_with_one_sender_equals_lstm():
    cell, sender, inputs = TreeLstmCell(hidden=5), tuple(torch.randn(2, 3, 5)), torch.randn(3, 20)
    input_gate, output_gate, candidate = cell.recurrent.weight.chunk(3)
    lstm = set_reference_weights(
        nn.LSTMCell(20, 5, bias=False), input_gate, cell.forget.weight, candidate, output_gate
    )
    reordered_inputs = inputs.view(3, 4, 5)[:, [1, 0, 3, 2]].flatten(1)
    assert_close(run_step(cell, sender, inputs), lstm(reordered_inputs, sender))


def test_tree_gru_with_one_sender_equals_gru():
    cell, state, inputs = TreeGruCell(hidden=5), torch.randn(3, 5), torch.randn(3, 15)
    # Torch resets after the product, which is the same for a diagonal matrix.
    cell.candidate.weight.data = torch.randn(5).diag()
    gru = set_reference_weights(nn.GRUCell(15, 5, bias=False), *cell.parameters())
    assert_close(run_step(cell, (state,), inputs), (gru(inputs, state),))


def test_the_sided_cell_has_a_matrix_for_each_side():
    cell, state, inputs = SidedCell(hidden=5), torch.randn(3, 5), torch.randn(3, 5)
    for side, matrix in enumerate([cell.left, cell.right]):
        assert_close(run_step(cell, (state,), inputs, side), ((inputs + matrix(state)).relu(),))


class TanhCell(ReluCell):
    def update(self, node_input, received):
        return ((node_input + self.recurrent(received[0])).tanh(),)


class DampedCell(ReluCell):
    def message(self, sender, receiver_input, side):
        return (sender[0] / 2,)


@pytest.mark.parametrize("cell_class", [TanhCell, DampedCell])
def test_relu_cell_subclass_runs_its_overrides(cell_class):
    model = create_untrained_model(SENTENCES, model=f"{__name__}:{cell_class.__name__}", layers=2)
    encoder, batch = model.encoder.eval(), Batch(prepare_examples(model, SENTENCES))
    inputs = torch.randn(len(batch.nodes), encoder.input_size)
    assert_close(encoder(batch, inputs), encode_recursively(encoder, batch.nodes, inputs))


def test_relu_cell_runs_the_fused_pass(monkeypatch):
    monkeypatch.setattr(ReluCell, "update", lambda *_: pytest.fail("the generic pass ran"))
    model = create_untrained_model(SENTENCES, model="brnn")
    assert model(Batch(prepare_examples(model, SENTENCES))).isfinite()
