"""Each ablation option changes the dependencies that it names, and lexicons add information."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from graph_ner.graphs.batch import Batch
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.layers import sum_rows
from tests.helpers.overfitting import OVERFIT_OPTIONS, create_sentence, overfit_model, predict_spans
from tests.helpers.samples import create_untrained_model

GNNS = ["gcn", "gat", "sage", "gin", "rgcn", "ggnn"]
# In pre-order: 0 S, 1 NP, 2 Ada, 3 King, 4 VP, 5 met, 6 NP, 7 Nina
BRACKETS = "(S (NP (NNP Ada) (NNP King)) (VP (VBD met) (NP (NNP Nina))))"
SENTENCE = create_sentence(BRACKETS, (0, 2, "PER"))


def find_dependencies(function, width, node):
    """Return the nodes of SENTENCE whose input rows affect output row `node`."""
    rows = torch.randn(8, width, dtype=torch.float64, requires_grad=True)
    (gradient,) = torch.autograd.grad(function(rows)[node].sin().sum(), rows)
    return set(gradient.any(dim=1).nonzero().flatten().tolist())


def find_receptive_field(node, **options):
    model = create_untrained_model([SENTENCE], hidden=32, **options).double().eval()
    batch = Batch(prepare_examples(model, [SENTENCE]))
    return find_dependencies(
        lambda rows: model.encoder(batch, rows), model.encoder.input_size, node
    )


@pytest.mark.parametrize("model", ["brnn", "tree-lstm", "brnn-plus", *GNNS])
def test_one_direction_depends_only_on_descendants_or_ancestors(model):
    assert find_receptive_field(4, model=model, directions="up") == {4, 5, 6, 7}
    assert find_receptive_field(4, model=model, directions="down") == {0, 4}
    assert find_receptive_field(4, model=model) >= {0, 4, 5, 6, 7}


@pytest.mark.parametrize("model", GNNS)
def test_gnn_receptive_field_grows_by_one_edge_per_layer(model):
    assert find_receptive_field(3, model=model, layers=1) == {1, 3}
    assert find_receptive_field(3, model=model, layers=2) == {0, 1, 2, 3}
    assert find_receptive_field(3, model=model, layers=1, sibling_edges=True) == {1, 2, 3}
    assert find_receptive_field(3, model=model, layers=1, next_word_edges=True) == {1, 2, 3, 5}


@pytest.mark.parametrize("residual", [True, False])
def test_zero_layer_outputs_zeros_only_without_residuals(residual):
    model = create_untrained_model([SENTENCE], model="gcn", residual=residual).eval()
    model.encoder.layers[-1].weight.data.zero_()
    states = model.encoder(Batch(prepare_examples(model, [SENTENCE])), torch.rand(8, 8))
    assert states.any() == residual


@pytest.mark.parametrize(("siblings", "expected"), [(True, {1, 4}), (False, {4})])
def test_readout_depends_on_siblings_only_if_enabled(siblings, expected):
    model = create_untrained_model([SENTENCE], siblings=siblings).double().eval()
    batch = Batch(prepare_examples(model, [SENTENCE]))
    assert (
        find_dependencies(lambda rows: sum_rows(model.readout(batch, rows, np.arange(8))), 8, 4)
        == expected
    )


@pytest.mark.parametrize("binarize", [True, False])
def test_only_binarization_makes_part_of_a_wide_phrase_a_candidate(binarize):
    wide = create_sentence("(NP (DT the) (NNP New) (NNP York))", (1, 3, "LOC"))
    model = create_untrained_model([wide], binarize=binarize)
    assert (
        (1, 3) in predict_examples(model, prepare_examples(model, [wide]))[0].nodes.get_extents()
    ) == binarize


def has_different_losses(first, second, **options):
    """Return whether the losses differ, for a model with the vocabulary of SENTENCE."""
    model = create_untrained_model([SENTENCE], **options).eval()
    losses = [
        model(Batch(prepare_examples(model, [replace(s, entities=())]))) for s in (first, second)
    ]
    return not torch.equal(*losses)


@pytest.mark.parametrize("model", ["brnn-cnn", "gcn", "span", "sequential", "bilstm-cnn-crf"])
def test_disabled_input_does_not_affect_the_loss(model):
    def create_variant(old, new):
        return create_sentence(BRACKETS.replace(old, new))

    retagged = create_variant("NNP Ada", "VBD Ada")  # the head words do not change
    assert has_different_losses(SENTENCE, retagged, model=model)
    assert not has_different_losses(SENTENCE, retagged, model=model, tags=False)
    unseen = create_variant("met", "nan"), create_variant("met", "ani")
    assert has_different_losses(*unseen, model=model)
    assert not has_different_losses(*unseen, model=model, characters=False)
    reworded = create_variant("King", "Nina")
    assert has_different_losses(SENTENCE, reworded, model=model, characters=False)
    assert not has_different_losses(SENTENCE, reworded, model=model, characters=False, words=False)


@pytest.mark.parametrize(
    ("head_words", "sentence_mean", "expected"),
    [(False, False, {3}), (True, False, {1, 2, 3, 4}), (False, True, set(range(8)))],
)
def test_word_vector_reaches_the_nodes_of_its_slots(head_words, sentence_mean, expected):
    model = create_untrained_model(
        [SENTENCE], head_words=head_words, sentence_mean=sentence_mean
    ).eval()
    batch, vectors = Batch(prepare_examples(model, [SENTENCE])), torch.randn(4, model.words.size)
    before = model.inputs(batch, vectors, np.arange(4))
    vectors[1] += 1
    changed = (model.inputs(batch, vectors, np.arange(4)) != before).any(dim=1)
    assert set(changed.nonzero().flatten().tolist()) == expected


@pytest.mark.parametrize("name", ["brnn", "span", "sequential", "bilstm-cnn-crf"])
def test_unseen_names_are_classified_only_with_a_lexicon(name):
    def create_mention(word, label):
        return create_sentence(f"(S (VB see) (NP (NNP Old) (NNP {word})))", (1, 3, label))

    people, cities = ["Ada", "Eve", "Ian"], ["Ulm", "Rio", "Goa"]
    pairs = zip(people, cities, strict=True)
    mentions = [
        m
        for person, city in pairs
        for m in (create_mention(person, "PER"), create_mention(city, "LOC"))
    ]
    train, unseen, gold = mentions[:4], mentions[4:], [set(m.entities) for m in mentions]
    names_by_kind = {"person": people, "place": cities}
    lexicons = {
        kind: [f"old{word.lower()}" for word in words] for kind, words in names_by_kind.items()
    }
    # As in a real corpus, rare words are often dropped, so the model cannot rely on them alone.
    options = OVERFIT_OPTIONS | {"model": name, "characters": False, "word_dropout": 0.95}
    options["learning_rate"] *= 4
    for model_lexicons in (lexicons, None):
        model = create_untrained_model(train, lexicons=model_lexicons, **options)
        overfit_model(model, train, expected=None, steps=60)
        assert (predict_spans(model, unseen) == gold[4:]) == bool(model_lexicons)
