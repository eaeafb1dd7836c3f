import itertools
import random

import pytest
from seqeval.metrics import classification_report

from graph_ner.prediction import Prediction
from graph_ner.scoring.calibration import compute_calibration_error, fit_calibration
from graph_ner.scoring.decoding import decode_proposals, infer_decoding_mode
from graph_ner.scoring.scores import score_predictions
from graph_ner.sentence import Sentence
from graph_ner.spans import ScoredSpan, Span, select_flat_spans, spans_cross, spans_overlap


def create_prediction(gold, predicted, **fields):
    scored = [
        span if isinstance(span, ScoredSpan) else ScoredSpan(*span, 1.0) for span in predicted
    ]
    return Prediction(Sentence(("w",) * 12, tuple(gold), **fields), scored, scored, ())


def create_random_spans(rng, count):
    starts = (rng.randrange(8) for _ in range(count))
    return [Span(start, start + rng.randint(1, 4), rng.choice("AB")) for start in starts]


def to_bio_tags(spans):
    tags = ["O"] * 12
    for start, end, label in spans:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags


def test_scores_match_seqeval():
    rng = random.Random(0)
    gold = [select_flat_spans(create_random_spans(rng, 3)) for _ in range(200)]
    predicted = [select_flat_spans(spans[1:] + create_random_spans(rng, 2)) for spans in gold]
    scores = score_predictions(map(create_prediction, gold, predicted))
    seqeval_report = classification_report(
        list(map(to_bio_tags, gold)), list(map(to_bio_tags, predicted)), output_dict=True
    )
    assert 10 < scores.total.f1 < 90
    for name, counts in {**scores.types, "micro avg": scores.total}.items():
        expected = [100 * seqeval_report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [counts.precision, counts.recall, counts.f1] == pytest.approx(expected)


def test_inner_unaligned_and_unknown_entities_count_in_recall():
    gold = [Span(0, 3, "ORG"), Span(0, 1, "NEW")]
    predicted = [create_prediction(gold, gold[:1], unaligned=(Span(7, 9, "ORG"),))]
    assert vars(score_predictions(predicted).total) == {"correct": 1, "predicted": 1, "gold": 3}
    assert score_predictions(predicted, outermost_only=True).total.gold == 2


def test_flat_decoding_without_threshold_selects_the_highest_node():
    top, chain = ScoredSpan(0, 3, "ORG", 0.5, 1), ScoredSpan(0, 3, "GPE", 0.8, 2)
    inner, disjoint = ScoredSpan(0, 1, "GPE", 0.99, 3), ScoredSpan(4, 5, "DATE", 0.6, 7)
    assert decode_proposals([inner, chain, disjoint, top], "flat") == [top, disjoint]
    assert decode_proposals([inner, chain, disjoint, top], "nested") == [chain, inner, disjoint]


@pytest.mark.parametrize("decoding", ["flat", "nested"])
def test_decoding_matches_exhaustive_search(decoding):
    def is_valid(spans):
        conflicts = (
            spans_overlap
            if decoding == "flat"
            else lambda first, second: spans_cross(first, second) or first[:2] == second[:2]
        )
        return not any(conflicts(*pair) for pair in itertools.combinations(spans, 2))

    def sum_gains(spans):
        return sum(span.score - 0.3 for span in spans)

    rng = random.Random(1)
    for _ in range(300):
        spans = [
            ScoredSpan(*span, rng.uniform(0.3, 1))
            for span in create_random_spans(rng, rng.randint(0, 7))
        ]
        subsets = (subset for size in range(8) for subset in itertools.combinations(spans, size))
        predicted = decode_proposals(spans, decoding, threshold=0.3)
        assert is_valid(predicted)
        assert sum_gains(predicted) == pytest.approx(max(map(sum_gains, filter(is_valid, subsets))))


def test_rare_nesting_does_not_select_nested_decoding():
    flat = Sentence(("w",) * 3, (Span(0, 2, "A"),))
    nested = Sentence(("w",) * 3, (Span(0, 2, "A"), Span(0, 1, "B")))
    assert infer_decoding_mode([flat] * 10 + [nested]) == "flat"
    annotation_error = Sentence(("w",) * 3, (Span(0, 2, "A"), Span(0, 1, "A")))
    assert infer_decoding_mode([flat] * 1000 + [annotation_error] * 5) == "flat"
    assert infer_decoding_mode([flat] * 50 + [nested] * 10) == "nested"


def test_calibration_corrects_underconfident_scores():
    rng, span = random.Random(0), Span(0, 1, "A")
    probabilities = [rng.random() for _ in range(3000)]
    underconfident = [
        create_prediction(
            [span] * (rng.random() < probability), [ScoredSpan(*span, 0.15 + 0.4 * probability)]
        )
        for probability in probabilities
    ]
    calibration = fit_calibration(underconfident, "flat")
    assert calibration.threshold in (0.25, 0.3, 0.35)
    accepted = [
        prediction
        for prediction in underconfident
        if prediction.entities[0].score > calibration.threshold
    ]
    scaled = [
        create_prediction(
            prediction.sentence.entities,
            [ScoredSpan(*span, calibration.scale(prediction.entities[0].score))],
        )
        for prediction in accepted
    ]
    assert compute_calibration_error(scaled) < 5 < 20 < compute_calibration_error(accepted)
