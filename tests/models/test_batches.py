"""Whole documents in batches and shards, and packed transfers to the device."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from graph_ner.graphs import transfer
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.batching import BatchSampler
from graph_ner.graphs.example import Example
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.span_classifier import SpanClassifier
from graph_ner.training.trainer import Trainer
from tests.helpers.samples import create_random_sentence, create_untrained_model

DOCUMENT_IDS = [*"aaaaaa", None, None, *"bb", "c", *"ddd"]
DOCUMENTS = [[0, 1, 2, 3, 4, 5], [6], [7], [8, 9], [10], [11, 12, 13]]
SENTENCES = [
    replace(create_random_sentence(index), document=document_id, position=index)
    for index, document_id in enumerate(DOCUMENT_IDS)
]
EXAMPLES = [Example(sentence) for sentence in SENTENCES]


def split_documents(examples):
    """Return the `SENTENCES` indices of each document that a batch of `examples` reports."""
    positions = [example.sentence.position for example in examples]
    return [part.tolist() for part in np.split(positions, Batch(examples).document_offsets[1:-1])]


def assert_whole_documents(batches):
    assert len(batches) > 1
    assert sorted(part for batch in batches for part in split_documents(batch)) == DOCUMENTS


def test_batch_has_document_boundaries():
    batch = Batch(EXAMPLES)
    assert batch.document_offsets.tolist() == [0, 6, 7, 8, 10, 11, 14]
    assert batch.document_of_sentence.tolist() == [0] * 6 + [1, 2, 3, 3, 4, 5, 5, 5]


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_sampler_keeps_documents_whole_and_ordered(seed):
    generator = None if seed is None else np.random.default_rng(seed)
    batches = BatchSampler(EXAMPLES, keep_documents=True).sample(20, generator)
    assert_whole_documents([[EXAMPLES[index] for index in batch] for batch in batches])


def test_shards_partition_the_documents():
    sampler = BatchSampler(EXAMPLES, keep_documents=True)
    assert_whole_documents([[EXAMPLES[i] for i in sampler.get_shard(rank, 3)] for rank in range(3)])


def test_batches_documents_applies_to_training_and_tagging(monkeypatch):
    model = create_untrained_model(SENTENCES, model="span", epochs=1, batch_size=3)
    examples, batches = prepare_examples(model, SENTENCES), {True: [], False: []}
    encode = model.tokens.encode_with_shortcut

    def record_batch(batch):
        batches[model.training].append(batch.examples)
        return encode(batch)

    monkeypatch.setattr(model.tokens, "encode_with_shortcut", record_batch)
    monkeypatch.setattr(SpanClassifier, "batches_documents", True)
    Trainer(model, model.config).fit(examples, examples)
    assert_whole_documents(batches[True])
    batches[False].clear()
    predictions = predict_examples(model, examples, tokens_per_batch=20)
    assert_whole_documents(batches[False])
    assert [prediction.sentence for prediction in predictions] == SENTENCES


@pytest.fixture
def packed_transfers(monkeypatch):
    """Treat the CPU as a separate device."""
    monkeypatch.setattr(transfer, "HOST_DEVICE_TYPE", None)


def test_packed_arrays_keep_values_shapes_and_types(packed_transfers):
    arrays = [
        np.array([True, False, True]),
        np.arange(12).reshape(3, 4).T,
        np.empty((0, 3), dtype=np.int64),
        np.array([0.5], dtype=np.float16),
        np.linspace(0, 1, 5)[::-1],
    ]
    tensors = transfer.move_arrays(arrays, torch.device("cpu"))
    assert len({tensor.untyped_storage().data_ptr() for tensor in tensors}) == 1
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


def test_cpu_tensors_share_the_arrays_memory():
    array = np.arange(3)
    assert np.shares_memory(Batch(EXAMPLES).to_tensor(array).numpy(), array)


@pytest.mark.parametrize("name", ["brnn-cnn", "tree-lstm", "rgcn", "brnn-plus", "bilstm-cnn-crf"])
def test_packed_transfers_give_identical_gradients(name, request):
    def compute_gradients():
        model = create_untrained_model(SENTENCES, model=name, own_trees=1.0)
        loss = model(Batch(prepare_examples(model, SENTENCES)))
        return [
            gradient.to_dense() for gradient in torch.autograd.grad(loss, [*model.parameters()])
        ]

    expected = compute_gradients()
    request.getfixturevalue("packed_transfers")
    torch.testing.assert_close(compute_gradients(), expected, atol=0, rtol=0)
