from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_ner.prediction import NO_ENTITY, ShortSpans
from graph_ner.scoring.error_causes import classify_errors, count_causes
from graph_ner.scoring.scores import score_predictions
from graph_ner.spans import Span
from graph_ner.viz.report import build_report_data
from graph_ner.viz.results import RunResults
from tests.helpers.factories import (
    create_error_predictions,
    create_prediction,
    create_token_prediction,
)


def get_causes(prediction):
    """Return the causes of the false negatives, and of the false positives."""
    errors = [entity for entity in classify_errors(prediction) if entity.outcome != "correct"]
    return tuple(
        [error.outcome for error in errors if error.is_gold is expected_is_gold]
        for expected_is_gold in (True, False)
    )


@pytest.mark.parametrize(
    ("gold", "proposed", "negatives", "positives"),
    [
        ([(0, 2, "PER")], [(0, 2, "PER")], [], []),
        ([(4, 6, "GPE")], [], ["no node"], []),
        ([(4, 6, "GPE")], [(4, 7, "GPE")], ["no node"], ["wrong boundary"]),
        ([(0, 2, "PER")], [(0, 2, "ORG")], ["wrong type"], ["wrong type"]),
        ([(4, 7, "ORG")], [(4, 7, "ORG"), (3, 7, "ORG")], ["lost in decoding"], ["wrong boundary"]),
        ([(3, 9, "ORG")], [(4, 7, "ORG")], ["wrong boundary"], ["wrong boundary"]),
        ([(0, 2, "PER")], [(1, 2, "GPE")], ["wrong boundary"], ["wrong boundary"]),
        ([(0, 2, "PER")], [(2, 3, "PER")], ["missed"], ["spurious"]),
        # A spurious word of another type inside a long mention is a separate error.
        ([(3, 9, "ORG")], [(5, 6, "PER")], ["missed"], ["spurious"]),
        # An outer mention that is correct, or only mistyped, does not explain a missed inner one.
        ([(3, 9, "ORG"), (8, 9, "ORG")], [(3, 9, "ORG")], ["missed"], []),
        ([(3, 9, "ORG"), (8, 9, "X")], [(3, 9, "X")], ["wrong type", "missed"], ["wrong type"]),
        # A span that occurs twice in gold must be predicted twice, which decoding never allows.
        ([(0, 2, "PER"), (0, 2, "PER")], [(0, 2, "PER")], ["lost in decoding"], []),
    ],
)
def test_each_error_gets_the_first_cause_that_applies(gold, proposed, negatives, positives):
    assert get_causes(create_prediction(gold=gold, proposed=proposed)) == (negatives, positives)


def test_missed_extra_candidate_is_not_a_no_node_error():
    prediction = replace(
        create_prediction(gold=[(4, 6, "GPE"), (6, 9, "GPE")]), extra_candidates=ShortSpans(2)
    )
    assert get_causes(prediction) == (["missed", "no node"], [])


def test_no_node_is_omitted_for_a_model_without_nodes():
    prediction = replace(create_prediction(gold=[(4, 6, "GPE")]), nodes=None, probabilities=None)
    assert count_causes([prediction])["false_negatives"] == {
        "wrong type": 0,
        "lost in decoding": 0,
        "wrong boundary": 0,
        "missed": 1,
    }


def test_unaligned_entity_is_a_false_negative_on_the_overlapped_token():
    fields = {"text": "in  Ulm-based firms", "unaligned": (Span(4, 7, "GPE"),)}
    words, predicted = ["in", "Ulm-based", "firms"], [(1, 2, "GPE")]
    with_nodes = create_prediction(words, proposed=predicted, **fields)
    assert get_causes(with_nodes) == (["no node"], ["wrong boundary"])
    assert [entity[:2] for entity in classify_errors(with_nodes) if entity.is_unaligned] == [(1, 2)]
    assert get_causes(create_token_prediction(words, [], predicted, **fields)) == (
        ["wrong boundary"],
        ["wrong boundary"],
    )


def test_errors_are_counted_by_cause():
    assert count_causes([create_error_predictions()] * 2) == {
        "false_negatives": {
            "no node": 2,
            "wrong type": 2,
            "lost in decoding": 2,
            "wrong boundary": 0,
            "missed": 2,
        },
        "false_positives": {"wrong type": 2, "wrong boundary": 2, "spurious": 2},
    }


def create_span_strategy(length, max_count):
    def create_span(start, width, label):
        return start, min(start + width, length), label

    starts, widths, labels = st.integers(0, length - 1), st.integers(1, 3), st.sampled_from("AB")
    return st.lists(st.builds(create_span, starts, widths, labels), max_size=max_count)


@settings(max_examples=150, deadline=None)
@given(
    create_span_strategy(5, 6),
    create_span_strategy(5, 6),
    create_span_strategy(14, 2),
    st.sampled_from(["flat", "nested", None]),
)
def test_causes_and_the_confusion_matrix_add_up_to_the_scores(gold, predicted, unaligned, decoding):
    words, fields = ["ab"] * 5, {"unaligned": tuple(Span(*span) for span in unaligned)}
    if decoding:
        prediction = create_prediction(words, gold, predicted, decoding, **fields)
    else:
        prediction = create_token_prediction(words, gold, predicted, **fields)
    scores, counts = score_predictions([prediction]), count_causes([prediction])
    assert sum(counts["false_negatives"].values()) == scores.total.gold - scores.total.correct
    assert sum(counts["false_positives"].values()) == scores.total.predicted - scores.total.correct

    data = build_report_data([RunResults("run", "", [prediction])])
    names = [entry["name"] for entry in data["types"]]
    cells = {
        (names[row], names[column]): count for row, column, count in data["runs"][0]["confusion"]
    }
    assert (NO_ENTITY, NO_ENTITY) not in cells
    for label, expected in scores.types.items():
        assert cells.get((label, label), 0) == expected.correct
        assert sum(count for cell, count in cells.items() if cell[0] == label) == expected.gold
        assert sum(count for cell, count in cells.items() if cell[1] == label) == expected.predicted
