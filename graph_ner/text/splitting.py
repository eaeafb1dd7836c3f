"""Splits raw text into sentences and tokens with spaCy's blank pipeline."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence, find_token_offsets
from graph_ner.text.characters import INVISIBLE, Offsets
from graph_ner.text.line_breaks import WrappedText, find_hard_breaks
from graph_ner.text.markup import find_bullets, find_markup, mask_spans
from graph_ner.text.unwrapping import find_unwrapped_indices, restore_line_ends

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

WINDOW_CHARACTERS = 200_000
# spaCy's vocabulary only grows. Rebuilding the pipeline at this size bounds a stream's memory.
MAX_VOCABULARY = 200_000
# spaCy's rules take quadratic time in the length of a run without whitespace.
MAX_RUN_LENGTH = 200
# Above this length, in characters, `Splitter._fill_cache` runs before a text is tokenised.
MAX_SHORT_TEXT_LENGTH = 400

_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN_LENGTH + 1},}}")
_WRAPPED_HYPHEN = re.compile(r"-(?<=[^\W\d_]-)[ \t]*+[\r\n]")
_TABLE_ROW = re.compile(r"^[ \t]*+\|.*", re.MULTILINE)
_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
_INVISIBLE_RUN = re.compile(f"[{INVISIBLE}]+")
_JOINERS = re.compile("[\u00ad\u034f\u180e\u200c\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
SURROGATE = re.compile("[\ud800-\udfff]")

Retokenizer = Callable[[str, Offsets], Offsets]


class MissingSegmenterError(GraphNerError):
    """spaCy supports the language, but its tokeniser needs a package that is not installed."""


class _TextViews(NamedTuple):
    """Three views of one text, all of the same length.

    Attributes:
        text: The source of `Sentence.text` and `Sentence.tokens`.
        visible: The input of the tokeniser, with invisible characters masked.
        prose: `visible` with markup masked.
        forced_boundaries: The sorted character offsets at which a token must end.
        joins_lines: Whether a word of an unspaced script may continue across a line end.
        offset: The offset of the views in the input, for error messages.
    """

    text: str
    visible: str
    prose: str
    forced_boundaries: list[int]
    joins_lines: bool = False
    offset: int = 0


class Splitter:
    """Splits raw text into sentences and tokens.

    Args:
        lang: A spaCy language code.
        retokenize: Called for each sentence with a text and the `(start, end)` character offsets
            of the sentence's tokens in that text. Returns the offsets to use instead, in order.

    Raises:
        MissingSegmenterError: The tokeniser of `lang` needs a package that is not installed.
        GraphNerError: `lang` is not a spaCy language code.
    """

    def __init__(self, lang: str, retokenize: Retokenizer | None = None) -> None:
        self.lang, self.retokenize = lang, retokenize
        self._reset_pipeline()

    def _reset_pipeline(self) -> None:
        from spacy.attrs import IDX, IS_PUNCT, IS_SPACE, LENGTH, ORTH, SENT_START
        from spacy.pipeline import Sentencizer
        from spacy.strings import get_string_id
        from spacy.tokenizer import Tokenizer

        self._nlp = _create_blank_pipeline(self.lang)
        self._terminators = set(Sentencizer.default_punct_chars)
        self._terminator_ids = set(map(get_string_id, self._terminators))
        self._token_attributes = [IDX, LENGTH, IS_SPACE, IS_PUNCT, ORTH, SENT_START]
        self._cached_chunks: set[str] = set()
        self._is_rule_based = isinstance(self._nlp.tokenizer, Tokenizer)
        if isinstance(self._nlp.tokenizer, Tokenizer):
            self._nlp.tokenizer.max_cache_size = MAX_VOCABULARY
            # The other attributes of a new word cost more than tokenising it.
            vocab: Any = self._nlp.vocab
            getters = vocab.lex_attr_getters
            vocab.lex_attr_getters = {key: getters[key] for key in (IS_PUNCT, IS_SPACE)}

    def split(self, text: str, *, keep_markup: bool = False) -> list[tuple[int, Sentence]]:
        """Split `text` at sentence punctuation and at each hard line end.

        Args:
            text: Raw text, which may hold Markdown and footnote marks.
            keep_markup: Whether markup becomes separate tokens, as annotated text needs. By
                default it has no tokens and is spaces in `Sentence.text`, so that searching for
                a token cannot find it inside a URL.

        Returns:
            Each sentence with its character offset in `text`.

        Raises:
            GraphNerError: A sentence has more than `MAX_SENTENCE_TOKENS` tokens.
        """
        visible = _mask_invisible(text)
        paragraph_starts = [0] if isinstance(text, WrappedText) else [0, *find_hard_breaks(visible)]
        markup = find_markup(visible)
        prose = mask_spans(visible, markup) if markup else visible
        if bullets := find_bullets(prose, paragraph_starts):
            markup, prose = markup + bullets, mask_spans(prose, bullets)
        boundaries = _find_forced_boundaries(prose)
        if keep_markup:
            boundaries = sorted({*boundaries, *(offset for span in markup for offset in span)})
            views = _TextViews(text, visible, prose, boundaries)
        else:
            masked_text = mask_spans(text, markup) if markup else text
            views = _TextViews(masked_text, prose, prose, boundaries, not self._is_rule_based)
        return [
            sentence
            for start, stop in pairwise([*paragraph_starts, len(text)])
            if not views.visible[start:stop].isspace()
            for sentence in self._split_paragraph(views, start, stop)
        ]

    def has_base_tokens(self, doc: "Doc") -> bool:
        """Return whether `doc` has the tokens that `retokenize` was trained to correct."""
        if len(self._nlp.vocab) > MAX_VOCABULARY:
            self._reset_pipeline()
        base_doc = self._nlp.tokenizer(doc.text)
        return [token.text for token in doc] == [token.text for token in base_doc]

    def _split_paragraph(
        self, views: _TextViews, start: int, stop: int
    ) -> Iterator[tuple[int, Sentence]]:
        """Yield the sentences of `views.text[start:stop]` with their offsets, one window at a time.

        Windows bound the memory of a long text, and make an over-long sentence fail early.
        """
        window_size = WINDOW_CHARACTERS
        while start + window_size < stop:
            sentences = self._split_window(views, start, start + window_size)
            if len(sentences) > 2:  # the end of the window may have truncated the last two
                yield from sentences[:-2]
                start, window_size = sentences[-2][0], WINDOW_CHARACTERS
            else:
                window_size *= 2
        yield from self._split_window(views, start, stop)

    def _split_window(self, views: _TextViews, start: int, stop: int) -> list[tuple[int, Sentence]]:
        """Return the sentences of `views.text[start:stop]`, each with its character offset."""
        text, visible = views.text[start:stop], views.visible[start:stop]
        if views.joins_lines and (indices := find_unwrapped_indices(visible)):
            return self._split_unwrapped(views, start, stop, indices)
        boundaries = views.forced_boundaries
        boundaries = boundaries[bisect_left(boundaries, start + 1) : bisect_left(boundaries, stop)]
        token_offsets, sentence_starts = self._tokenize(
            visible, [boundary - start for boundary in boundaries]
        )
        tokens = [text[left:right] for left, right in token_offsets]
        for sentence_index in range(1, len(sentence_starts)):
            # `_tokenize` leaves an opening quote or bracket in the previous sentence.
            previous_start = sentence_starts[sentence_index - 1]
            for index in range(sentence_starts[sentence_index], previous_start, -1):
                if token_offsets[index - 1][1] < token_offsets[index][0]:
                    sentence_starts[sentence_index] = index
                    break
                if tokens[index - 1] in self._terminators:
                    break
        if views.prose is not views.visible:
            sentence_starts = _skip_trailing_markup(
                sentence_starts, token_offsets, views.prose[start:stop]
            )
        sentences = []
        for first, last in pairwise([*sentence_starts, len(tokens)]):
            offsets, words = token_offsets[first:last], tokens[first:last]
            if self.retokenize:
                offsets = self.retokenize(visible, offsets)
                words = [text[left:right] for left, right in offsets]
            left, right = offsets[0][0], offsets[-1][1]
            check_sentence_length(len(words), f"from character {views.offset + start + left:,}")
            sentence = Sentence(tuple(words), text=text[left:right])
            sentences.append((start + left, sentence))
        return sentences

    def _split_unwrapped(
        self, views: _TextViews, start: int, stop: int, indices: list[int]
    ) -> list[tuple[int, Sentence]]:
        """Like `_split_window`, but tokenise only the window's characters at `indices`."""
        indices = [start + index for index in indices]
        text, visible = (
            "".join([view[index] for index in indices]) for view in (views.text, views.visible)
        )
        unwrapped = _TextViews(text, visible, visible, [], offset=start)
        sentences = self._split_window(unwrapped, 0, len(text))
        return [restore_line_ends(views.text, indices, *sentence) for sentence in sentences]

    def _tokenize(self, text: str, boundaries: list[int]) -> tuple[Offsets, list[int]]:
        """Tokenise `text`, with a token boundary forced at each of `boundaries`.

        Returns:
            The offsets of the visible tokens, and the index of each sentence's first token.
        """
        if max(len(self._nlp.vocab), len(self._cached_chunks)) > MAX_VOCABULARY:
            self._reset_pipeline()
        if not self._is_rule_based:
            boundaries = []
        elif _may_have_long_run(text):
            for run in _LONG_RUN.finditer(text):
                boundaries += range(run.start() + MAX_RUN_LENGTH, run.end(), MAX_RUN_LENGTH)
        spaced_text = text
        if boundaries:
            boundaries = sorted(set(boundaries))
            spaced_text = " ".join(
                text[left:right] for left, right in pairwise([0, *boundaries, len(text)])
            )
        if self._is_rule_based and len(text) > MAX_SHORT_TEXT_LENGTH:
            self._fill_cache(spaced_text)
        doc = self._nlp.tokenizer(spaced_text)
        inserted_spaces = [boundary + count for count, boundary in enumerate(boundaries)]
        has_joiners = not text.isascii() and _JOINERS.search(text)
        token_offsets: Offsets = []
        sentence_starts, starts_sentence, follows_terminator = [], True, False
        rows = doc.to_array(self._token_attributes).tolist()
        for left, length, is_space, is_punct, orth, sent_start in rows:
            # The rule of spaCy's Sentencizer, which is slow because it creates Token objects.
            if orth in self._terminator_ids:
                follows_terminator = True
            elif follows_terminator and not is_punct:
                starts_sentence, follows_terminator = starts_sentence or sent_start == 0, False
            starts_sentence = starts_sentence or sent_start == 1  # set by the tokenizer itself
            if is_space or (has_joiners and _JOINERS.fullmatch(spaced_text, left, left + length)):
                continue
            if starts_sentence:
                sentence_starts.append(len(token_offsets))
                starts_sentence = False
            left -= bisect_left(inserted_spaces, left) if inserted_spaces else 0
            token_offsets.append((left, left + length))
        if not self._is_rule_based:
            token_offsets = self._realign_offsets(token_offsets, doc.text, text)
        return token_offsets, sentence_starts

    def _fill_cache(self, text: str) -> None:
        """Tokenise each new whitespace-separated chunk of `text` alone, so that spaCy caches it.

        Within one text, spaCy stops caching at the first special case, such as `don't`.
        """
        for chunk in set(text.split()) - self._cached_chunks:
            self._cached_chunks.add(chunk)
            self._nlp.tokenizer(chunk)

    def _realign_offsets(self, token_offsets: Offsets, segmented_text: str, text: str) -> Offsets:
        """Map `token_offsets` from `segmented_text` to `text`.

        A third-party segmenter may drop or add whitespace.
        """
        offsets = find_token_offsets(
            text, [segmented_text[left:right] for left, right in token_offsets]
        )
        if offsets is None:
            raise GraphNerError(
                f"spaCy's tokeniser for {self.lang!r} returned tokens that are not in the text"
            )
        return offsets


