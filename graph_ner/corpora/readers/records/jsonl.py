"""The project's JSON Lines format: one tokenised sentence per line."""

import json
import reprlib
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from sys import intern
from typing import NamedTuple

from graph_ner.corpora.offsets import align_character_spans
from graph_ner.corpora.readers.annotated import AnnotatedText, RawSpan, resolve_character_spans
from graph_ner.corpora.readers.records.annotation_schema import Record, parse_raw_spans
from graph_ner.corpora.readers.treebank import check_leaf_count
from graph_ner.corpora.source import Diagnostics, format_excerpt, unescape_tokens
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence, find_token_offsets
from graph_ner.spans import Span
from graph_ner.trees.brackets import TRACE, read_tree, write_tree
from graph_ner.utils.files import write_atomically

DOCUMENT_KEYS = ("document", "document_id", "doc_id", "doc")


class RecordEntities(NamedTuple):
    """The annotations of a tokenised record, from all its keys.

    Attributes:
        raw_spans: Each span, and whether its offsets count characters instead of tokens.
        tag_keys: The keys that hold one tag per token.
        tag_spans: The token spans that the tags under `tag_keys` encode.
    """

    raw_spans: Sequence[tuple[RawSpan, bool]] = ()
    tag_keys: Sequence[str] = ()
    tag_spans: Sequence[Span] = ()


def is_tokenized(record: Record) -> bool:
    """Return whether `record` is one sentence with a list of token strings or a tree.

    False for Prodigy's and spaCy's token objects, since their spans index the text.
    """
    match record:
        case {"text": str(), "tokens": None | int() | [] | [dict(), *_]}:
            return False
    return "tokens" in record or bool(record.get("tree"))


def get_document_id(record: Record) -> str | None:
    """Return the first non-empty value of `record` under `DOCUMENT_KEYS`, or None."""
    values = (record[key] for key in DOCUMENT_KEYS if record.get(key) not in (None, ""))
    return next((intern(str(value)) for value in values), None)


def parse_sentence_record(
    record: Record, annotations: RecordEntities | None, location: str, diagnostics: Diagnostics
) -> Sentence:
    """Build the sentence of a tokenised record.

    Args:
        record: A record that passes `is_tokenized`.
        annotations: Its parsed entities, or None for unannotated input.
        location: Its location, which becomes the sentence's `origin`.
        diagnostics: Receives the non-fatal problems in the record.

    Raises:
        GraphNerError: The tokens, tree, tags or spans are malformed or inconsistent.
    """
    brackets = record.get("tree") or ""
    if not isinstance(brackets, str):
        raise GraphNerError(f'"tree" must be a string of brackets, not {reprlib.repr(brackets)}')
    leaves, tree = read_tree(brackets) if brackets.strip() else ((), None)
    words = record.get("tokens", leaves)
    if not (isinstance(words, list | tuple) and set(map(type, words)) <= {str}):
        raise GraphNerError(f'"tokens" must be a list of strings, not {reprlib.repr(words)}')
    check_sentence_length(len(words), location)
    entities, character_spans = _collect_entities(
        record, annotations or RecordEntities(), words, location, diagnostics
    )
    if tree and len(leaves) < len(words) and TRACE in brackets:
        words, entities = _remove_traces(brackets, words, entities)
    if tree:
        check_leaf_count(leaves, words)
    tokens, text = _resolve_tokens_and_text(words, record.get("text"), location, diagnostics)
    sentence = Sentence(
        tokens,
        diagnostics.deduplicate(entities, location),
        tree,
        get_document_id(record),
        text=text,
        origin=location,
    )
    if not character_spans:
        return sentence
    if text is None:
        raise GraphNerError('spans of characters need a "text" that holds the tokens in order')
    spans = resolve_character_spans(AnnotatedText(text, character_spans, "", location))
    return align_character_spans(sentence, spans, diagnostics)


