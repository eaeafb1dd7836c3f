from dataclasses import fields, replace

from graph_ner.document import Document, group_by_document
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.trees.trivial import build_trivial_tree


def test_from_sentences_sets_document_and_position_and_copies_every_other_field():
    sentence = Sentence(
        tokens=("Ulm-based", "Ada"),
        entities=(Span(1, 2, "PER"),),
        tree=build_trivial_tree("balanced", ("JJ", "NNP")),
        document="old",
        position=7,
        text="Ulm-based  Ada",
        unaligned=(Span(0, 3, "LOC"),),
        origin="a.jsonl:3",
    )
    # `from_sentences` lists the fields itself, so this test must cover any new one.
    assert all(getattr(sentence, field.name) != field.default for field in fields(Sentence))
    document = Document.from_sentences("new", iter([sentence, sentence]))
    assert document.id == "new"
    assert list(document) == [replace(sentence, document="new", position=index) for index in (0, 1)]
    assert [copy.origin for copy in document] == ["a.jsonl:3"] * 2  # excluded from equality


def test_length_counts_sentences_and_tokens_are_concatenated():
    document = Document.from_sentences("d", [Sentence(("a", "b")), Sentence(("c",))])
    assert (len(document), document.tokens) == (2, ("a", "b", "c"))


def test_only_consecutive_sentences_with_an_id_are_grouped():
    document_ids = ["a", "a", None, None, "b", "a"]
    sentences = [Sentence((str(index),), document=id_) for index, id_ in enumerate(document_ids)]
    assert [(document.id, document.tokens) for document in group_by_document(sentences)] == [
        ("a", ("0", "1")),
        (None, ("2",)),
        (None, ("3",)),
        ("b", ("4",)),
        ("a", ("5",)),
    ]


def test_grouping_reads_only_one_sentence_ahead():
    sentences = iter([Sentence(("w",), document=document_id) for document_id in "aabc"])
    assert len(next(group_by_document(sentences))) == 2
    assert [sentence.document for sentence in sentences] == ["c"]


def test_no_sentences_give_no_documents():
    assert list(group_by_document([])) == []
