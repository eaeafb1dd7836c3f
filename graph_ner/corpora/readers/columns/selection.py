"""Selection of the token column and the tag column. An option overrides every heuristic."""

from collections.abc import Sequence

from graph_ner.corpora.readers.columns.contents import (
    MIN_ID_ROWS,
    Column,
    has_repeats,
    is_flag_column,
    is_id_column,
    is_index_column,
    is_pos_column,
    is_tag_column,
    is_text_column,
)
from graph_ner.corpora.readers.columns.names import (
    ANNOTATION_NAME,
    ENTITY_NAME,
    TAG_NAME,
    TEXT_NAME,
    TOKEN_NAME,
    find_columns,
)
from graph_ner.corpora.readers.columns.sentence_rows import is_tag_sequence_column, split_tags
from graph_ner.corpora.readers.tag_notations import (
    CHUNK_TYPES,
    PLACEHOLDERS,
    get_entity_types,
)
from graph_ner.corpora.readers.tags import INTEGER_TAG, parse_tag
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError

MAX_DISTINCT_PREFIX = 200
"""Running text repeats a token within this many rows; a column that does not may hold ids."""


def select_columns(
    columns: Sequence[Column], names: Sequence[str], source: Source, line: int
) -> tuple[int, int]:
    """Select the token column and the tag column.

    Args:
        columns: The values of each column, without the header.
        names: The name of each column, or empty.
        source: The file and its options.
        line: The line number of the first data row, for errors.

    Returns:
        The indices of the token column and the tag column, from 0.

    Raises:
        GraphNerError: An option is out of range, or a column is missing or ambiguous.
    """
    token_column = get_column_option(source, "token", len(columns))
    tag_column = get_column_option(source, "tag", len(columns))
    if tag_column is None and (key := source.options.entity_key) and names:
        if key.casefold() not in (folded_names := [name.casefold() for name in names]):
            cause = f"--entity-key {key}: no such column. The columns are {', '.join(names)}"
            raise source.create_error(line, cause)
        tag_column = folded_names.index(key.casefold())
    if token_column is None:
        token_column = _select_token_column(columns, names, tag_column, source, line)
    if not any(columns[token_column]):
        raise source.create_error(line, f"column {token_column + 1}, the token column, is empty")
    if token_column == tag_column:
        raise GraphNerError(
            f"--tag-column {token_column + 1}: {source.path} has {len(columns)} columns, and "
            f"its tokens are in column {token_column + 1}. If they are not, give --token-column"
        )
    if tag_column is None:
        tag_column = _select_tag_column(columns, names, token_column, source, line)
    return token_column, tag_column


def get_column_option(source: Source, role: str, column_count: int) -> int | None:
    """Return `--token-column` or `--tag-column` as an index from 0, or None if it is not set.

    Args:
        source: The file and its options.
        role: `"token"` or `"tag"`.
        column_count: The number of columns in the file.

    Raises:
        GraphNerError: The option exceeds `column_count`.
    """
    number: int | None = getattr(source.options, f"{role}_column")
    if number is not None and number > column_count:
        raise GraphNerError(f"--{role}-column {number}: {source.path} has {column_count} columns")
    return None if number is None else number - 1


def _select_token_column(
    columns: Sequence[Column],
    names: Sequence[str],
    tag_column: int | None,
    source: Source,
    line: int,
) -> int:
    has_sentence_rows = any(map(is_tag_sequence_column, columns))
    named_columns = find_columns(TOKEN_NAME, names) or [
        index
        for index in find_columns(TEXT_NAME, names)
        if has_sentence_rows or (names[index][0] in "tT" and not is_text_column(columns[index]))
    ]
    # A column named `token` may hold token indices, beside the words in `text` or `word`.
    if matches := [index for index in named_columns if not is_id_column(columns[index])]:
        return matches[0]
    if named_columns and (len(columns) == 2 or not is_index_column(columns[named_columns[0]])):
        return named_columns[0]
    excluded_columns = {
        *find_columns(ANNOTATION_NAME, names),
        *(index for index, column in enumerate(columns) if is_flag_column(column)),
    }
    if len(columns) == 2 and not has_sentence_rows:
        index = int(_is_tag_first(columns) if tag_column is None else tag_column == 0)
        column = columns[index]
        is_long = len(column) >= MIN_ID_ROWS
        is_id = is_long and is_id_column(column) and _is_id_sequence(column)
        # A few long names, unlike sentences, have prefixed tags beside them.
        is_text = is_text_column(column) and (
            is_long or not all(map(parse_tag, columns[1 - index]))
        )
        candidates = [] if is_id or is_text or index in excluded_columns else [index]
    else:
        candidates = _find_token_candidates(
            columns, tag_column, excluded_columns, has_sentence_rows
        )
    if len(candidates) == 1:
        return candidates[0]
    cause = "several columns may hold the tokens" if candidates else "no column looks like tokens"
    samples = "; ".join(
        f"{index + 1} starts with {' '.join(columns[index][:3])[:30]!r}"
        for index in candidates or range(min(len(columns), 6))
    )
    raise source.create_error(line, f"{cause}: {samples}. Choose one with --token-column N")