def _collect_entities(
    record: Record,
    annotations: RecordEntities,
    words: Sequence[str],
    location: str,
    diagnostics: Diagnostics,
) -> tuple[list[Span], list[RawSpan]]:
    """Return the entities with token offsets, and those with character offsets."""
    entities, character_spans = [], []
    for key in annotations.tag_keys:
        if len(record[key]) != len(words):
            raise GraphNerError(f'"{key}" must list one tag for each of the {len(words)} tokens')
    for raw_span, counts_characters in annotations.raw_spans:
        if counts_characters:
            character_spans.append(raw_span)
        elif raw_span.end <= len(words) and (
            raw_span.quote is None
            or raw_span.matches_quote("".join(words[raw_span.start : raw_span.end]))
        ):
            entities.append(Span(raw_span.start, raw_span.end, raw_span.label))
        else:
            cause = "runs past" if raw_span.end > len(words) else f"is not {raw_span.quote!r} in"
            raise GraphNerError(
                f"the span {raw_span.start}–{raw_span.end} {cause} the {len(words)} tokens of "
                f'{format_excerpt(words)}. Beside "tokens", "start" and "end" count tokens from 0, '
                'and the end is one past the last; "start_char" and "end_char" count characters'
            )
    if annotations.tag_spans:
        seen = set(entities)
        entities += [span for span in annotations.tag_spans if span not in seen]
    if record.get("unaligned"):
        character_spans += [
            raw_span
            for raw_span, _ in parse_raw_spans(
                record["unaligned"], "unaligned", location, diagnostics
            )
        ]
    return entities, character_spans


def _remove_traces(
    brackets: str, words: Sequence[str], entities: list[Span]
) -> tuple[Sequence[str], list[Span]]:
    """Remove the traces from tokens copied from a treebank's leaves, and shift the entities."""
    word_mask = [tag != "TRACE" for tag in read_tree(brackets.replace(TRACE, "TRACE"))[1].tags]
    if len(word_mask) != len(words):
        return words, entities
    new_indices = [0, *accumulate(word_mask)]
    shifted = [Span(new_indices[start], new_indices[end], label) for start, end, label in entities]
    if any(span.start == span.end for span in shifted):
        raise GraphNerError("an entity contains only a trace")
    return [word for word, is_word in zip(words, word_mask, strict=True) if is_word], shifted


def _resolve_tokens_and_text(
    words: Sequence[str], text: object, location: str, diagnostics: Diagnostics
) -> tuple[tuple[str, ...], str | None]:
    """Return the tokens, unescaped unless `text` has the escapes too, and `text` if it matches."""
    if isinstance(text, str):
        if find_token_offsets(text, words) is not None:
            return tuple(map(intern, words)), text
        if find_token_offsets(text, tokens := unescape_tokens(words)) is not None:
            return tokens, text
        diagnostics.add(
            'records whose "text" does not hold their tokens; the tokens were read', location
        )
    return unescape_tokens(words), None


def to_record(sentence: Sentence) -> Record:
    """Convert `sentence` to a JSON record, omitting the keys whose value is None."""
    record = {
        "document": sentence.document,
        "text": sentence.text,
        "tokens": list(sentence.tokens),
        "tree": sentence.tree and write_tree(sentence.tokens, sentence.tree),
        "entities": [entity._asdict() for entity in sentence.entities],
    }
    if sentence.unaligned:
        record["unaligned"] = [
            {"start_char": start, "end_char": end, "label": label}
            for start, end, label in sentence.unaligned
        ]
    return {key: value for key, value in record.items() if value is not None}


def write_jsonl(path: Path, sentences: Iterable[Sentence]) -> None:
    """Write `sentences` to `path` atomically, as UTF-8 JSON Lines."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as stream,
    ):
        for sentence in sentences:
            stream.write(json.dumps(to_record(sentence), ensure_ascii=False) + "\n")