def _may_have_long_run(text: str) -> bool:
    """Prefilter for `_LONG_RUN`: a match covers a whole block of `MAX_RUN_LENGTH // 2`."""
    step = MAX_RUN_LENGTH // 2
    return any(text.find(" ", end - step, end) < 0 for end in range(step, len(text) + 1, step))


def _mask_invisible(text: str) -> str:
    """Return `text` with spaces for colour codes and invisible characters."""
    if text.replace("\n", "").isprintable() and (text.isascii() or not _JOINERS.search(text)):
        return str(text)
    visible = _COLOR_CODE.sub(lambda code: " " * len(code[0]), SURROGATE.sub("\ufffd", text))
    return _INVISIBLE_RUN.sub(_mask_unless_in_word, visible)


def _find_forced_boundaries(text: str) -> list[int]:
    """Return the token boundaries that spaCy misses: at wrapped hyphens and between table cells."""
    boundaries = [match.start() for match in _WRAPPED_HYPHEN.finditer(text)]
    for row in _TABLE_ROW.finditer(text) if "|" in text else ():
        pipe_offsets = [
            index for index, character in enumerate(row[0], row.start()) if character == "|"
        ]
        boundaries += [*pipe_offsets, *(index + 1 for index in pipe_offsets)]
    return sorted(boundaries)