def _is_id_sequence(column: Column) -> bool:
    """Return whether values with digits repeat or count up, unlike tokens such as postal codes."""
    return has_repeats(column) or (not column[0][:1].isalpha() and is_index_column(column))


def _is_tag_first(columns: Sequence[Column]) -> bool:
    first, second = columns
    if all(map(parse_tag, second)):
        return False
    is_integer = [all(map(INTEGER_TAG.fullmatch, column)) for column in columns]
    if any(is_integer):
        return is_integer[0] and not is_tag_column(second) and not is_integer[1]
    return is_tag_column(first) and not is_tag_column(second)


def _find_token_candidates(
    columns: Sequence[Column],
    tag_column: int | None,
    excluded_columns: set[int],
    has_sentence_rows: bool,
) -> list[int]:
    """Return the first column of word-like values, and the next too if the first may hold ids."""
    candidates: list[int] = []
    repetitive_columns: list[int] = []
    follows_tags = False
    for index, column in enumerate(columns):
        is_last = index == len(columns) - 1
        if index == tag_column or is_tag_column(column) or is_tag_sequence_column(column):
            follows_tags = True
        elif (
            (is_last and not follows_tags and tag_column is None)
            or index in excluded_columns
            or set(column) <= PLACEHOLDERS
        ):
            continue
        elif has_sentence_rows:
            if any(" " in value or value[:1] == "[" for value in column):
                return [index]
        elif is_id_column(column) or is_pos_column(column) or is_text_column(column):
            continue
        elif index and _are_end_offsets(columns[index - 1], column):
            continue  # end offsets, in too few rows for `is_id_column`
        elif has_repeats(column):
            repetitive_columns.append(index)
        else:
            candidates.append(index)
            if len(candidates) == 2 or len(set(column[:MAX_DISTINCT_PREFIX])) < MAX_DISTINCT_PREFIX:
                break
    if candidates and repetitive_columns and repetitive_columns[0] < candidates[0]:
        # Tokens have more distinct values than a preceding id or a following feature.
        pair = [repetitive_columns[0], candidates[0]]
        if len(set(columns[pair[0]])) >= len(set(columns[pair[1]])):
            return pair
    is_unambiguous = len(repetitive_columns) == 1 or repetitive_columns[:1] == [0]
    return candidates or (repetitive_columns[:1] if is_unambiguous else [])


def _are_end_offsets(starts: Column, ends: Column) -> bool:
    """Return whether each of `ends` is an integer between its start and the next start."""
    if len(ends) < 2 or not all(map(INTEGER_TAG.fullmatch, (*starts, *ends))):
        return False
    offsets = [float(value) for pair in zip(starts, ends, strict=True) for value in pair]
    return offsets == sorted(offsets)


def _select_tag_column(
    columns: Sequence[Column], names: Sequence[str], token_column: int, source: Source, line: int
) -> int:
    other_columns = [index for index in range(len(columns)) if index != token_column]
    if len(other_columns) == 1:
        return other_columns[0]
    types_by_column: dict[int, set[str]] = {}
    for index in other_columns:
        column = columns[index]
        if is_tag_sequence_column(column):
            column = [value for cell in column for value in split_tags(cell)]
        is_named = names and ENTITY_NAME.fullmatch(names[index]) and names[index][-2:] != "id"
        if is_tag_column(column) or (is_named and all(map(INTEGER_TAG.fullmatch, column))):
            types_by_column[index] = get_entity_types(set(column))
    # CoNLL-2003 has chunk tags before its entity tags.
    last_index = max(types_by_column, default=None)
    matches = [
        index
        for index in types_by_column
        if index == last_index or not types_by_column[index] <= CHUNK_TYPES
    ]
    named_columns = [index for index in find_columns(TAG_NAME, names) if index != token_column]
    if (
        len(matches) == 1
        and types_by_column[matches[0]]
        and types_by_column[matches[0]] <= CHUNK_TYPES
    ):
        # The entity tags that follow the chunk tags may be integers or have no prefix.
        matches = [max(matches[0], named_columns[-1] if named_columns else other_columns[-1])]
    if len(matches) > 1:
        samples = "; ".join(
            f"{index + 1} has {', '.join(sorted(types_by_column[index])[:3]) or 'only O'}"
            for index in matches
        )
        raise source.create_error(
            line,
            f"several columns hold entity tags: {samples}. "
            f"Choose one with --tag-column {' or '.join(str(index + 1) for index in matches)}",
        )
    return (matches or named_columns or other_columns)[-1]
