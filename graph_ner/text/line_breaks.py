"""Classifies line ends as soft (they only wrap a sentence) or hard (they end one).

A line end is soft on two kinds of evidence: its line is full, so that the next word would have
exceeded the width of the surrounding lines, or the words on both sides continue one sentence.
Neither is reliable alone, so the evidence is summed over a window of neighbouring lines.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from graph_ner.text.line_features import (
    INITIAL_WORDS,
    LINKING_WORDS,
    NON_FINAL_WORDS,
    PERSONAL_TITLES,
    PREPOSITIONS,
    LineFeatures,
    parse_line,
)

WINDOW_LINES = 12
# A result depends on the window of each line in its own window, and on no line further away.
CONTEXT_LINES = 2 * WINDOW_LINES + 2
MIN_WIDTH, MAX_WIDTH = 18, 135
# Widths that editors and mail programs use. Within them, less evidence is needed.
COMMON_WIDTHS = range(30, 101)
# The evidence of a line that ends in a word that cannot end a sentence.
NON_FINAL_EVIDENCE = 3
# Sums of `_LineBreak.evidence` over the full lines of a window.
MIN_WRAPPING_EVIDENCE, STRONG_WRAPPING_EVIDENCE = 3, 6
# Fraction of the line ends in a window that must continue a sentence, for lines of uneven length.
MIN_CONTINUATION_RATE = 0.3
MIN_BREAKS_FOR_RATE = 4

_LINE_END = re.compile(r"\r\n|[\n\r\x85\u2028\u2029]")
_SPLIT_PARENTHESIS = re.compile(r"\(\w[^()\n]*+\n[^()]*+(?<=\w)\)")


class WrappedText(str):
    """Joined lines whose line ends are all soft.

    `find_soft_breaks` has classified them with more context than the text holds, so `Splitter` does
    not classify them again.
    """

    __slots__ = ()


class _LineBreak(NamedTuple):
    """The line end between two lines of one block.

    Attributes:
        is_full: Whether the next word would have exceeded the width of the window.
        evidence: Positive if the words continue a sentence, negative if they start a new one.
        width: The length of the longest line in the window.
        sentence: Indices of the line ends inside its sentence; empty without final punctuation.
    """

    is_full: bool
    evidence: int
    width: int
    sentence: range = range(0)


def find_hard_breaks(text: str) -> list[int]:
    """Return the character offset after each line end of `text` that ends a sentence."""
    if text.isprintable():
        return []
    line_ends = list(_LINE_END.finditer(text))
    soft_breaks = find_soft_breaks(_LINE_END.split(text))
    return [
        line_end.end()
        for line_end, is_soft in zip(line_ends, soft_breaks, strict=False)
        if not is_soft or line_end[0] == "\u2029"
    ]


def find_soft_breaks(texts: Sequence[str]) -> list[bool]:
    """Classify the end of each line, in time linear in the number of lines.

    Args:
        texts: Consecutive lines, blank ones included, with or without their line ends.

    Returns:
        For each line, whether the next line continues it. False for the last line.
    """
    lines = [parse_line(text) for text in texts]
    # A line with a single word, such as a URL, may exceed the width.
    widths = [line.length if len(line.words) > 1 or line.is_unspaced else 0 for line in lines]
    indices = range(len(lines))
    in_block = [_is_same_block(lines, index) for index in indices]
    is_open = [
        is_same_block and line.ending != "terminal"
        for is_same_block, line in zip(in_block, lines, strict=True)
    ]
    # Where sentences start in lower case, a lower-case word does not continue one.
    lower_case_starts = _sum_windows(
        [
            lines[index].first_word.islower() and not is_open[index - 1] and not lines[index].marker
            for index in indices
        ]
    )
    breaks = [
        _compute_break_features(
            lines, widths, is_open, index, is_cased=lower_case_starts[index] < 2
        )
        if in_block[index]
        else None
        for index in indices
    ]
    evidence = _sum_windows(
        [line_break.evidence if line_break and line_break.is_full else 0 for line_break in breaks]
    )
    return [_is_soft(lines, breaks, index, evidence[index]) for index in indices]


def _sum_windows(values: Sequence[int]) -> list[int]:
    """Return the sum of `values` over the window of each index."""
    padding = [0] * WINDOW_LINES
    totals = list(accumulate([0, *padding, *values, *padding]))
    return [end - start for start, end in zip(totals, totals[2 * WINDOW_LINES + 1 :], strict=False)]


def _get_window(index: int) -> slice:
    return slice(max(index - WINDOW_LINES, 0), index + WINDOW_LINES + 1)


def _is_same_block(lines: Sequence[LineFeatures], index: int) -> bool:
    """Return whether lines `index` and `index + 1` exist and belong to one text block."""
    if not 0 <= index < len(lines) - 1:
        return False
    line, next_line = lines[index], lines[index + 1]
    return line.quote_depth == next_line.quote_depth and not (
        line.is_standalone or next_line.is_standalone
    )


def _compute_break_features(
    lines: Sequence[LineFeatures],
    widths: Sequence[int],
    is_open: Sequence[bool],
    index: int,
    *,
    is_cased: bool,
) -> _LineBreak:
    """Compute the features of the line end after `lines[index]`.

    Args:
        lines: All lines.
        widths: The length of each line, or 0 if it may exceed the wrapping width.
        is_open: For each line, whether it lacks final punctuation and its block continues.
        index: The index of a line that is not the last of its block.
        is_cased: Whether sentences in the window start in upper case.
    """
    line, next_line = lines[index], lines[index + 1]
    width = max(widths[_get_window(index)])
    extended_length = line.length + next_line.first_chunk_length
    is_full = MIN_WIDTH <= width <= MAX_WIDTH and extended_length >= width
    if line.ending == "terminal" or next_line.marker:
        return _LineBreak(is_full, -1, width)
    first, last = index, index + 1
    while index - first < WINDOW_LINES and is_open[first - 1] and not lines[first].marker:
        first -= 1
    while last - index < WINDOW_LINES and is_open[last] and not lines[last + 1].marker:
        last += 1
    is_complete = lines[last].ending in ("terminal", "abbreviation") or (
        lines[last].ending in ("colon", "comma") and not _is_same_block(lines, last)
    )
    has_case = is_cased and any(
        previous_line.has_upper_case for previous_line in lines[first : index + 1]
    )
    evidence = _score_continuation(line, next_line, is_complete=is_complete, has_case=has_case)
    return _LineBreak(is_full, evidence, width, range(first, last) if is_complete else range(0))


def _score_continuation(
    line: LineFeatures, next_line: LineFeatures, *, is_complete: bool, has_case: bool
) -> int:
    """Return `_LineBreak.evidence`. The flags describe the sentence that `line` leaves open."""
    word = next_line.first_word
    if line.ending == "non-final":
        return 1 if word in INITIAL_WORDS else NON_FINAL_EVIDENCE
    if word in INITIAL_WORDS:
        return -1
    if is_complete and line.ending == "comma" and _is_inside_parentheses(line, next_line):
        return NON_FINAL_EVIDENCE
    # A lower-case start is not evidence if the whole sentence is in lower case.
    if word.islower() and has_case and (is_complete or word in LINKING_WORDS):
        return 2
    if is_complete and line.words[-1] in LINKING_WORDS:
        return 2
    return int(is_complete and bool(word) and word.lower() == word.upper())  # a caseless script


def _is_soft(
    lines: Sequence[LineFeatures],
    breaks: Sequence[_LineBreak | None],
    index: int,
    wrapping_evidence: int,
) -> bool:
    """Classify `breaks[index]`. `wrapping_evidence` is summed over the full lines of its window."""
    current = breaks[index]
    if current is None or (current.evidence < 0 and not current.is_full):
        return False
    is_wrapped = current.is_full and wrapping_evidence >= STRONG_WRAPPING_EVIDENCE
    if lines[index + 1].marker:
        # A dash, number or colon also starts a line by chance, but items come in groups.
        is_open = lines[index].ending == "non-final" or is_wrapped
        return is_open and not _has_list_item(lines, breaks, index + 1)
    if is_wrapped or current.evidence < 0:
        return is_wrapped
    if current.is_full and wrapping_evidence >= MIN_WRAPPING_EVIDENCE:
        return True
    if _is_hanging_indent(lines, index):
        return True
    if index in current.sentence[:1] and _is_before_subject(lines[index], lines[index + 1]):
        return False
    is_filled = current.is_full and _is_filled_sentence(lines, breaks, current)
    return is_filled or _is_uneven_wrap(lines, breaks, index)


def _is_inside_parentheses(line: LineFeatures, next_line: LineFeatures) -> bool:
    """Return whether `next_line` closes a parenthesis that `line` opens, as in a citation."""
    return bool(_SPLIT_PARENTHESIS.search(f"{' '.join(line.words)}\n{' '.join(next_line.words)}"))


def _is_before_subject(line: LineFeatures, next_line: LineFeatures) -> bool:
    """Return whether `line` ends like `to London`, and `next_line` starts like `Ada Byron left`.

    These are more often two names than one name of three words.
    """
    if line.ending != "word" or len(line.words) < 2 or line.words[-2] not in PREPOSITIONS:
        return False
    name_length = len(list(takewhile(str.istitle, next_line.words)))
    if not (line.words[-1][0].isupper() and 2 <= name_length < len(next_line.words)):
        return False
    verb = next_line.words[name_length]
    return (
        next_line.words[name_length - 1].isalpha()
        and verb.islower()
        and verb not in PREPOSITIONS
        and verb not in NON_FINAL_WORDS
    )


def _is_hanging_indent(lines: Sequence[LineFeatures], index: int) -> bool:
    """Return whether the next line is indented under a list item, and this line is running text."""
    indent = lines[index + 1].indent
    if lines[index].ending == "colon" or not any(word.islower() for word in lines[index].words):
        return False
    for line in reversed(lines[max(index - WINDOW_LINES, 0) : index + 1]):
        if line.indent != indent or line.is_standalone:
            return line.indent < indent and line.marker in ("bullet", "number")
    return False


def _has_list_item(
    lines: Sequence[LineFeatures], breaks: Sequence[_LineBreak | None], index: int
) -> bool:
    """Return whether a line near `index` has the same marker, and not as a result of wrapping."""
    for line_index in range(len(lines))[_get_window(index)]:
        if lines[line_index].marker == lines[index].marker:
            previous_break = breaks[line_index - 1]  # None at index 0, as for any last line
            if (
                previous_break is None
                or not previous_break.is_full
                or lines[line_index - 1].ending == "colon"
            ):
                return True
    return False


def _is_filled_sentence(
    lines: Sequence[LineFeatures], breaks: Sequence[_LineBreak | None], current: _LineBreak
) -> bool:
    """Return whether all lines but the last of the sentence around `current` are full.

    This detects wrapping where the window has too few other lines to provide evidence.
    """
    sentence_breaks = [line_break for index in current.sentence if (line_break := breaks[index])]
    if (
        current.width not in COMMON_WIDTHS
        or not sentence_breaks
        or not all(line_break.is_full for line_break in sentence_breaks)
    ):
        return False
    first, last = current.sentence.start, current.sentence.stop
    is_whole_block = not (_is_same_block(lines, first - 1) or _is_same_block(lines, last))
    return is_whole_block or any(line_break.evidence > 1 for line_break in sentence_breaks)


def _is_uneven_wrap(
    lines: Sequence[LineFeatures], breaks: Sequence[_LineBreak | None], index: int
) -> bool:
    """Return whether a line wraps a sentence although the lines have no common width."""
    line, next_line, current = lines[index], lines[index + 1], breaks[index]
    assert current is not None
    window_breaks = [
        line_break
        for break_index in range(len(lines))[_get_window(index)]
        if (line_break := breaks[break_index]) and not lines[break_index + 1].marker
    ]
    continuations = [line_break for line_break in window_breaks if line_break.evidence > 1]
    # Lower-case starts alone are insufficient: informal texts also start in lower case.
    is_frequent = len(continuations) >= MIN_CONTINUATION_RATE * len(window_breaks) and any(
        line_break.evidence == NON_FINAL_EVIDENCE for line_break in window_breaks
    )
    sentence_evidence = [
        line_break.evidence
        for break_index in current.sentence
        if (line_break := breaks[break_index])
    ]
    total_evidence = sum(sentence_evidence)
    is_continuous = (
        total_evidence > 2 * len(sentence_evidence) - 2 and NON_FINAL_EVIDENCE in sentence_evidence
    )
    if line.ending == "colon" or not (
        len(window_breaks) < MIN_BREAKS_FOR_RATE
        or is_frequent
        or (is_continuous and line.length <= COMMON_WIDTHS[-1])
    ):
        return False
    if current.evidence > 1:  # but a short line with a comma is a salutation
        return line.ending != "comma" or len(line.words) > 3 or len(current.sentence) > 1
    if not current.sentence or line.length < 0.6 * next_line.length:  # a heading is shorter
        return False
    if len(continuations) > 2 and all(line_break.is_full for line_break in continuations):
        return False  # there is a common width, and this line does not reach it
    if line.is_unspaced:
        return line.length >= MIN_WIDTH / 2
    if current.evidence == 1:
        return len(line.words) > 3
    if total_evidence > 1:
        return len(line.words) > 2 or breaks[index - 1] is not None
    if len(sentence_evidence) > 2:  # several lines without evidence are separate texts
        return False
    if len(sentence_evidence) > 1 and line.length + next_line.first_chunk_length < next_line.length:
        return False
    return line.length <= COMMON_WIDTHS[-1] and _is_inside_name(line, next_line)


def _is_inside_name(line: LineFeatures, next_line: LineFeatures) -> bool:
    """Return whether the line end is between two capitalised words of a lower-case sentence.

    A personal title before the last word of `line` also shows that `line` is running text.
    """
    has_title = (
        len(line.words) > 1
        and line.words[-2].removesuffix(".") in PERSONAL_TITLES
        and next_line.first_word != line.words[-1]
        and "".join(next_line.words[1:2]).islower()
    )
    last_word = line.words[-1].lstrip('([*_"“')
    return (
        last_word.istitle()
        and (last_word.isalpha() or (line.ending == "abbreviation" and len(last_word) == 2))
        and next_line.first_word.istitle()
        and (has_title or any(word.islower() for word in line.words))
        and any(
            word.islower() and word not in LINKING_WORDS for word in line.words + next_line.words
        )
    )