def _skip_trailing_markup(sentence_starts: list[int], offsets: Offsets, prose: str) -> list[int]:
    """Move `sentence_starts` past markup attached to the previous sentence, as in `.[2]`."""
    adjusted_starts = sentence_starts[:1]
    for first, next_first in pairwise([*sentence_starts[1:], len(offsets)]):
        for index in range(first, next_first):
            start = offsets[index][0]
            if offsets[index - 1][1] < start or not prose[start].isspace():
                adjusted_starts.append(index)
                break
    return adjusted_starts


def _mask_unless_in_word(match: re.Match[str]) -> str:
    """Return spaces for `match`, unless it is a joiner in a word, such as U+200C in Persian."""
    previous_character = match.string[match.start() - 1] if match.start() else " "
    if unicodedata.category(previous_character)[0] in "LMN" and _JOINERS.fullmatch(match[0]):
        return match[0]
    return " " * len(match[0])


def _create_blank_pipeline(lang: str) -> "Language":
    import spacy

    try:
        language = spacy.util.get_lang_class(lang)
    except (ImportError, AttributeError, ValueError, TypeError):
        raise GraphNerError(
            f"--lang {lang}: unknown spaCy language code. Use a code such as en or de, "
            "or xx for any language with spaces between words"
        ) from None
    try:
        return language.from_config()
    except ImportError as error:
        raise MissingSegmenterError(
            f"--lang {lang}: its tokeniser needs a package that is not installed. {error}"
        ) from None
