"""Finds Markdown markup and footnote marks, which are not part of the adjacent words.

Markdown parsers report no character offsets for inline markup, so it is matched here. Every
pattern is possessive or bounded, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterable, Iterator

from graph_ner.text.characters import UNSPACED_FOR_LAYOUT, Offsets

_SUPERSCRIPT = "⁰¹²³⁴-⁹†‡"
_PLACEHOLDER = "\ufffc"  # replaces matched markup, and is neither a space nor a letter
_MARKUP_CHARACTER = re.compile(f"[\\[<>*_`~#={_SUPERSCRIPT}]")
_FOOTNOTE_CHARACTER = re.compile(f"[\\[{_SUPERSCRIPT}]")
_PARAGRAPH_BREAK = r"\n[^\S\n]*+\n"
_TITLE = r"""(?:"[^"]{0,300}+"|'[^']{0,300}+'|\([^()]{0,300}+\))"""

_LINE_MARKUP = re.compile(
    rf"""^[ \t]*+(?P<quote>(?:>++(?:[ \t]++|(?=[^\W\d_]|\r?$)))*+)
    (?:(?P<line>(?:(?:```|~~~)[`~]*+[ \t]*+[\w+\#-]*+|[-=_*][-=_* ]{{2,}}+
            |\[(?!\^)[^\[\]\n]++\]:[ \t]*+(?=\S*[/.\#])\S++(?:[ \t]++{_TITLE})?)(?=[ \t]*+\r?$))
        |(?P<heading>\#{{1,6}}+)(?=[ \t]++["“'(\[*_`]*+\w)
    )?""",
    re.MULTILINE | re.VERBOSE,
)
_HEADING_SUFFIX = re.compile(r"(?<=\s)(?:#++|\{#[\w-]++\})(?=[ \t]*+\r?$)")
_BULLET = re.compile(r"[ \t]*+([-*+•◦▪‣●](?:[ \t]++\[[ xX]\])?)[ \t]++(?=[^\d\s])")
_ANGLE_MARKUP = re.compile(
    r"<(?:(?:[a-z][a-z+.-]{1,20}+://|mailto:)[^\s<>]++|[\w.+-]++@[\w.-]++|sup>[^<>]{1,30}+</sup"
    r"|/?(?:[biu]|em|strong|br ?/?)|a href=[^<>]{1,500}+|/a)>"
)
_BRACKET = re.compile(rf"[\[\]]|{_PARAGRAPH_BREAK}")
_DESTINATION = re.compile(
    r"\(\s*+(<[^<>\n]*+>|(?:[^\s()]|\((?:[^\s()]|\([^\s()]*+\))*+\))*+)"
    rf"(?:\s++{_TITLE})?\s*+\)"
)
_REFERENCE = re.compile(r"\[[^\[\]\n]{0,100}+\]")
_CITATION_LABEL = re.compile(r"[\\\[^]*+\d{1,3}[\\\]]*+")
_NUMBERED_MARK = r"\[(?:\d{1,3}(?:[,–-] ?\d{1,3})*+|[a-z])\]"
_NAMED_MARK = (
    r"\[(?:\^[\w-]++|(?:note|nb|n) \d++|(?:[a-z]++\s){1,3}needed|(?:by\s|according\sto\s)?whom?\?"
    r"|(?:when|where|which|why|how)\?|edit|update|dead\slink|failed\sverification|dubious)\]"
)
_FOOTNOTE = re.compile(
    rf"(?=[\[{_SUPERSCRIPT}])(?:(?P<named>{_NAMED_MARK}(?:{_NAMED_MARK}|{_NUMBERED_MARK})*+)"
    rf"|(?P<numbered>{_NUMBERED_MARK}(?:{_NAMED_MARK}|[–-]?{_NUMBERED_MARK})*+)"
    rf"|[{_SUPERSCRIPT}]++(?:[,˒][{_SUPERSCRIPT}]++)*+)"
)
_AFTER_PUNCTUATION = re.compile(r"""(?:[\w)\]%*\ufffc][.,;:!?"”’]++\)?|[。，；！？」])[*_]*$""")
_LAST_WORD = re.compile(
    rf"""(?:(?:^|[\s(\["“*'’-])([^\W\d_{UNSPACED_FOR_LAYOUT}]++|\d{{4}})|([{UNSPACED_FOR_LAYOUT}]))\**$"""
)
_CODE_CONTINUATION = re.compile(r"\s*+[-+*/]?=|\.[a-z_]|[(\w]", re.ASCII)
# Words after which a bracket is an index and a superscript an exponent.
_OPERAND_WORDS = (
    "args argv array buffer cols data fields index inputs items keys lines list matrix names nums"
    " outputs parts result results rows shape table tokens value values vector words"
    " feet foot inch inches meter meters metre metres mile miles yard yards sigma"
)
_OPERANDS = frozenset(_OPERAND_WORDS.split())
_DELIMITER = re.compile(rf"(?P<dunder>__[a-z]++__)|\*++|_++|`++|~~++|{_PARAGRAPH_BREAK}")
_BEFORE_OPENER = re.compile(rf"""[\s(\["'“‘«*_~>—–/-]|[{UNSPACED_FOR_LAYOUT}{_PLACEHOLDER}]""")
_AFTER_OPENER = re.compile(rf"""[*_~`]{{0,3}}[\w(\["'“‘«$#@<「《{_PLACEHOLDER}]""")
_ALPHANUMERIC = re.compile(rf"[^\W_{UNSPACED_FOR_LAYOUT}]")
_LOOKBEHIND_LENGTH = 40


