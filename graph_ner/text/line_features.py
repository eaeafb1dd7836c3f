"""Features of one line of raw text, from which `line_breaks` classifies its line end."""

import re
from typing import Literal, NamedTuple

from graph_ner.text.characters import UNSPACED_FOR_LAYOUT

# Words that almost never end a sentence: English first, then other Latin-script languages.
_NON_FINAL = (
    "the a an of and or nor its their our your my whose than into from between at by with"
    " der dem den des einer einem eines und oder von vom zum zur im für"
    " le la les une du et aux dans el los las del una y della di het een uma"
)
# Lower-case words that may end or start a sentence, but usually link two parts of one.
_LINKING = "in on am to for as that which who is are was were has have had his but when"
# Capitalised words that usually start a sentence.
_INITIAL = (
    "The This That These Those There It He She We They You In On At If But And So When What Why"
    " How My Our Your His Her Their Its An Please Thanks Thank Dear Hi Hello Best Regards"
)
_PREPOSITIONS = "in on at to of for from with by"
# Words that precede a person's name.
_PERSONAL_TITLES = (
    "Mr Mrs Ms Miss Dr Prof Professor Sir Dame President Minister Chancellor Secretary Senator"
    " Sen Governor Gov Mayor Judge Captain Admiral"
)
_NAME_PREFIXES = ("New", "San", "Los", "Las", "Saint", "Sri", "Hong")
NON_FINAL_WORDS = frozenset(_NON_FINAL.split())
LINKING_WORDS = NON_FINAL_WORDS | frozenset(_LINKING.split())
INITIAL_WORDS = frozenset(_INITIAL.split())
PREPOSITIONS = frozenset(_PREPOSITIONS.split())
PERSONAL_TITLES = frozenset(_PERSONAL_TITLES.split())

_PREFIX = re.compile(r"[ \t]*+(?:>[ \t]*+)*+")
_STANDALONE = re.compile(
    r"#{1,6}\s|```|~~~|\||[^|]*+\|[^|]*+\||[^\t]*+\t|[-=_*~+#\s]{2,}+$|\[[^\]]++\]:\s*+\S++$"
)
_MARKER = re.compile(
    r"(?P<bullet>[-*+–—]\s|[•◦▪‣●○■□·・✓✔→])"
    r"|(?P<number>(?:\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-z]|[ivx]{2,4})[.)]|\[\^?\d+\]:?)\s|\d+[、．])"
    r"|(?P<timestamp>[\[(]?(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[,\sT]+)?\d\d?:\d\d|<[\w-]+>\s)"
    r"|(?P<field>[^\W\d][\w.-]{0,24}(?: [A-Z\d][\w.-]{0,24}){0,2}(?::\s|：))"
)
_TRAILING_MARKUP = re.compile(r"(?:\[[^\[\]]*\]|[\s\"'”’»)」』）*_`⁰¹²³⁴-⁹])++$")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|Mt|Gen|Sen|Rev|Gov|vs|e\.g|i\.e|cf)\.$")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|[a-z]\.[a-z]|St|No|Fig|pp?|al|Jr|Inc|Co|Corp|Ltd)\.$")
_FIRST_WORD = re.compile(rf"[{UNSPACED_FOR_LAYOUT}]|[^\s{UNSPACED_FOR_LAYOUT}]+")
_PLAIN_WORD = re.compile(r"[(\"“‘*_\[]*([^\W\d_]+)(?:['’-]\w+)*(?![\w@/]|[.:][\w/])")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED_FOR_LAYOUT}]")
_SENTENCE_PUNCTUATION = ".!?…。！？．؟۔।॥։።"
_MAX_SUFFIX_LENGTH = 60  # bounds the searches that are anchored at the end of a line

Ending = Literal["terminal", "abbreviation", "colon", "comma", "non-final", "word"]


class LineFeatures(NamedTuple):
    """The features of a line.

    Attributes:
        length: Characters without trailing whitespace, or 0 if the line is blank.
        indent: Characters before its text, quote marks included.
        quote_depth: Number of leading `>` marks.
        is_standalone: Whether it is blank, a Markdown heading, a rule, a fence or a table row.
        marker: The kind of item that it starts (bullet, number, timestamp, field), or "".
        words: Its whitespace-separated words, after the indent and quote marks.
        first_word: Its first word without punctuation, or "" for a number, URL or handle.
        first_chunk_length: Characters up to the first position at which it could be wrapped.
        ending: The kind of its last word or punctuation mark.
        has_upper_case: Whether it contains an upper-case letter.
        is_unspaced: Whether it ends in a script that is written without spaces.
    """

    length: int
    indent: int = 0
    quote_depth: int = 0
    is_standalone: bool = True
    marker: str = ""
    words: tuple[str, ...] = ()
    first_word: str = ""
    first_chunk_length: int = 0
    ending: Ending = "terminal"
    has_upper_case: bool = False
    is_unspaced: bool = False


_STANDALONE_LINE = LineFeatures(0)


def parse_line(text: str) -> LineFeatures:
    """Compute the features of `text`, which is one line with or without its line end."""
    text = text.rstrip()
    prefix = _PREFIX.match(text)
    assert prefix is not None
    body = text[prefix.end() :]
    first_chunk = _FIRST_WORD.search(body)
    if first_chunk is None or _STANDALONE.match(body):
        return _STANDALONE_LINE
    marker, first_word = _MARKER.match(body), _PLAIN_WORD.match(body)
    words = tuple(body.split())
    return LineFeatures(
        length=len(text),
        indent=prefix.end(),
        quote_depth=prefix[0].count(">"),
        is_standalone=False,
        marker=(marker.lastgroup or "") if marker else "",
        words=words,
        first_word=first_word[1] if first_word else "",
        first_chunk_length=len(first_chunk[0]),
        ending=_classify_ending(body[-_MAX_SUFFIX_LENGTH:], words),
        has_upper_case=body != body.lower(),
        is_unspaced=bool(_UNSPACED_CHARACTER.search(body[-4:])),
    )


def _classify_ending(suffix: str, words: tuple[str, ...]) -> Ending:
    last_word = words[-1]
    if suffix[-1].isalpha():
        is_inside_name = last_word in _NAME_PREFIXES and any(map(str.islower, words))
        return "non-final" if is_inside_name or last_word in NON_FINAL_WORDS else "word"
    if suffix[-1] == ",":
        return "comma"
    if _TITLE.search(last_word[-8:]) or (suffix[-1] in "-\xad" and suffix[-2:-1].isalpha()):
        return "non-final"
    if _ABBREVIATION.search(last_word[-8:]):
        return "abbreviation"
    last_character = _TRAILING_MARKUP.sub("", suffix)[-1:] or " "
    if last_character in _SENTENCE_PUNCTUATION:
        return "terminal"
    if last_character in ":：":
        return "colon"
    return "comma" if last_character in ",;，、；،" else "word"
