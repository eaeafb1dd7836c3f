"""Recognition of tag columns, and conversion of their notations to prefixed tags."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from graph_ner.corpora.readers.tag_names import read_tag_names
from graph_ner.corpora.readers.tags import INTEGER_TAG, OUTSIDE, describe_unparsable_tag, parse_tag
from graph_ner.corpora.source import Source

PLACEHOLDERS = frozenset({"", "_", "-", "*"})
CHUNK_TYPES = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
CHUNK_TYPES |= {"NC", "VC", "PC"}  # in the German CoNLL-2003

_PREFIXED_TAG = re.compile(r"[BIESLUM][-_]\S.*|[bi][-_]\S.*")
_SUFFIXED_TAG = re.compile(r"(\w.*)[-_]([BIESLU])")
# Other separators, or none. `BRAND` and `ITEM` match too, so without a separator a
# type must occur with two roles.
_IRREGULAR_TAGS = (
    re.compile(r"(?P<role>[BIESLUM])[:./ ]?(?P<label>\w.+)"),
    re.compile(r"(?P<label>\w.+)[:./ ](?P<role>[BIESLUM])"),
)
_UNPREFIXED_TAG = re.compile(r"[^\W\d][^,|]+")


def has_entity_tags(counts: Counter[str]) -> bool:
    """Return whether the values of a column or MISC key are entity tags, in any text notation.

    Args:
        counts: The number of occurrences of each value.
    """
    value_counts = {value: count for value, count in counts.items() if value not in PLACEHOLDERS}
    typed_count = sum(
        count
        for value, count in value_counts.items()
        if (_PREFIXED_TAG.fullmatch(value) and value[0].isupper()) or _SUFFIXED_TAG.fullmatch(value)
    )
    if typed_count and 2 * (typed_count + counts[OUTSIDE]) > sum(value_counts.values()):
        return True
    return len(value_counts) > 1 and 3 * counts[OUTSIDE] > counts.total()


def get_entity_types(values: Collection[str]) -> set[str]:
    """Return the types in `values`. A value without a prefix is itself a type."""
    return {(parse_tag(value) or ("", value))[1] for value in values} - PLACEHOLDERS


def build_tag_map(values: Collection[str], source: Source) -> Mapping[str, str]:
    """Convert the distinct values of one tag column to tags such as `B-PER`.

    The notation is decided for the whole column, so a single invalid value stays invalid.

    Args:
        values: The distinct values.
        source: The file, for `tag_names` and diagnostics.

    Returns:
        The tag of each value. A value that cannot be converted maps to itself.
    """
    integer_matches = {value: INTEGER_TAG.fullmatch(value) for value in values}
    integers = {value for value in values if integer_matches[value]}
    is_zero_outside = integers == {"0"} and len(values) > 1 and not source.options.tag_names
    if integers and not is_zero_outside and not any(map(parse_tag, values)):
        names = read_tag_names(source.options) or []
        tags = _convert_notation(set(names), source)
        indices = {value: int(match[1]) for value, match in integer_matches.items() if match}
        named_tags = {
            value: tags[names[index]] for value, index in indices.items() if index < len(names)
        }
        return {value: named_tags.get(value, value) for value in values}
    return _convert_notation(set(values), source)


def describe_invalid_tag(tag: str, source: Source) -> str:
    """Return the error message for a `tag` in `source` that `build_tag_map` did not convert."""
    if not tag:
        return "the tag is missing"
    if INTEGER_TAG.fullmatch(tag) and (names := read_tag_names(source.options)):
        return f"tag {tag!r} has no name: --tag-names has {len(names)} names, indexed from 0"
    return describe_unparsable_tag(tag)


def _convert_notation(values: set[str], source: Source) -> dict[str, str]:
    outside_values = {OUTSIDE} if OUTSIDE in values else values & {*PLACEHOLDERS, "0", "o"}
    types = values - outside_values
    if not types:  # a column of placeholders is unannotated, which differs from all O
        return {value: value for value in values}
    tags = dict.fromkeys(outside_values, OUTSIDE)
    if all(map(parse_tag, types)):
        return tags | {value: value for value in types}
    if irregular_tags := _convert_irregular_tags(types):
        return tags | irregular_tags
    suffix_matches = {value: match for value in types if (match := _SUFFIXED_TAG.fullmatch(value))}
    if any(match[2] in "BI" for match in suffix_matches.values()) or len(suffix_matches) == len(
        types
    ):
        if not any(map(_PREFIXED_TAG.fullmatch, types - suffix_matches.keys())):
            tags |= {value: f"{match[2]}-{match[1]}" for value, match in suffix_matches.items()}
    elif outside_values - PLACEHOLDERS and not any(map(_PREFIXED_TAG.fullmatch, types)):
        tags |= {value: f"I-{value}" for value in types if _is_type_name(value)}
        note = "files whose tags have no B- or I-, so adjacent tokens of one type are one entity"
        source.diagnostics.add(note, str(source.path))
    return {value: tags.get(value, value) for value in values}


def _convert_irregular_tags(values: set[str]) -> dict[str, str]:
    """Convert `values` such as `B:PER`, `BPER` or `PER.B`. Return {} unless all have one form."""
    for pattern in _IRREGULAR_TAGS:
        matches = {value: match for value in values if (match := pattern.fullmatch(value))}
        labels = {match["label"] for match in matches.values()}
        has_separators = all(len(value) > len(matches[value]["label"]) + 1 for value in matches)
        if len(matches) == len(values) and (len(labels) < len(values) or has_separators):
            return {value: f"{match['role']}-{match['label']}" for value, match in matches.items()}
    return {}


def _is_type_name(value: str) -> bool:
    return bool(_UNPREFIXED_TAG.fullmatch(value)) and OUTSIDE not in value.split()
