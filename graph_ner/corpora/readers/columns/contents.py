"""Classification of a column by its values: ids, indices, part-of-speech tags or text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from graph_ner.corpora.readers.tag_notations import PLACEHOLDERS, has_entity_tags
from graph_ner.corpora.readers.tags import parse_tag

Column = Sequence[str]

MIN_ID_ROWS = 6
"""In a shorter column, digits alone do not distinguish ids from numeric tokens."""

_DIGITS = re.compile(r"\d+")
_LAST_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,9}$")
_HASH = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){2,}", re.IGNORECASE)  # also a UUID
_FLAG = re.compile(r"NoSpaceAfter|SpaceAfter=|EndOf(Line|Sentence|Paragraph)", re.IGNORECASE)
_POS_TAG = re.compile(
    r"ADJ|AD[PV]|AUX|[CS]CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB"
    r"|C[CD]|DT|IN|JJ[RS]?|MD|NNP?S?|PRP\$?|RB[RS]?|TO|VB[DGNPZ]?|W(DT|P|RB)|-X-"
)


def is_tag_column(column: Column) -> bool:
    """Return whether `column` holds entity or chunk tags, or only `O`."""
    counts = Counter(column)
    tag_count = sum(count for value, count in counts.items() if parse_tag(value))
    return 2 * tag_count > len(column) or has_entity_tags(counts)


def is_id_column(column: Column) -> bool:
    """Return whether `column` holds indices, offsets, or ids such as `1-2` and `s1`."""
    values = [value for value in column if value not in PLACEHOLDERS]
    if not values or 10 * sum(bool(_DIGITS.search(value)) for value in values) < 9 * len(values):
        return False
    if len(column) >= MIN_ID_ROWS or values[0] in ("0", "1", "1-2") or len(values) < len(column):
        return True
    if all(map(_HASH.fullmatch, values)):
        return True
    if all(map(str.isdecimal, values)):
        return is_index_column(column) or has_repeats(column)
    return len({_DIGITS.sub("0", value) for value in values}) == 1 < len(values)


def is_index_column(column: Column) -> bool:
    """Return whether the last number in the values of `column` mostly increases by 1 per row."""
    step_count = 0
    for (prefix, number), next_index in pairwise(map(split_index, column)):
        step_count += number is not None and next_index == (prefix, number + 1)
    return 0 < 2 * step_count >= len(column) - 1


def split_index(value: str) -> tuple[str, int | None]:
    """Split the id `value` into its prefix and final number: `3-12` gives `("3-", 12)`."""
    match = _LAST_NUMBER.search(value)
    return (value[: match.start()], int(match[0])) if match else (value, None)


def has_repeats(column: Column) -> bool:
    """Return whether at least a third of `column` is empty or repeats the previous value."""
    return 3 * sum(value in ("", previous) for previous, value in pairwise(column)) >= len(column)


def is_contiguous(column: Column) -> bool:
    """Return whether all occurrences of each non-empty value in `column` are adjacent."""
    runs = [value for value, _ in groupby(filter(None, column))]
    return len(runs) == len(set(runs))


def is_pos_column(column: Column) -> bool:
    """Return whether `column` mostly holds Penn or Universal Dependencies part-of-speech tags."""
    counts = Counter(column)
    return 2 * sum(counts[value] for value in counts if _POS_TAG.fullmatch(value)) > len(column)


def is_flag_column(column: Column) -> bool:
    """Return whether `column` has flags such as `NoSpaceAfter`, and mostly `_` otherwise."""
    counts = Counter(column)
    flag_count = sum(count for value, count in counts.items() if _FLAG.match(value))
    return flag_count > 0 and 2 * (flag_count + counts["_"]) > len(column)


def is_text_column(column: Column) -> bool:
    """Return whether most non-empty values in `column` are sentences: three words or more."""
    values = list(filter(None, column))
    return 2 * sum(value.count(" ") > 1 for value in values) > len(values)
