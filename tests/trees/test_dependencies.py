"""Projection of dependencies to phrase trees, and the spaCy parser."""

import random

import pytest
import spacy

from graph_ner.corpora import spacy_trees
from graph_ner.corpora.spacy_trees import SpacyParser
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.trees.brackets import read_tree, write_tree
from graph_ner.trees.dependencies import project_dependencies
from graph_ner.trees.nodes import build_tree_nodes


def list_ancestors(heads, word):
    ancestors = [word]
    while heads[ancestors[-1]] >= 0:
        ancestors.append(heads[ancestors[-1]])
    return ancestors


def test_each_phrase_is_a_maximal_contiguous_yield_of_its_head():
    for seed in range(300):
        rng = random.Random(seed)
        size = rng.randint(1, 12)
        order = rng.sample(range(size), size)
        heads = [-1] * size
        for index, word in enumerate(order[1:], 1):
            heads[word] = rng.choice(order[:index])
        tree = project_dependencies(["T"] * size, heads, [f"r{word}" for word in range(size)])
        assert read_tree(write_tree(["w"] * size, tree))[1] == tree  # so no brackets cross
        nodes = build_tree_nodes(tree)
        for start, end, label in tree.phrases:
            word = order[0] if label == "root" else int(label[1:])
            descendants = [
                candidate for candidate in range(size) if word in list_ancestors(heads, candidate)
            ]
            assert set(range(start, end)) <= set(descendants)
            assert start - 1 not in descendants
            assert end not in descendants
            if end - start > 1:  # a single-word phrase is only a leaf
                assert nodes.head[nodes.labels.index(label)] == word


def test_multiple_roots_and_empty_labels_are_normalized_and_cycles_rejected():
    tree = project_dependencies(["nc", "V", ""], [0, -1, 1], ["ROOT", "ROOT", "_"])
    assert write_tree("abc", tree) == "(root (NC a) (dep (V b) (dep (XX c))))"
    with pytest.raises(GraphNerError, match="cycle: word 2"):
        project_dependencies("TTT", [-1, 2, 1], "rrr")


def test_chain_of_20000_crossing_arcs_is_projected():
    size = 20_000
    tree = project_dependencies(["T"] * size, [-1, 0, *range(size - 2)], ["dep"] * size)
    assert len(tree.phrases) == size


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """An untrained parser: its trees are arbitrary, but it loads and runs like any other."""
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger").add_label("NN")
    nlp.add_pipe("parser", name="syntax").add_label("nsubj")
    nlp.add_pipe("sentencizer")
    nlp.initialize()
    directory = tmp_path_factory.mktemp("model")
    nlp.to_disk(directory)
    return directory


def test_spacy_parser_preserves_tokens_and_sentences(model):
    parser = SpacyParser(str(model), "en")
    tokens = [["San Remo", ".", "", "\n", "\ud800", "Go"], [], ["one"]]
    trees = parser.parse(tokens)
    assert [len(tree.tags) for tree in trees] == [6, 0, 1]
    assert trees[0].phrases[0] == (0, 6, "root")
    assert parser._nlp.pipe_names == ["tagger", "syntax"]


def test_parses_are_cached_by_tokens_and_weights(model):
    sentences = [Sentence(("Ada", "left"), document="d")]
    first = SpacyParser(str(model), "en")
    parsed = first.parse_corpus(sentences)
    second = SpacyParser(str(model), "en")
    assert second.parse_corpus(sentences) == parsed
    assert (second._nlp, parsed[0].document) == (None, "d")
    assert len(first.parse_corpus([Sentence(("Ada",))])[0].tree.tags) == 1
    weights = model / "syntax" / "model"
    weights.write_bytes(weights.read_bytes() + b" ")
    assert SpacyParser(str(model), "en").identity != first.identity
    weights.write_bytes(weights.read_bytes()[:-1])


def test_unusable_spacy_model_is_rejected(model, monkeypatch, tmp_path):
    monkeypatch.setattr(spacy_trees, "list_installed_models", lambda: {"de_dep_news_trf"})
    for name, lang, message in [
        (None, "de", "-m spacy download de_core_news_lg"),
        ("en_core_web_sm", "en", "-m spacy download en_core_web_sm"),
        (None, "sw", "--model span --no-tags"),
        (str(model), "de", "parses the language 'en'"),
        ("no/such/directory", "en", "no such directory"),
    ]:
        with pytest.raises(GraphNerError, match=message):
            SpacyParser(name, lang)
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(GraphNerError, match="has no dependency parser"):
        SpacyParser(str(tmp_path), "en").parse([["a"]])


def test_default_model_is_the_largest_without_a_transformer(monkeypatch):
    installed = {"en_core_web_sm", "en_core_web_md", "en_core_web_trf", "de_core_news_lg"}
    monkeypatch.setattr(spacy_trees, "list_installed_models", lambda: installed)
    assert spacy_trees._select_default_model("en") == "en_core_web_md"
