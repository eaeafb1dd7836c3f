"""Per-type decoding, and the recall ceiling as an exact upper bound."""

import itertools
import random
from dataclasses import replace

import pytest
import torch

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.postprocessing import Postprocessor
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.heads.chart import MAX_WINDOW_TOKENS
from graph_ner.scoring.coverage import compute_recall_ceiling
from graph_ner.scoring.decoding import (
    Decoding,
    decode_proposals,
    find_inner_types,
    infer_decoding_mode,
)
from graph_ner.scoring.scores import score_predictions
from graph_ner.sentence import Sentence
from graph_ner.spans import ScoredSpan, Span, spans_cross, spans_overlap
from graph_ner.trees.trivial import build_trivial_tree
from tests.helpers.overfitting import OVERFIT_OPTIONS, overfit_model, predict_spans
from tests.helpers.samples import create_untrained_model


def create_sentence(*entities, length=5, **fields):
    tokens = tuple(f"w{index}" for index in range(length))
    tree = build_trivial_tree("balanced", ("T",) * length)
    return Sentence(tokens, tuple(Span(*entity) for entity in entities), tree, **fields)


# The classes are A, B, I and {A, I}. I is an inner type, and the longest entity has 3 tokens.
TRAIN = [create_sentence((0, 3, "B"), (0, 1, "I"), (3, 5, "A"), (3, 5, "I"))] * 3


def test_inner_types_exclude_rarely_nested_and_crossing_types():
    flat = [create_sentence((0, 2, "A"), (3, 4, "B"))] * 500
    errors = [create_sentence((0, 2, "A"), (0, 1, "B"))] * 5
    crossing = [create_sentence((0, 2, "A"), (1, 3, "C"))] * 3
    rare = [create_sentence((0, 2, "A"), (0, 1, "I"))] * 6 + [create_sentence((0, 1, "I"))] * 3
    assert infer_decoding_mode(flat + errors + crossing) == "flat"
    assert infer_decoding_mode(flat + errors + crossing + rare) == "per-type"
    assert find_inner_types(flat + errors + crossing + rare) == ["I"]


@pytest.mark.parametrize("name", ["brnn-cnn", "span"])
def test_explicit_decoding_mode_constrains_nested_entities(name):
    example = create_sentence((0, 4, "A"), (0, 1, "I"), (3, 4, "A"), length=4)
    outer, inner, annotation_error = example.entities
    train = [example, *[replace(example, entities=(outer, inner))] * 2]
    model = create_untrained_model(train, model=name, **OVERFIT_OPTIONS)
    overfit_model(model, [example], [{outer, inner, annotation_error}])
    assert predict_spans(model, [example]) == [{outer, inner, annotation_error}]
    model.config = model.config.replace(decode="per-type")
    assert predict_spans(model, [example])[0] in ({outer, inner}, {annotation_error, inner})
    model.config = model.config.replace(decode="flat")
    assert not any(
        spans_overlap(*pair) for pair in itertools.combinations(*predict_spans(model, [example]), 2)
    )


def test_per_type_decoding_finds_the_best_valid_set():
    def is_valid(spans):
        return not any(
            spans_cross(outer, inner)
            or (
                outer[:2] != inner[:2]
                and outer.start <= inner.start < inner.end <= outer.end
                and inner[2] != "I"
            )
            for outer, inner in itertools.permutations(spans, 2)
        )

    def sum_gains(spans):
        return sum(span.score - 0.3 for span in spans)

    rng, decoding = random.Random(0), Decoding("per-type", frozenset("I"), has_type_sets=True)
    candidates = [
        (*extent, label) for extent in itertools.combinations(range(5), 2) for label in "AI"
    ]
    for _ in range(150):
        spans = [ScoredSpan(*span, rng.uniform(0.3, 1)) for span in rng.sample(candidates, 6)]
        subsets = (subset for size in range(7) for subset in itertools.combinations(spans, size))
        entities = decode_proposals(spans, decoding, threshold=0.3)
        assert is_valid(entities)
        assert sum_gains(entities) == pytest.approx(max(map(sum_gains, filter(is_valid, subsets))))


