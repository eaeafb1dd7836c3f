"""A teacher's labels: their types, and the loss on them."""

import pytest
import torch

from graph_ner.corpora.sentence_cache import decode_sentences, encode_sentences
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.models.heads.span_scorer import enumerate_spans
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import ScoredSpan, Span
from graph_ner.teaching.type_mapping import TypeMapping
from tests.helpers.samples import create_untrained_model

TOKENS = ("Ada", "Ulm")
ENTITIES = (Span(0, 1, "PER"), Span(1, 2, "LOC"))
SOFT = TeacherSentence(
    TOKENS,
    ENTITIES,
    probabilities=(
        ScoredSpan(0, 1, "PER", 0.5),
        ScoredSpan(0, 1, "LOC", 0.25),
        ScoredSpan(1, 2, "LOC", 1.0),
    ),
)
LOGITS = torch.tensor([[0.3, -1.0, 2.0], [1.0, 0.5, -0.5]])  # no entity, LOC, PER


@pytest.fixture(scope="module")
def model():
    return create_untrained_model([Sentence(TOKENS, ENTITIES)], model="span", tags=False)


def compute_loss(model, *sentences, margin=0):
    batch = Batch([*map(Example, sentences)])
    logits = LOGITS.repeat(len(sentences), 1)
    return model.compute_span_loss(batch, *enumerate_spans(batch, 1), logits, margin).item()


def test_soft_targets_give_the_cross_entropy_without_a_margin(model):
    targets = torch.tensor([[0.25, 0.25, 0.5], [0, 1, 0]])
    expected = -(targets * LOGITS.log_softmax(dim=1)).sum().item()
    assert compute_loss(model, SOFT, margin=1) == pytest.approx(expected)


def test_a_gold_sentence_has_the_same_loss_beside_a_teachers(model):
    gold = Sentence(TOKENS, ENTITIES)
    expected = compute_loss(model, gold, margin=1) + compute_loss(model, SOFT)
    assert compute_loss(model, gold, SOFT, margin=1) == pytest.approx(expected)
    assert compute_loss(model, TeacherSentence(TOKENS, ENTITIES), margin=1) == pytest.approx(
        compute_loss(model, gold, margin=1)
    )


def test_an_unannotated_type_counts_as_no_entity(model):
    sentence = TeacherSentence(TOKENS, ENTITIES[:1], unannotated_types=("LOC",))
    probabilities = LOGITS.softmax(dim=1)
    expected = -probabilities[0, 2].log() - probabilities[1, :2].sum().log()
    assert compute_loss(model, sentence) == pytest.approx(expected.item())


def test_labels_survive_the_cache_format():
    sentences = [SOFT, TeacherSentence(TOKENS, unannotated_types=("LOC",)), Sentence(TOKENS)]
    assert decode_sentences(encode_sentences(sentences)) == sentences


def test_a_mapping_renames_and_drops_entities_and_probabilities():
    mapping = TypeMapping.create(["LOC", "PER"], {"PER": "person", "LOC": "O"}, ["person", "drug"])
    assert mapping.apply(SOFT) == TeacherSentence(
        TOKENS,
        (Span(0, 1, "person"),),
        probabilities=(ScoredSpan(0, 1, "person", 0.5),),
        unannotated_types=("drug",),
    )


@pytest.mark.parametrize(
    ("renames", "corpus_types", "message"),
    [
        ({}, ["LOC", "person"], "the corpus has no type PER.*--teacher-types PER=NEW"),
        ({"PER": "people"}, ["LOC", "person"], "the corpus has no type people"),
        ({}, ["LOC", "PER", "drug"], "the teacher has no type drug"),
        ({"PERS": "person"}, None, "Did you mean 'PER'"),
        ({"PER": "O", "LOC": "O"}, None, "drops every type"),
    ],
)
def test_types_that_differ_are_refused(renames, corpus_types, message):
    with pytest.raises(GraphNerError, match=message):
        TypeMapping.create(["LOC", "PER"], renames, corpus_types)
