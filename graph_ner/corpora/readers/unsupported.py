"""Detection of unsupported formats, so that an error can name them."""

import re
from pathlib import Path

from graph_ner.corpora.listing import SAMPLE_BYTES, is_tabular
from graph_ner.errors import GraphNerError

_EXPORT_ADVICE = "Export it as WebAnno TSV 3 or CoNLL"
_CONVERT_ADVICE = "Convert it to JSON Lines, columns or brat"

_SUFFIX_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), ("a spreadsheet", "Save it as CSV or JSON Lines")),
    **dict.fromkeys((".docx", ".doc", ".odt", ".pdf"), ("a formatted document", _CONVERT_ADVICE)),
    **dict.fromkeys((".pkl", ".pickle"), ("a Python pickle", _CONVERT_ADVICE)),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), ("an SQLite database", _CONVERT_ADVICE)),
    **dict.fromkeys((".a1", ".a2"), ("BioNLP standoff", "Rename its .a1 files to .ann")),
    ".xmi": ("UIMA XMI", _EXPORT_ADVICE),
}
# Patterns for the start of a file. The first that matches names the format.
_MARKUP_FORMATS = (
    (r"<xmi:XMI\b", "UIMA XMI", _EXPORT_ADVICE),
    (r"BioC\.dtd|<collection>\s*<source", "BioC XML", "Export it as PubTator"),
    (r"<(TEI|teiCorpus)\b", "TEI XML", _CONVERT_ADVICE),
    (r"<GateDocument\b", "GATE XML", _CONVERT_ADVICE),
    (r"<FoLiA\b", "FoLiA XML", _CONVERT_ADVICE),
    (r"(?i)<(b_)?(ENAMEX|TIMEX|NUMEX)\s", "inline XML (MUC)", _CONVERT_ADVICE),
    (r"<START(:[^\s<>]+)?> ", "OpenNLP's inline markup", _CONVERT_ADVICE),
    (
        r"\A\s*<[?!A-Za-z][^<>]*>|<([\w:-]{1,40})( [^<>]*)?>[^<>]*</\1>",
        "inline XML",
        _CONVERT_ADVICE,
    ),
)
_TEXT_FORMATS = (
    (r"(?m)^(\S+\|\S+\|(O|[BI]-\w+)( |$)){2}", "WikiNER's word|POS|tag", _CONVERT_ADVICE),
    (r"(?m)^(?=.*/O\b)(\S+/[A-Z][\w-]*( |$)){3}", "inline word/TAG pairs", _CONVERT_ADVICE),
    (r"[\t|]NE=\w+_\d+\b", "NameTag's CoNLL-U", "Run NameTag with --output=conll"),
    (r"\Aversion https://git-lfs", "a Git LFS pointer", "Run: git lfs pull"),
    (r"(?m)^#id=\d+\s*\n#text=", "WebAnno TSV 1 or 2", _EXPORT_ADVICE),
)


def check_suffix(path: Path) -> None:
    """Raise `GraphNerError` if the suffix of `path` is that of an unsupported format."""
    suffix = path.suffix.lower()
    if suffix in _SUFFIX_FORMATS:
        name, advice = _SUFFIX_FORMATS[suffix]
        raise GraphNerError(f"{path}: this is {name}, which is not supported. {advice}")


def describe_format(path: Path, *, may_be_markup: bool) -> str:
    """Return the text to append to a reader's error; empty if the format is not recognised.

    The content is inspected only after a reader has failed, because the tokens of a valid file
    may contain markup.

    Args:
        path: The file that the reader rejected.
        may_be_markup: Whether to test for XML and inline markup too.
    """
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(SAMPLE_BYTES)
    except OSError:
        return ""
    markup_formats = _MARKUP_FORMATS if may_be_markup and not is_tabular(text.splitlines()) else ()
    for pattern, name, advice in (*markup_formats, *_TEXT_FORMATS):
        if re.search(pattern, text):
            return f". The file looks like {name}, which is not supported. {advice}"
    return ""
