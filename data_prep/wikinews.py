"""Wikinews: the prose of a WikiExtractor dump as unlabelled text, without GUM's documents."""

import hashlib
import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

from data_prep.recipe import PinnedCorpus
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError

CORPUS = PinnedCorpus(
    name="wikinews",
    summary="news text without labels, for --unlabeled",
    repository="gucorpling/amalgum",
    commit="a2dbd33e757f75a61d68d22d1a29e840bdffa711",
    credit="The text is by Wikinews contributors (https://en.wikinews.org), under CC BY 2.5. "
    "Markup and everything but the articles' prose has been removed.",
)
DUMP_DIRECTORY = Path("data", "wikinews", "AA")
OUTPUT_FILE = "wikinews.txt"
MIN_PARAGRAPH_WORDS = 6
# Team sheets, scores and captions consist mostly of names and numbers.
MIN_LOWERCASE_SHARE = 0.3

# Valid for the commit in `gum.RECIPE`, in all its splits.
GUM_PAGE_IDS = frozenset({
    # The pages that GUM's `sourceURL` fields name.
    30577, 34081, 37155, 41083, 41815, 61787, 80134, 81558, 82657, 85939, 89039, 96658, 111499,
    120405, 123490, 126019, 211808, 248548, 255894, 313478, 389498, 790607, 844279, 861970, 938196,
    1047786, 1085372, 1498508, 1575176, 1837952, 2117049, 2144299, 2334812, 2385032, 2408472,
    2431609, 2453243, 2797791, 2797845, 2819841, 2845893,
    # Other pages that share 10-word n-grams with GUM.
    5598, 32786, 33646, 41845, 80610, 96889, 97912, 98498, 98537, 297364, 359245, 365410, 394100,
    1812774, 2378969, 2538903, 2645930, 2787138, 2829730, 2843999, 2845635, 2845800, 2845979,
    2856306,
})  # fmt: skip

_PAGE_START = re.compile(r'<doc id="(\d+)" url="[^"]*" title="(.*)">')
_HEADING = re.compile(r"<h([1-6])>(.*)</h\1>")
# News briefs are audio scripts that retell other articles.
_NON_ARTICLE_TITLE = re.compile(
    r"(Crosswords|Market Data|Digest|Australia)/|(Audio Wiki)?news briefs?\b",
    re.IGNORECASE,
)
_REFERENCE_HEADING = re.compile(
    r"((external|other|previous|main|news) )?(sources?|references?|links?|related\b.*)"
    r"|sister links?|see also|notes|gallery|further reading",
    re.IGNORECASE,
)
_EMPHASIS = re.compile("♡❤♡?")
_EMPHASIZED_LINE = re.compile(r"(♡❤♡?)+[^♡]*(♡❤♡?)+\.?")
_SPEAKER_LABEL = re.compile(
    r"^[♡❤\s]*(\(\(.{1,40}?\)\)[♡❤\s]*:?|[A-Z]{1,3}[♡❤]*:)"
    r"|^(♡❤♡?)+[^♡:]{1,40}(:\s*♡❤♡?|(♡❤♡?)+\s*:)"
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\ufeff]")
_DATELINE = re.compile(
    r"^(([A-Z][a-z]+day, )?[A-Z][a-z]+ \d{1,2}, \d{4}|[A-Z][\w.]+(,? [A-Z][\w.]+){0,4})"
    r" (—|–|--|-) (?=[A-Z\"“])"
)
# The template for links to Wikipedia appends a space, even before punctuation.
_LINK_PADDING = re.compile(r"(?<=</span>) +(?=(♡❤♡?)?([,.;:!?)\]/]|['’]s?\b|-\w|[\"”'’](?!\w)))")
# Unparsed markup, URLs, and the gaps and fragments that WikiExtractor leaves for a template.
_RESIDUE = re.compile(
    r"\[\[|\]\]|\{\{|\}\}|[|<>♡❤]|''|==|__|::|&#?\w+;|https?:|www\.|\(\(|\bw:|\ufffd"
    r"|\b(codice|formula)_\d"
    r"|^[*#:;!,.)–—-]|^[a-z]+\b|\(\s*\)|\"\"|\s[,;]|\s\.(\s|$)|\s's\b|\b(the|an) (the|of|in|and)\s"
)
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]]*$")
_BOILERPLATE = re.compile(
    r"\b(this|the following) (article|story|report|page|interview)\b.*"
    r"\b(wikinews|wikipedia|public domain|licen[cs]e|talk page|translat)"
    r"|^(editor'?s note|note|correction|update|source|image|photo)s?:|\bclick (here|on|an?)\b",
    re.IGNORECASE,
)


