"""Entity tags, one per token: BIO, IOB1, IO, BIOES, BILOU and BMES."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from sys import intern

from graph_ner.corpora.readers.tag_names import TAG_NAMES_ADVICE
from graph_ner.errors import GraphNerError
from graph_ner.spans import Span, select_flat_spans

OUTSIDE = "O"
UNTYPED = "ENTITY"
INTEGER_TAG = re.compile(r"([0-9]{1,9})(\.0)?")

# Several tags in one cell, as in `B-PER,B-ORG`, must not parse as the type `PER,B-ORG`.
_TAG = re.compile(r"([BIESLUM])(?:[-_](?!.*[,|+][BI]-)(\S.*))?", re.IGNORECASE)
_TAG_SEQUENCE = re.compile(r"\S++( ++(O|[BIESLUM][-_]\S++))++")
_ROLE_SYNONYMS = {"L": "E", "U": "S", "M": "I"}


@lru_cache(maxsize=4096)
def parse_tag(tag: str) -> tuple[str, str] | None:
    """Return the role (B, I, E, S or O) and the entity type of `tag`, or None if it is invalid."""
    if tag in (OUTSIDE, "o"):
        return OUTSIDE, ""
    match = _TAG.fullmatch(tag)
    if not match or _TAG_SEQUENCE.fullmatch(tag):
        return None
    role = match[1].upper()
    return _ROLE_SYNONYMS.get(role, role), intern(match[2] or UNTYPED)


def describe_unparsable_tag(tag: str) -> str:
    """Return the error message for a `tag` that `parse_tag` rejects."""
    hint = f". {TAG_NAMES_ADVICE}, if all tags are integers" if INTEGER_TAG.fullmatch(tag) else ""
    return f"{tag[:40]!r} is not an entity tag. Expected the letter O, or a tag like B-PER{hint}"


def tags_to_spans(tags: Iterable[str]) -> list[Span]:
    """Convert `tags`, one per token, to half-open token spans.

    An I or E tag that continues no entity starts one, as in IOB1 and in `conlleval`.

    Raises:
        GraphNerError: A tag is invalid.
    """
    spans: list[Span] = []
    open_label = None
    for index, tag in enumerate(tags):
        parsed = parse_tag(tag)
        if parsed is None:
            raise GraphNerError(describe_unparsable_tag(tag))
        role, label = parsed
        if role in "IE" and label == open_label:
            spans[-1] = Span(spans[-1].start, index + 1, label)
        elif role != OUTSIDE:
            spans.append(Span(index, index + 1, label))
        open_label = label if role in "BI" else None
    return spans


def spans_to_tags(token_count: int, spans: Sequence[Span]) -> list[str]:
    """Return `token_count` BIO2 tags that encode the outermost of `spans`."""
    tags = [OUTSIDE] * token_count
    for start, end, label in select_flat_spans(spans):
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags


def expand_tag(tag: str, word_count: int) -> list[str]:
    """Distribute the tag of a multiword token over its words.

    Args:
        tag: The tag of the multiword token.
        word_count: The number of words in the token, at least 1.

    Returns:
        One tag per word, with the same entity boundaries. An invalid `tag` is repeated.
    """
    role, label = parse_tag(tag) or (OUTSIDE, "")
    if role == OUTSIDE or word_count == 1:
        return [tag] * word_count
    first_role, last_role = "B" if role in "BS" else "I", "E" if role in "ES" else "I"
    return [f"{name}-{label}" for name in first_role + "I" * (word_count - 2) + last_role]