def find_markup(text: str) -> Offsets:
    """Return the `(start, end)` character offsets of the markup in `text`. They may overlap."""
    if not (_MARKUP_CHARACTER.search(text) or "---" in text):
        return []
    spans = [*_find_line_markup(text), *(match.span() for match in _ANGLE_MARKUP.finditer(text))]
    spans += _find_links(text) if "]" in text else ()
    # Mask the matches so far, because a URL may contain delimiters and brackets.
    masked_text = mask_spans(text, spans, _PLACEHOLDER)
    if _FOOTNOTE_CHARACTER.search(masked_text):
        spans += _find_footnotes(masked_text)
    if any(delimiter in masked_text for delimiter in "*_`~"):
        spans += _find_emphasis(masked_text)
    return spans


def find_bullets(text: str, line_starts: Iterable[int]) -> Offsets:
    """Return the offsets of the list bullets on the lines of `text` at `line_starts`."""
    return [match.span(1) for start in line_starts if (match := _BULLET.match(text, start))]


def mask_spans(text: str, spans: Offsets, fill: str = " ") -> str:
    """Return `text` with `fill` for each character in `spans`, so that offsets stay valid."""
    parts, offset = [], 0
    for start, end in sorted(spans):
        if end > offset:
            parts += [text[offset:start], fill * (end - max(start, offset))]
            offset = end
    return "".join([*parts, text[offset:]])


def _find_line_markup(text: str) -> Iterator[tuple[int, int]]:
    for match in _LINE_MARKUP.finditer(text):
        yield from (match.span(name) for name in ("quote", "line", "heading") if match[name])
        if match["heading"]:
            end = text.find("\n", match.end())
            if suffix := _HEADING_SUFFIX.search(text, match.end(), end if end > 0 else len(text)):
                yield suffix.span()


def _find_links(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of all parts of each link or image except its label."""
    openers: list[int] = []
    resume_offset = 0
    for bracket in _BRACKET.finditer(text):
        start, end = bracket.span()
        if start < resume_offset:
            continue
        if bracket[0] == "[":
            openers.append(start)
        elif bracket[0] != "]":
            openers.clear()
        elif openers and (link_end := _match_link_target(text, opener := openers.pop(), end)):
            resume_offset = link_end
            if _CITATION_LABEL.fullmatch(text, opener + 1, start):
                yield opener, link_end
            else:
                is_image = text.endswith("!", 0, opener)
                yield opener - is_image, opener + 1
                yield start, link_end


def _match_link_target(text: str, opener: int, label_end: int) -> int | None:
    """Return the end of the link whose label is `text[opener:label_end]`, if it is one."""
    is_index = opener > 0 and (text[opener - 1] in "])" or _ALPHANUMERIC.match(text, opener - 1))
    if match := _DESTINATION.match(text, label_end):
        return None if is_index and not re.search("[/#]", match[1]) else match.end()
    if is_index or _FOOTNOTE.match(text, opener) or text.startswith("[]", opener):
        return None
    match = _REFERENCE.match(text, label_end)
    return match.end() if match and not _DESTINATION.match(text, match.end()) else None


def _find_footnotes(text: str) -> Iterator[tuple[int, int]]:
    for match in _FOOTNOTE.finditer(text):
        start, end = match.span()
        prefix = text[max(start - _LOOKBEHIND_LENGTH, 0) : start]
        if match["named"]:
            is_definition = prefix[-1:] in ("", "\n") and text.startswith(":", end)
            yield start, end + is_definition
        elif prefix.endswith(_PLACEHOLDER) or _AFTER_PUNCTUATION.search(prefix):
            if not (prefix.endswith((",", ":")) and re.match(r"[\])]", text[end : end + 1])):
                yield start, end
        elif not _CODE_CONTINUATION.match(text, end) and _is_annotated_word(prefix, match[0]):
            yield start, end


def _is_annotated_word(prefix: str, mark: str) -> bool:
    """Return whether `mark` is a footnote, not an index or exponent, after `prefix`."""
    if mark.startswith("[0"):
        return False
    if mark[0] == "[" and prefix.endswith((". ", "! ", "? ")):
        return True
    if prefix.endswith(")"):  # as in `(London)[2]` and `(1815–1852)[2]`, unlike `f(x)[2]`
        return bool(re.search(r"[\s(–-](?:[^\W\d]{3,}|\d{4})\)$", prefix)) and not re.search(
            r"\w\([^()]*\)$", prefix
        )
    match = _LAST_WORD.search(prefix)
    if match is None or match[2]:
        return match is not None and mark[0] == "["
    word = match[1]
    if not word.islower():
        return len(word) > 2 or (len(word) == 2 and word.isupper() and mark[0] == "[")
    return len(word) > 3 and word not in _OPERANDS and not mark[1:2].isalpha()


def _find_emphasis(text: str) -> Iterator[tuple[int, int]]:
    """Yield the paired delimiters of emphasis, strikethrough and code spans."""
    openers: dict[str, Offsets] = {}
    for match in _DELIMITER.finditer(text):
        start, end = match.span()
        if text[start] == "\n":
            openers.clear()
            continue
        if match["dunder"]:
            continue
        stack = openers.setdefault(text[start], [])
        can_close = start > 0 and not text[start - 1].isspace()
        if stack and can_close and not _ALPHANUMERIC.match(text, end):
            unmatched_length = end - start
            while stack and unmatched_length > 0:
                left, right = stack.pop()
                if right - left > unmatched_length:
                    stack.append((left, right - unmatched_length))
                yield max(left, right - unmatched_length), right
                unmatched_length -= right - left
            yield start, end
        elif (start == 0 or _BEFORE_OPENER.match(text, start - 1)) and (
            text[start] == "`" or _AFTER_OPENER.match(text, end)
        ):
            stack.append((start, end))
