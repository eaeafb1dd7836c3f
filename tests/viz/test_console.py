"""Terminal output of a sentence, and the comparison of two runs."""

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.utils.terminal import create_console
from graph_ner.viz.console import print_differences, print_sentence
from graph_ner.viz.results import RunResults, find_differing_sentences
from graph_ner.viz.sentence_view import SentenceView
from tests.helpers.factories import (
    MARKUP_TOKENS,
    create_markup_prediction,
    create_prediction,
    create_token_prediction,
)


def capture_output(print_function, *arguments):
    console = create_console()
    console.width = 120
    with console.capture() as captured:
        print_function(console, *arguments)
    return captured.get()


def test_tree_and_entity_table_are_printed():
    tree = "(S (NP (DT The) (NNP Ulm) (NNP Minster)) (VP (VBZ stands)))"
    prediction = create_prediction(
        tree, [(1, 3, "FAC"), (3, 4, "X")], [(1, 3, "FAC"), (1, 2, "GPE")]
    )
    lines = capture_output(print_sentence, SentenceView.from_prediction(prediction), 7).splitlines()
    assert lines[1:12] == [
        "Sentence 7",
        "The [Ulm Minster FAC] stands",
        "",
        "S",
        "├ NP",
        "│ ├ DT The",
        "│ └ NP* [FAC 0.75 ✓]",
        "│   ├ NNP Ulm [GPE 0.75, dropped]",
        "│   └ NNP Minster",
        "└ VP ─ VBZ stands",
        "* added by binarisation",
    ]
    assert ["stands", "X", "✗", "missed"] in [line.split() for line in lines]


def test_markup_and_control_characters_are_escaped():
    output = capture_output(
        print_sentence, SentenceView.from_prediction(create_markup_prediction()), 0
    )
    assert all(f"T {word}" in output for word in MARKUP_TOKENS[:-1])
    assert "\x1b[2J" not in output


def test_indentation_of_a_deep_tree_is_bounded():
    prediction = create_prediction(["word"] * 2100, shape="right-branching")
    lines = capture_output(print_sentence, SentenceView.from_prediction(prediction), 0).splitlines()
    leaves = [line for line in lines if line.endswith("T word")]
    assert len(leaves) == 2100
    assert max(map(len, leaves)) < 80


def test_only_differing_sentences_are_listed():
    gold = [(0, 2, "PER")]
    correct = create_prediction(gold=gold, proposed=gold)
    wrong_type = create_prediction(gold=gold, proposed=[(0, 2, "X")])
    runs = RunResults("a", "", [correct] * 2), RunResults("b", "", [correct, wrong_type])
    output = capture_output(print_differences, *runs)
    assert "Sentence 1" in output
    assert "Sentence 0" not in output
    rows = [[cell.strip() for cell in line.split("│")] for line in output.splitlines()]
    assert ["+ Ada Lovelace PER 0.75 ✓", "+ Ada Lovelace X 0.75 ✗ wrong type"] in rows
    assert "a: fewer errors in 1; F1 100.00" in output
    assert "b: fewer errors in 0; F1 50.00" in output


@pytest.mark.parametrize(
    "predictions",
    [[], [create_token_prediction(["Elm"])], [create_token_prediction(["Ulm"], [(0, 1, "GPE")])]],
)
def test_comparison_of_different_sentences_is_rejected(predictions):
    with pytest.raises(GraphNerError, match="cannot be compared"):
        find_differing_sentences(
            RunResults("a", "", [create_token_prediction(["Ulm"])]),
            RunResults("b", "", predictions),
        )
