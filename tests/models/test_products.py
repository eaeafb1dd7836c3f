"""Products in bf16 against those in fp32, and how many shapes they take."""

import pytest
import torch
from torch.testing import assert_close

from graph_ner.graphs.batch import Batch
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.products import MIN_BF16_WIDTH, Linear, use_precision
from tests.helpers.samples import create_random_sentence, create_untrained_model


def assert_rounded(actual, exact):
    assert actual.dtype == torch.float32
    assert 0 < (actual - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize("count", [1, 16, 37, 300])
def test_a_layer_and_its_gradients_are_only_rounded(count):
    torch.manual_seed(0)
    layer = Linear(MIN_BF16_WIDTH, MIN_BF16_WIDTH + 3)
    rows, probe = (
        torch.randn(count, MIN_BF16_WIDTH).requires_grad_(),
        torch.randn(count, MIN_BF16_WIDTH + 3),
    )

    def compute_results(precision):
        with use_precision(precision):
            output = layer(rows)
        return output, *torch.autograd.grad(output, [rows, layer.weight, layer.bias], probe)

    (*rounded, bias_gradient), (*exact, exact_bias_gradient) = (
        compute_results("bf16"),
        compute_results("fp32"),
    )
    for actual, expected in zip(rounded, exact, strict=True):
        assert_rounded(actual, expected)
    assert_close(bias_gradient, exact_bias_gradient)
    assert torch.equal(layer(rows), exact[0])  # the precision does not outlive its block


@pytest.mark.parametrize("schedule", ["topo", "levels"])
def test_the_tree_passes_and_their_gradients_are_only_rounded(schedule):
    sentences = [create_random_sentence(seed) for seed in range(4)]
    model = create_untrained_model(
        sentences, model="brnn", hidden=MIN_BF16_WIDTH, schedule=schedule
    ).eval()
    encoder, batch = model.encoder, Batch(prepare_examples(model, sentences))
    # Far above zero, so that rounding switches no ReLU.
    inputs = (10 + torch.rand(len(batch.nodes), encoder.input_size)).requires_grad_()
    for weight in encoder.parameters():
        weight.data *= 0.2
    probe = torch.randn(len(inputs), encoder.output_size)

    def compute_results(precision):
        with use_precision(precision):
            output = encoder(batch, inputs)
        return output, *torch.autograd.grad(output, [inputs, *encoder.parameters()], probe)

    for actual, exact in zip(compute_results("bf16"), compute_results("fp32"), strict=True):
        assert_rounded(actual, exact)


def test_batches_of_every_size_need_few_kernels():
    layer, counts = Linear(MIN_BF16_WIDTH, MIN_BF16_WIDTH), range(128, 256, 3)
    with torch.profiler.profile(record_shapes=True) as profile, use_precision("bf16"):
        for count in counts:
            layer(torch.ones(count, MIN_BF16_WIDTH))
    products = [event for event in profile.events() if event.name == "aten::mm"]
    assert len(products) == len(counts)
    assert {event.input_shapes[0][0] for event in products} == {128, 160, 192, 224, 256}
