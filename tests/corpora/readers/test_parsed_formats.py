"""Formats with trees: CoNLL-U, .spacy, and sibling files of bracketed trees."""

import pytest
from spacy.tokens import Doc, DocBin
from spacy.tokens import Span as SpacySpan
from spacy.vocab import Vocab

from graph_ner.errors import GraphNerError
from graph_ner.trees.brackets import write_tree
from tests.helpers.corpus_files import (
    format_conllu,
    list_entities,
    load_splits,
    read_train_split,
    write_file,
)


def format_tree(sentence):
    return write_tree(sentence.tokens, sentence.tree)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("# x", "NER=B-place", "SpaceAfter=No|NER=I-place"),
        ("# x", "name=B-place", "name=I-place"),
        ("# x", "Entity=B-place", "Entity=L-place"),
        ("# global.Entity = GRP-etype-infstat", "Entity=(7-place-new", "Entity=7)"),
        ("# global.Entity = eid-head-etype", "Entity=(e7-1-place", "Entity=e7)"),
        ("# x", "Entity=(7-place-new", "Entity=7)"),
        ("# x", "Entity=(place-7", "Entity=place-7)"),
    ],
)
def test_conllu_entity_notations_give_the_same_span(tmp_path, header, first, second):
    content = format_conllu(
        header,
        "# newdoc id = one",
        "# text = New York's",
        (1, "New", 2, "compound", first),
        ("2-3", "York's", "_", "_", "_"),
        (2, "York", 0, "root", second),
        (3, "'s", 2, "case", "_"),
        ("3.1", "is", "_", "_", "_"),
    )
    corpus = load_splits(write_file(tmp_path / "a.txt", content))
    [sentence] = corpus.splits["train"]
    assert list_entities([sentence]) == [("New York", "place")]
    assert (sentence.text, sentence.document, corpus.trees) == ("New York's", "one", "dependencies")
    assert format_tree(sentence) == "(root (compound (NN New)) (NN York) (case (NN 's)))"


def test_conllu_mentions_nest_and_discontinuous_ones_are_counted(tmp_path):
    content = format_conllu(
        "# text = du Ulm",
        (1, "de", "_", "_", "Entity=(1-org(1-org(2[1/2]-x)"),
        (2, "le", "_", "_", "Entity=1)"),
        (3, "Ulm", "_", "_", "Entity=(3-place)(2[2/2]-x)1)"),
    )
    corpus = load_splits(write_file(tmp_path / "a.conllu", content))
    [sentence] = corpus.splits["train"]
    assert list_entities([sentence]) == [("de le Ulm", "org"), ("de le", "org"), ("Ulm", "place")]
    assert (sentence.text, corpus.trees) == (None, None)
    assert corpus.notes[0].startswith("parts of discontinuous mentions, skipped: 2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2\tb\t_", ":2: 3 columns"),
        ((3, "b", 1, "dep", "_"), ":2: word '3' is out of sequence: expected ID 2"),
        ((2, "b", 9, "dep", "_"), ":1: the head of word 2 is not in the sentence"),
        ((2, "b", 2, "dep", "_"), ":1: the head of word 2, '2', is not the ID of another word"),
        ((2, "b", 1, "dep", "NER=PER"), ":2: 'PER' is not an entity tag"),
        ((2, "b", 1, "dep", "Entity=(1-x"), ":2: entity '1' is not closed"),
        ((2, "b", 1, "dep", "Entity=1)"), ":2: entity '1' is closed, but was not opened"),
    ],
)
def test_conllu_error_names_the_line_and_cause(tmp_path, row, message):
    with pytest.raises(GraphNerError, match=message):
        read_train_split(tmp_path / "a.conllu", format_conllu((1, "a", 0, "root", "_"), row))


def test_spacy_files_keep_their_tokens_sentences_trees_and_spans(tmp_path):
    parsed_doc = Doc(
        Vocab(),
        words=["New-York", "\n", "sleeps", "Ada", "left"],
        heads=[2, 0, 2, 4, 4],
        deps=["nsubj", "dep", "ROOT", "nsubj", "ROOT"],
        tags=["NNP", "_SP", "VBZ", "NNP", "VBD"],
        ents=["B-LOC", "I-LOC", "O", "B-PER", "O"],
    )
    parsed_doc.spans["sc"] = [SpacySpan(parsed_doc, 3, 5, "EVENT")]
    sentences = read_train_split(tmp_path / "a.spacy", DocBin(docs=[parsed_doc]).to_bytes())
    assert list_entities(sentences) == [("New-York", "LOC"), ("Ada left", "EVENT"), ("Ada", "PER")]
    assert format_tree(sentences[0]) == "(root (nsubj (NNP New-York)) (VBZ sleeps))"

    words, tags = ["Hi", ".", "Yahoo", "!", "Japan"], ["O", "O", "B-ORG", "I-ORG", "I-ORG"]
    docs = [Doc(Vocab(), words=words, ents=tags), Doc(Vocab())]
    sentences = read_train_split(tmp_path / "b.spacy", DocBin(docs=docs).to_bytes())
    assert [(sentence.text, sentence.tree) for sentence in sentences] == [
        ("Hi .", None),
        ("Yahoo ! Japan", None),
    ]
    with pytest.raises(GraphNerError, match=r"not a readable \.spacy file"):
        read_train_split(tmp_path / "c.spacy", b"not zlib")


COLUMN_CONTENT = "Ulm B-LOC\n( O\n\nIt O\nrains O\n"
TREES = ["(ROOT\n  (NP (NNP Ulm)\n    (-LRB- -LRB-)))\n\n", "(S (PRP It) (VBZ rains))\n"]


@pytest.mark.parametrize("name", ["train.trees", "train.ptb", "train.conll.mrg"])
def test_sibling_tree_file_is_paired_in_order(tmp_path, name):
    write_file(tmp_path / "train.conll", COLUMN_CONTENT)
    write_file(tmp_path / name, "".join(TREES))
    corpus = load_splits(tmp_path)
    assert corpus.trees == "corpus"
    assert [sentence.tree.phrases[0].label for sentence in corpus.splits["train"]] == ["NP", "S"]


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        (TREES[:1], r"only 1 trees for 2 sentences; .*train\.conll:4 has none"),
        (TREES * 2, r"train\.trees:6: more trees"),
        (TREES[::-1], "in the order of the sentences"),
        ([TREES[0], "(S (PRP It))"], r"trees:5 \(for .*conll:4\): the tree has 1 leaves"),
        ([TREES[0], "(S (PRP It) (VBZ rains)"], r"train\.trees:5: .*unclosed bracket"),
    ],
)
def test_mismatched_trees_are_rejected(tmp_path, trees, message):
    write_file(tmp_path / "train.trees", "".join(trees))
    with pytest.raises(GraphNerError, match=message):
        read_train_split(tmp_path / "train.conll", COLUMN_CONTENT)
