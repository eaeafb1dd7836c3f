"""Multiword tokens: a row with an index range such as `3-4`, followed by a row for each word."""

import re
from collections.abc import Iterable

from graph_ner.corpora.readers.tags import OUTSIDE, expand_tag, parse_tag
from graph_ner.corpora.source import Source

INDEX_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
EMPTY_NODE_INDEX = re.compile(r"[0-9]+\.[0-9]+")


def apply_multiword_tags(
    tags: list[str], multiword_tags: Iterable[tuple[int, int, int, str]], source: Source
) -> None:
    """Copy the tag of each multiword token to its words, unless they have entity tags.

    Args:
        tags: One tag per word; modified in place.
        multiword_tags: The half-open word range, line number and tag of each multiword token.
        source: The file, for errors.

    Raises:
        GraphNerError: A token has an entity type that its tagged words do not have.
    """
    for start, end, line, tag in multiword_tags:
        role, label = parse_tag(tag) or (None, tag)
        if role == OUTSIDE:
            continue
        if not start < end <= len(tags):
            raise source.create_error(
                line, f"the index range {start + 1}-{end} is not in the sentence"
            )
        labels = {(parse_tag(word_tag) or ("", ""))[1] for word_tag in tags[start:end]} - {""}
        if not labels:
            tags[start:end] = expand_tag(tag, end - start)
        elif label not in labels:
            cause = f"the multiword token has tag {tag!r}, but its words have {tags[start:end]}"
            raise source.create_error(line, f"{cause}. Remove one of the annotations")