@dataclass
class _Page:
    page_id: int
    title: str
    lines: list[str]


class _TextExtractor(HTMLParser):
    """Collects the text outside tags, with character references decoded."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("br", "p", "li", "blockquote", "div"):
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def _extract_text(line: str) -> str:
    """Remove the tags of `line`, which the dump stores as escaped HTML."""
    extractor = _TextExtractor()
    # HTMLParser raises AssertionError on a `<![` that does not start a marked section.
    extractor.feed(_LINK_PADDING.sub("", html.unescape(line)).replace("<![", "&lt;!["))
    extractor.close()
    return " ".join(_INVISIBLE.sub("", "".join(extractor.parts)).split())


def _read_pages(source: Source) -> Iterator[_Page]:
    page, start_line = None, 0
    for line_number, line in source.read_lines():
        if page is None:
            if start := _PAGE_START.fullmatch(line):
                page, start_line = _Page(int(start[1]), html.unescape(start[2]), []), line_number
            elif line.strip():
                raise source.create_error(
                    line_number, f"expected <doc id=… url=… title=…>, found {line[:40]!r}"
                )
        elif line == "</doc>":
            yield page
            page = None
        elif line.startswith("<doc "):
            break
        elif line.strip():
            page.lines.append(line)
    if page is not None:
        raise source.create_error(start_line, "this <doc> has no </doc>; the file is incomplete")


def _clean_paragraph(line: str) -> str | None:
    """Return the plain text of `line`, or None if it is not prose."""
    text = _extract_text(line)
    if _EMPHASIZED_LINE.fullmatch(text) and not text.rstrip("♡❤").endswith("?"):
        return None  # a caption or an editorial note; interviews also emphasise their questions
    text = " ".join(_EMPHASIS.sub("", _SPEAKER_LABEL.sub("", text)).split())
    text = _DATELINE.sub("", text)
    words = text.split()
    if (
        len(words) < MIN_PARAGRAPH_WORDS
        or sum(word[0].islower() for word in words) < MIN_LOWERCASE_SHARE * len(words)
        # Without final punctuation, a paragraph would run into the next one on the output line.
        or not _SENTENCE_END.search(text)
        or _RESIDUE.search(text)
        or _BOILERPLATE.search(text)
    ):
        return None
    return text


def _extract_paragraphs(page: _Page) -> Iterator[str]:
    in_references = False
    for line in page.lines:
        if heading := _HEADING.match(line):
            title = _EMPHASIS.sub("", _extract_text(heading[2])).strip(" :")
            in_references = heading[1] != "1" and bool(_REFERENCE_HEADING.fullmatch(title))
        # Only the dump's own list and heading tags are unescaped.
        elif (
            not in_references
            and not line.startswith(("<", "BULLET::::"))
            and (paragraph := _clean_paragraph(line))
        ):
            yield paragraph


def extract_articles(source: Path) -> tuple[list[str], Counter[str]]:
    """Extract the prose of each article that does not overlap GUM.

    Args:
        source: A checkout of `CORPUS.repository`.

    Returns:
        One line per article, ordered by the SHA-256 of the title so that any prefix samples all
        years, and the number of skipped pages or paragraphs for each reason.

    Raises:
        GraphNerError: The dump is missing or malformed, or contains no article.
    """
    directory = source / DUMP_DIRECTORY
    paths = sorted(directory.glob("wiki_[0-9][0-9]"))
    if not paths:
        raise GraphNerError(
            f"{directory}: no wiki_NN files. --source must be a copy of {CORPUS.repository}"
        )
    articles: list[tuple[bytes, str]] = []
    skipped: Counter[str] = Counter()
    seen_paragraphs: set[str] = set()
    for page in (page for path in paths for page in _read_pages(Source(path))):
        if page.page_id in GUM_PAGE_IDS:
            skipped["pages that overlap GUM"] += 1
            continue
        if _NON_ARTICLE_TITLE.match(page.title):
            skipped["pages that are not articles"] += 1
            continue
        paragraphs = []
        for paragraph in _extract_paragraphs(page):
            if paragraph in seen_paragraphs:
                skipped["duplicate paragraphs"] += 1
            else:
                seen_paragraphs.add(paragraph)
                paragraphs.append(paragraph)
        if paragraphs:
            articles.append((hashlib.sha256(page.title.encode()).digest(), " ".join(paragraphs)))
        else:
            skipped["pages without new prose"] += 1
    if not articles:
        raise GraphNerError(f"{directory}: this copy has no article with prose")
    return [text for _, text in sorted(articles)], skipped
