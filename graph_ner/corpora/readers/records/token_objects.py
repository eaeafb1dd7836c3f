"""Tokens that are listed as objects beside a text, as by Prodigy and spaCy's `Doc.to_json`."""

from bisect import bisect_right
from itertools import groupby

from graph_ner.corpora.offsets import is_blank, trim_span
from graph_ner.corpora.readers.records.annotation_schema import Record, parse_integer
from graph_ner.corpora.readers.records.labels import NON_ENTITY_KEY, PREFIXED_TAG
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag, tags_to_spans
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence, find_token_offsets
from graph_ner.text.characters import Offsets


def has_token_objects(record: Record) -> bool:
    """Return whether "tokens" in `record` is a non-empty list of objects."""
    tokens = record.get("tokens")
    return (
        isinstance(tokens, list) and bool(tokens) and all(type(token) is dict for token in tokens)
    )


def extract_token_tags(record: Record) -> Record:
    """Return `record` with the entity tags in its token objects as character spans.

    The tags under a token's key `KEY` become the spans under `spans.KEY`.

    Raises:
        GraphNerError: The tokens have tags, but no offsets into "text".
    """
    if not has_token_objects(record) or not isinstance(record.get("text"), str):
        return record
    tokens = record["tokens"]
    for key in dict.fromkeys(key for token in tokens for key in token):
        if key in ("text", "word", "form") or NON_ENTITY_KEY.search(key):
            continue
        tags = [str(token.get(key) or OUTSIDE) for token in tokens]
        if not any(map(PREFIXED_TAG.match, tags)) or not all(map(parse_tag, tags)):
            continue
        offsets = _locate_tokens(record["text"], tokens)
        if offsets is None:
            raise GraphNerError(f'the tokens have tags under "{key}", but no offsets into "text"')
        spans = [
            [offsets[start][0], offsets[end - 1][1], label]
            for start, end, label in tags_to_spans(tags)
        ]
        record = {**record, f"spans.{key}": spans}
    return record


def split_at_token_objects(record: Record, starts: list[int]) -> list[tuple[int, Sentence]] | None:
    """Split a record's text into sentences of the tokens that the record lists.

    Args:
        record: Has a "text", and passes `has_token_objects`.
        starts: The offsets at which sentences start, used if the record has no "sents".

    Returns:
        Each sentence with its character offset, or None if the tokens do not cover the text.
    """
    text = record["text"]
    offsets = _get_token_offsets(text, record["tokens"])
    if offsets is None:
        return None
    match record.get("sents"):
        case [_, *_] as sents if all(
            isinstance(sent, dict) and type(sent.get("start")) is int for sent in sents
        ):
            starts = sorted(sent["start"] for sent in sents)
    sentences = []
    for _, group in groupby(offsets, key=lambda offset: bisect_right(starts, offset[0])):
        sentence_offsets = list(group)
        left, right = sentence_offsets[0][0], sentence_offsets[-1][1]
        tokens = tuple(text[start:end] for start, end in sentence_offsets)
        sentences.append((left, Sentence(tokens, text=text[left:right])))
    return sentences


def _locate_tokens(text: str, tokens: list[Record]) -> Offsets | None:
    """Return the offsets that `tokens` give, else those of their texts in `text`, else None."""
    parsed = [
        (parse_integer(token.get("start")), parse_integer(token.get("end"))) for token in tokens
    ]
    valid = [(start, end) for start, end in parsed if start is not None and end is not None]
    if len(valid) == len(tokens):
        return valid
    if all(isinstance(token.get("text"), str) for token in tokens):
        return find_token_offsets(text, [token["text"] for token in tokens])
    return None


def _get_token_offsets(text: str, tokens: list[Record]) -> Offsets | None:
    """Return the offsets of the non-blank tokens, or None unless they cover `text` in order."""
    offsets = _locate_tokens(text, tokens)
    if offsets is None:
        return None
    previous_end = 0
    for token, (start, end) in zip(tokens, offsets, strict=True):
        if not previous_end <= start <= end <= len(text) or not is_blank(text[previous_end:start]):
            return None
        if token.get("text") not in (None, text[start:end]):
            return None
        previous_end = end
    if not is_blank(text[previous_end:]):
        return None
    trimmed = (trim_span(text, start, end) for start, end in offsets)
    return [(start, end) for start, end in trimmed if start < end]
