"""Parser metrics: labelled bracket scores and tag accuracy."""

from collections.abc import Iterable

from graph_ner.scoring.scores import Scores
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.trees.tree import ROOT


def score_brackets(gold: Iterable[Sentence], parsed: Iterable[Sentence]) -> Scores:
    """Score the phrases of `parsed` against those of `gold`, sentence by sentence.

    Every phrase except an added root counts. Unlike in EVALB, punctuation stays in the spans.
    """
    scores = Scores()
    for gold_sentence, parsed_sentence in zip(gold, parsed, strict=True):
        scores.add(_get_scored_phrases(gold_sentence), _get_scored_phrases(parsed_sentence))
    return scores


def _get_scored_phrases(sentence: Sentence) -> list[Span]:
    phrases = sentence.tree.phrases if sentence.tree else ()
    return [phrase for phrase in phrases if phrase.label != ROOT]


def compute_tag_accuracy(gold: Iterable[Sentence], parsed: Iterable[Sentence]) -> float:
    """Return the percentage of tags in the trees of `parsed` that equal those in `gold`."""
    matches = [
        gold_tag == predicted_tag
        for gold_sentence, parsed_sentence in zip(gold, parsed, strict=True)
        if gold_sentence.tree and parsed_sentence.tree
        for gold_tag, predicted_tag in zip(
            gold_sentence.tree.tags, parsed_sentence.tree.tags, strict=True
        )
    ]
    return 100 * sum(matches) / max(1, len(matches))