@pytest.mark.parametrize(
    ("name", "mode", "entities", "reachable_count"),
    [
        ("span", "nested", [(0, 1, "A"), (1, 2, "NEW")], 1),
        ("span", "nested", [(0, 3, "A"), (0, 4, "A")], 1),
        ("span", "nested", [(0, 1, "A"), (0, 1, "B")], 1),
        ("span", "nested", [(0, 1, "A"), (0, 1, "A")], 1),
        ("span", "flat", [(0, 1, "A"), (0, 1, "I")], 2),
        ("span", "nested", [(0, 2, "A"), (1, 3, "A")], 1),
        ("span", "nested", [(0, 3, "A"), (0, 1, "B"), (1, 2, "I")], 3),
        ("span", "flat", [(0, 3, "A"), (0, 1, "B")], 1),
        ("span", "flat", [(0, 3, "A"), (0, 1, "B"), (1, 2, "I")], 2),
        ("span", "per-type", [(0, 3, "A"), (0, 1, "B"), (1, 2, "I"), (2, 3, "I")], 3),
        ("sequential", "nested", [(0, 5, "A"), (0, 1, "I")], 1),
        ("bilstm-cnn-crf", "nested", [(0, 5, "A"), (0, 5, "I")], 2),
        ("joint-parser", "nested", [(0, 5, "A"), (1, 4, "I")], 2),
        ("brnn-cnn", "nested", [(0, 5, "A"), (1, 4, "I")], 1),
        ("brnn-plus", "nested", [(0, 5, "A"), (1, 4, "I")], 2),
    ],
)
def test_recall_ceiling_excludes_unreachable_entities(name, mode, entities, reachable_count):
    model = create_untrained_model(TRAIN, model=name, decode=mode)
    example = create_sentence(*entities, unaligned=(Span(0, 1, "A"),))
    expected = 100 * reachable_count / (len(entities) + 1)
    predictions = predict_examples(model, prepare_examples(model, [example]))
    assert compute_recall_ceiling(predictions) == pytest.approx(expected)


def test_joint_parser_ceiling_excludes_entities_that_cross_windows():
    model, middle = create_untrained_model(TRAIN, model="joint-parser"), MAX_WINDOW_TOKENS // 2 + 1
    entities = (middle - 2, middle, "B"), (middle - 2, middle + 1, "B")
    example = create_sentence(*entities, length=2 * middle)
    assert compute_recall_ceiling(predict_examples(model, prepare_examples(model, [example]))) == 50


@pytest.mark.parametrize("mode", ["flat", "nested", "per-type"])
@pytest.mark.parametrize("name", ["brnn-cnn", "brnn-plus", "span"])
def test_oracle_scorer_reaches_the_recall_ceiling(name, mode):
    """The oracle tries every assignment of classes to the gold spans, through the real decoder."""
    model, rng = create_untrained_model(TRAIN, model=name, decode=mode).eval(), random.Random(0)
    class_count = len(Vocabulary.build(TRAIN).classes)
    for _ in range(8):
        extents = rng.sample(list(itertools.combinations(range(6), 2)), 3)
        entities = [
            (*extent, label)
            for extent in extents
            for label in rng.sample("ABIX", rng.randint(1, 2))
        ]
        with torch.inference_mode():
            scores = model.score(Batch(prepare_examples(model, [create_sentence(*entities)])))
        candidates = list(zip(scores.starts.tolist(), scores.ends.tolist(), strict=True))
        recalls = []
        for classes in itertools.product(range(class_count), repeat=len(extents)):
            assigned = dict(zip(extents, classes, strict=True))
            one_hot = torch.eye(class_count)[[assigned.get(extent, 0) for extent in candidates]]
            predictions = Postprocessor(model)(replace(scores, probabilities=one_hot))
            recalls.append(score_predictions(predictions).total.recall)
        assert max(recalls) == compute_recall_ceiling(predictions)
