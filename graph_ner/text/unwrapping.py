"""Removes the line ends that wrap a script without spaces, where they may fall inside a word."""

import re
from dataclasses import dataclass

from graph_ner.sentence import Sentence
from graph_ner.text.characters import UNSPACED_FOR_LAYOUT, Offsets

_LINE_END = r"[^\S\n]*+\n[^\S\n]*+"
_UNSPACED_WRAP = re.compile(
    rf"(?<=[{UNSPACED_FOR_LAYOUT}]){_LINE_END}|(?<=\S){_LINE_END}(?=[{UNSPACED_FOR_LAYOUT}])"
    rf"|(?<=\d){_LINE_END}(?=\d++[{UNSPACED_FOR_LAYOUT}])"
)


@dataclass(frozen=True, slots=True)
class WrappedSentence(Sentence):
    """A sentence whose tokens cannot be searched in `text`, because a line end may split one."""

    offsets: tuple[tuple[int, int], ...] = ()
    """The `(start, end)` of each token in `text`."""

    def get_text_offsets(self) -> tuple[str, Offsets]:
        """Return `text` and `offsets`."""
        assert self.text is not None
        return self.text, list(self.offsets)


def find_unwrapped_indices(text: str) -> list[int] | None:
    """Return the indices of `text` without the line ends that are next to an unspaced script.

    Returns None if there is no such line end. All line ends inside `text` must be soft.
    """
    if "\n" not in text:
        return None
    removed = {index for match in _UNSPACED_WRAP.finditer(text) for index in range(*match.span())}
    return [index for index in range(len(text)) if index not in removed] if removed else None


def restore_line_ends(
    text: str, indices: list[int], start: int, sentence: Sentence
) -> tuple[int, Sentence]:
    """Map a sentence of the unwrapped text to `text`.

    Args:
        text: The text with its line ends.
        indices: The result of `find_unwrapped_indices`.
        start: The offset of `sentence` in the unwrapped text.
        sentence: A sentence whose `text` starts and ends with a token.

    Returns:
        The offset in `text`, and the sentence with its line ends.
    """
    first = indices[start]
    offsets = tuple(
        (indices[start + left] - first, indices[start + right - 1] + 1 - first)
        for left, right in sentence.get_text_offsets()[1]
    )
    wrapped_text = text[first : first + offsets[-1][1]]
    return first, WrappedSentence(sentence.tokens, text=wrapped_text, offsets=offsets)
