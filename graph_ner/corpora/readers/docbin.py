"""The reader for spaCy's `.spacy` files, which store tokens, sentences and dependency trees."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from graph_ner.corpora.offsets import align_character_spans, is_blank
from graph_ner.corpora.readers.records.keys import (
    UNLABELED_GROUP_NOTE,
    check_entity_keys,
    is_selected,
    parse_entity_keys,
)
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, sort_spans
from graph_ner.trees.dependencies import project_dependencies
from graph_ner.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

DEFAULT_SPAN_GROUP = "sc"
ENTS_KEY = "ents"


def read_docbin(source: Source) -> Iterator[Sentence]:
    """Yield the sentences of `source`, a serialised spaCy `DocBin`.

    Raises:
        GraphNerError: The file is corrupt, a span has no label, or `--entity-key` matches nothing.
    """
    from spacy.pipeline import Sentencizer

    sentencizer = Sentencizer()
    keys = {ENTS_KEY: None}
    for number, doc in enumerate(_read_docs(source), 1):
        location = f"{source.path} (document {number})"
        keys |= dict.fromkeys(f"spans.{name}" for name in doc.spans)
        with add_error_location(location):
            has_sentences = doc.has_annotation("SENT_START") or doc.has_annotation("DEP")
            sentences = list(
                _convert_doc(doc if has_sentences else sentencizer(doc), location, source)
            )
        if not sentences:
            source.diagnostics.add("documents without a token, skipped", location)
        yield from sentences
    check_entity_keys(source, keys)


def _read_docs(source: Source) -> Iterator["Doc"]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    content = source.path.read_bytes()
    try:
        yield from DocBin().from_bytes(content).get_docs(Vocab())
    except Exception as error:  # zlib, msgpack and NumPy raise many types for a corrupt file
        cause = str(error).partition("\n")[0][:120]
        raise GraphNerError(f"{source.path}: not a readable .spacy file: {cause}") from None


def _collect_entities(doc: "Doc", location: str, source: Source) -> list[Span]:
    """Merge `doc.ents` and the labelled span groups, or those that `--entity-key` names."""
    entity_keys = parse_entity_keys(source)
    spans = list(doc.ents) if is_selected(ENTS_KEY, entity_keys) else []
    has_group = False
    for name, group in doc.spans.items():
        if not is_selected(f"spans.{name}", entity_keys):
            continue
        if len(group) and not any(span.label_ for span in group) and name != DEFAULT_SPAN_GROUP:
            source.diagnostics.add(UNLABELED_GROUP_NOTE.format(name), location)
            continue
        if len(group) and name != DEFAULT_SPAN_GROUP and not entity_keys:
            kind = f"documents whose span group {name!r} was read too (--entity-key chooses)"
            source.diagnostics.add(kind, location)
        has_group = True
        spans += group
    if not has_group and not doc.has_annotation("ENT_IOB", require_complete=True):
        source.diagnostics.add(
            "documents with unannotated tokens, read as outside entities", location
        )
    if not all(span.label_ for span in spans):
        raise GraphNerError("a span has no label")
    return sort_spans(dict.fromkeys(Span(span.start, span.end, span.label_) for span in spans))


def _convert_doc(doc: "Doc", location: str, source: Source) -> Iterator[Sentence]:
    pending = _collect_entities(doc, location, source)[::-1]
    depth_changes = [0] * (len(doc) + 1)
    for start, end, _ in pending:
        if start + 1 < end:
            depth_changes[start + 1] += 1
            depth_changes[end] -= 1
    inside_entity = list(accumulate(depth_changes))
    starts = [span.start for span in doc.sents if not inside_entity[span.start]] if len(doc) else []
    text, is_parsed = doc.text, doc.has_annotation("DEP")
    for first, last in pairwise([*starts, len(doc)]):
        words = [token for token in doc[first:last] if not is_blank(token.text)]
        if not words:
            continue
        check_sentence_length(len(words), location)
        left, right = words[0].idx, words[-1].idx + len(words[-1])
        spans = []
        while pending and pending[-1].start < last:
            start, end, label = pending.pop()
            offsets = doc[start:end].start_char, doc[start:end].end_char
            start, end = (min(max(offset, left), right) - left for offset in offsets)
            spans.append(Span(start, end, label))
        sentence = Sentence(
            tuple(word.text for word in words),
            tree=_build_tree(words) if is_parsed else None,
            document=location.replace(str(source.path), source.path.name),
            text=text[left:right],
            origin=location,
        )
        yield align_character_spans(sentence, spans, source.diagnostics)


def _build_tree(words: Sequence["Token"]) -> Tree:
    indices = {word.i: index for index, word in enumerate(words)}
    return project_dependencies(
        [word.tag_ or word.pos_ for word in words],
        [indices.get(word.head.i, -1) for word in words],
        [word.dep_ for word in words],
    )
