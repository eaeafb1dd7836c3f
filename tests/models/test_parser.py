"""The built-in parser, and the tree source of a run."""

import itertools
import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.inference.evaluation import evaluate_split, load_split
from graph_ner.models.heads.chart import (
    MAX_WINDOW_TOKENS,
    _select_non_crossing,
    compute_window_size,
)
from graph_ner.models.joint import build_joint_spans
from graph_ner.scoring.brackets import compute_tag_accuracy, score_brackets
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, sort_spans, spans_cross
from graph_ner.trees.brackets import read_tree
from graph_ner.trees.nodes import build_tree_nodes
from tests.helpers.samples import TINY_OPTIONS, load_sample, write_corpus


@pytest.fixture(scope="module")
def corpus_without_trees(tmp_path_factory):
    directory = write_corpus(tmp_path_factory.mktemp("bare"))
    for path in directory.iterdir():
        records = map(json.loads, path.read_bytes().splitlines())
        path.write_text("".join(json.dumps(r | {"tree": None}) + "\n" for r in records))
    return directory


def test_the_parser_learns_brackets_and_tags(tiny_run):
    gold = load_sample("dev")
    parsed = graph_ner.load(tiny_run).tree_resolver.resolve("builtin").apply(gold)
    assert [s.tokens for s in parsed] == [s.tokens for s in gold]
    assert score_brackets(gold, parsed).total.f1 > 20
    assert compute_tag_accuracy(gold, parsed) > 60


def test_a_long_sentence_is_parsed_in_windows_under_one_root(tiny_run):
    tokens = tuple(token for sentence in load_sample() for token in sentence.tokens)[:1000]
    (parsed,) = graph_ner.load(tiny_run).tree_resolver.resolve("builtin").apply([Sentence(tokens)])
    root, *phrases = parsed.tree.phrases
    assert root == (0, 1000, "ROOT")
    assert max(end - start for start, end, _ in phrases) <= MAX_WINDOW_TOKENS
    assert phrases[-1].end > 950
    assert build_tree_nodes(parsed.tree).is_leaf.sum() == 1000


def test_window_size_divides_a_sentence_evenly():
    lengths = range(1, 1000)
    expected = [math.ceil(length / math.ceil(length / MAX_WINDOW_TOKENS)) for length in lengths]
    assert list(map(compute_window_size, lengths)) == expected
    assert compute_window_size(np.array(lengths)).tolist() == expected


def test_selected_spans_never_cross_and_include_the_highest_score():
    generator = random.Random(0)
    for _ in range(300):
        extents = {tuple(sorted(generator.sample(range(9), 2))) for _ in range(8)}
        spans = sort_spans(Span(*extent, "X") for extent in extents)
        scores = [generator.random() for _ in spans]
        selected = _select_non_crossing([s.start for s in spans], [s.end for s in spans], scores)
        assert not any(
            spans_cross(spans[a], spans[b]) for a, b in itertools.combinations(selected, 2)
        )
        assert scores.index(max(scores)) in selected


def test_joint_tree_omits_phrases_that_cross_an_entity():
    tokens, tree = read_tree("(S (NP (NN a) (NN b)) (VP (VB c) (NP (NN d))))")
    spans = build_joint_spans(Sentence(tokens, (Span(1, 3, "X"), Span(3, 4, "Y")), tree))
    assert sorted(spans) == [(0, 4, "S"), (1, 3, "\tX"), (3, 4, "NP\tY")]


def test_bracket_scores_count_each_phrase():
    tokens, tree = read_tree("(S (NP (NN a)) (VP (VB b) (NP (NN c))))")
    gold = Sentence(tokens, tree=tree)
    parsed = replace(gold, tree=read_tree("(ROOT (NP (NN a)) (PP (IN b) (NP (NN c))))")[1])
    assert vars(score_brackets([gold], [parsed]).total) == {"correct": 2, "predicted": 3, "gold": 4}


def test_training_on_the_trees_of_another_runs_parser(tiny_run, small_corpus, tmp_path):
    options = TINY_OPTIONS | {"trees": "builtin", "parser": None, "parser_from": tiny_run}
    tagger = graph_ner.train(data=small_corpus, out=tmp_path, **options)
    report = evaluate_split(tagger, load_split(tagger, "dev"))
    assert (report["train_trees"], report["test_trees"]) == ("builtin", "builtin")
    assert report["f1"] == max(row["f1"] for row in tagger.run.history)


def test_a_language_without_a_parser_trains_on_trivial_trees(corpus_without_trees, tmp_path):
    options = TINY_OPTIONS | {"data": corpus_without_trees, "lang": "xx", "parser": None}
    with pytest.raises(GraphNerError, match="--model span --no-tags"):
        graph_ner.train(out=tmp_path / "a", **options)
    tagger = graph_ner.train(out=tmp_path / "b", trees="balanced", **options)
    assert load_split(tagger, "test").test_trees == "balanced"
    assert tagger("one two three four").sentences[0].nodes.depth.max() == 2


def test_tagging_raw_text_without_a_parser_is_an_error(small_corpus, tmp_path):
    tagger = graph_ner.train(data=small_corpus, out=tmp_path, **TINY_OPTIONS)
    with pytest.raises(GraphNerError, match="no built-in parser"):
        tagger("Ada left.")


def test_a_model_that_reads_no_trees_needs_no_parser(corpus_without_trees, tmp_path):
    tagger = graph_ner.train(
        data=corpus_without_trees, out=tmp_path, model="span", tags=False, **TINY_OPTIONS
    )
    assert tagger.run.trees is None
    assert tagger("Ada left.").sentences[0].sentence.tree is None
