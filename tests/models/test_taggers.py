"""The CRF against enumeration, and the sequence taggers around it."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from graph_ner.graphs.batch import Batch
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.heads import bioes, crf
from graph_ner.models.taggers import classify_capitalization, encode_lexicon_matches
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from tests.helpers.samples import create_untrained_model

SENTENCES = [
    Sentence(("Bank", "of", "Peru", "grew"), (Span(2, 3, "LOC"), Span(0, 3, "ORG"))),
    Sentence(("Ulm",), (Span(0, 1, "LOC"),)),
    Sentence(("Ulm", "New", "York"), (Span(0, 1, "LOC"), Span(1, 3, "LOC"))),
    Sentence(("it", "rained"), ()),
]
TAGS = ["O", *(f"{role}-{label}" for label in ("LOC", "ORG") for role in "BIES")]
GOLD = ["B-ORG I-ORG E-ORG O", "S-LOC", "S-LOC B-LOC E-LOC", "O O"]


def create_tagger(name, scale=1.0, **options):
    model = create_untrained_model(SENTENCES, model=name, tags=False, **options).double().eval()
    with torch.no_grad():
        model.output.weight *= 30 * scale
        if name == "bilstm-cnn-crf":
            model.learned_transitions.normal_(std=scale)
    return model


def enumerate_flat_analyses(length):
    """Yield every set of spans that do not overlap, with its tags."""
    for cuts in product([False, True], repeat=length - 1):
        segments = list(pairwise([0, *(index for index, cut in enumerate(cuts, 1) if cut), length]))
        choices = [["LOC", "ORG"] + [None] * (end - start == 1) for start, end in segments]
        for labels in product(*choices):
            spans, tags = [], []
            for (start, end), label in zip(segments, labels, strict=True):
                roles = "S" if end - start == 1 else "B" + "I" * (end - start - 2) + "E"
                tags += [f"{role}-{label}" if label else "O" for role in roles]
                spans += [Span(start, end, label)] if label else []
            yield tuple(spans), " ".join(tags)


def compute_log_probabilities(model, sentence):
    """Return the log probability of each analysis."""
    logits, transitions = (
        model.compute_logits(Batch(prepare_examples(model, [sentence]))),
        model.get_transitions(),
    )
    analyses = list(enumerate_flat_analyses(len(sentence.tokens)))
    paths = torch.tensor([[TAGS.index(t) for t in f"O {tags} O".split()] for _, tags in analyses])
    emitted = logits[torch.arange(len(logits)), paths[:, 1:-1]].sum(dim=1)
    scores = emitted + transitions[paths[:, :-1], paths[:, 1:]].sum(dim=1)
    return dict(zip(analyses, scores.log_softmax(dim=0), strict=True))


@pytest.mark.parametrize("scale", [1, 25])
def test_crf_loss_and_gradients_equal_enumeration(scale):
    model = create_tagger("bilstm-cnn-crf", scale)
    expected = -sum(
        value
        for sentence, gold in zip(SENTENCES, GOLD, strict=True)
        for (_, tags), value in compute_log_probabilities(model, sentence).items()
        if tags == gold
    )
    results = [
        [loss, *(g.to_dense() for g in torch.autograd.grad(3 * loss, list(model.parameters())))]
        for loss in (model(Batch(prepare_examples(model, SENTENCES))), expected)
    ]
    assert_close(*results, atol=1e-9, rtol=1e-9)


@pytest.mark.parametrize("name", ["sequential", "bilstm-cnn-crf"])
def test_entities_are_the_best_path_with_their_marginals(name, monkeypatch):
    monkeypatch.setattr(crf, "VITERBI_BLOCK_SIZE", 2 * len(TAGS) ** 2)
    model, entities = create_tagger(name, scale=0.1), []
    for boosted_tag in ("S-LOC", "B-ORG", "I-ORG", "E-ORG", "I-ORG", "I-ORG"):
        model.output.bias.data[TAGS.index(boosted_tag)] += 1
        for prediction in predict_examples(model, prepare_examples(model, SENTENCES)):
            analyses = compute_log_probabilities(model, prediction.sentence)
            probabilities = {
                spans: math.exp(value.item()) for (spans, _), value in analyses.items()
            }
            assert tuple(e.span for e in prediction.entities) == max(
                probabilities, key=probabilities.get
            )
            for entity in prediction.entities:
                marginal = sum(p for spans, p in probabilities.items() if entity.span in spans)
                assert entity.score == pytest.approx(marginal, rel=1e-6)
            entities += prediction.entities
    assert min(entity.score for entity in entities) < 0.5
    assert {1, 3} <= {min(entity.end - entity.start, 3) for entity in entities}


def test_long_sentence_is_decoded_completely_without_overflow():
    model = create_tagger("bilstm-cnn-crf", characters=False).float()
    model.output.bias.data[TAGS.index("S-LOC")] += 100
    examples = prepare_examples(model, [replace(SENTENCES[1], tokens=("Ulm",) * 3000)])
    entities = predict_examples(model, examples)[0].entities
    assert [entity.start for entity in entities] == list(range(3000))
    assert [entity.score for entity in entities] == pytest.approx([1] * 3000)
    assert model(Batch(examples)).item() == pytest.approx(100 * 2999, rel=0.1)


def test_taggers_learn_the_outermost_entities():
    model = create_tagger("sequential")
    tags = model.get_gold_tags(Batch(prepare_examples(model, SENTENCES)))
    assert [TAGS[tag] for tag in tags] == " ".join(GOLD).split()
    assert np.stack(bioes.decode_spans(tags), axis=1).tolist() == [[0, 3], [4, 5], [5, 6], [6, 8]]


def test_lexicon_matches_are_coded_as_bioes():
    lexicons = {"places": ["new", "newyork", "peru", "ulm", "york"], "firms": ["bankofperu"]}
    batch = Batch(prepare_examples(create_tagger("sequential", lexicons=lexicons), SENTENCES))
    encoded = [
        "".join("OBIES"[tag] for tag in encode_lexicon_matches(batch, index)) for index in (0, 1)
    ]
    assert encoded == ["OOSOSSBEOO", "BIEOOOOOOO"]


def test_capitalization_classes():
    words = ["NATO", "U.S.", "Émile", "said", "iPhone", "McKay", "1815", "東京", ""]
    kinds = ["upper", "upper", "initial", "lower", "mixed", "mixed", "none", "none", "none"]
    assert [classify_capitalization(word) for word in words] == kinds
