"""The table of corpus formats, and the dispatch from a file to its reader.

To add a format, write one module with the two functions below, and add them to `FORMATS`.
`pubtator.py` is a short example.

The detector, `is_x(sample: FileSample) -> bool`, tests the suffix or the first lines. It is called
on every file that no earlier entry accepts, including an empty one.

The reader, `read_x(source: Source) -> Iterator[Sentence]`:

- reads the file with `source.read_lines()`, which applies `--encoding`;
- yields sentences with half-open token spans, `origin=source.format_location(line)`, and
  `document` if the format has documents. `standoff.split_document` builds them from a text and
  character offsets, and `tags.tags_to_spans` converts one tag per token;
- raises `source.create_error(line, cause)` for malformed or ambiguous input;
- reports every annotation that it drops with `source.diagnostics.add(kind, location)`.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from graph_ner.corpora.layout import find_tree_file
from graph_ner.corpora.readers import unsupported
from graph_ner.corpora.readers.brat import is_brat, read_brat
from graph_ner.corpora.readers.columns.reader import read_columns
from graph_ner.corpora.readers.conll2012 import is_conll2012, read_conll2012
from graph_ner.corpora.readers.conllu.reader import is_conllu, read_conllu
from graph_ner.corpora.readers.docbin import read_docbin
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.pubtator import is_pubtator, read_pubtator
from graph_ner.corpora.readers.records.huggingface import read_dataset_file
from graph_ner.corpora.readers.records.reader import read_records
from graph_ner.corpora.readers.treebank import attach_trees, is_treebank, reject_treebank
from graph_ner.corpora.readers.webanno.reader import is_webanno, read_webanno
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence

Detector = Callable[[FileSample], bool]
Reader = Callable[[Source], Iterator[Sentence]]

ARCHIVE_SUFFIXES = {".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz", ".7z", ".zst", ".rar"}
TABLE_SUFFIXES = {".xlsx", ".xls", ".ods", ".parquet", ".arrow"}

_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*("[^"]*"\s*:|$)|\["|$)')


class Format(NamedTuple):
    """A corpus format: `read` parses the files that `detect` accepts."""

    detect: Detector
    read: Reader


def _create_suffix_detector(*suffixes: str) -> Detector:
    return lambda sample: sample.suffix in suffixes


def _has_json_content(sample: FileSample) -> bool:
    return bool(sample.rows and _JSON_START.match(sample.rows[0]))


FORMATS = (
    # Detected by file name. Binary formats belong here, before any detector decodes the file.
    Format(is_brat, read_brat),
    Format(_create_suffix_detector(".parquet", ".arrow"), read_dataset_file),
    Format(_create_suffix_detector(".spacy"), read_docbin),
    Format(_create_suffix_detector(".jsonl", ".json", ".ndjson"), read_records),
    # Detected by content, the most specific first.
    Format(is_webanno, read_webanno),
    Format(is_pubtator, read_pubtator),
    Format(is_conll2012, read_conll2012),
    Format(_has_json_content, read_records),
    Format(is_conllu, read_conllu),
    Format(is_treebank, reject_treebank),
)
"""The first match wins. A file that matches none is read as a column file."""


def select_reader(source: Source) -> Reader:
    """Return the reader for the format of `source`.

    Raises:
        GraphNerError: The suffix is that of an archive or of another unsupported format.
    """
    sample = FileSample(source)
    if sample.suffix in ARCHIVE_SUFFIXES:
        raise GraphNerError(f"{source.path}: {sample.suffix} files are not read. Unpack it first")
    unsupported.check_suffix(source.path)
    return next((read for detect, read in FORMATS if detect(sample)), read_columns)


def read_file(source: Source) -> list[Sentence]:
    """Return the sentences of `source`, with the trees of a sibling tree file if there is one.

    Raises:
        GraphNerError: The file is malformed or unsupported, or the trees do not match it.
    """
    reader = select_reader(source)
    try:
        sentences = list(reader(source))
    except GraphNerError as error:
        hint = unsupported.describe_format(source.path, may_be_markup=reader is read_columns)
        raise GraphNerError(f"{error}{hint}") from None
    if tree_path := find_tree_file(source.path):
        source.diagnostics.add("files of trees read beside the entities", str(tree_path))
        return attach_trees(sentences, Source(tree_path, source.options))
    return sentences
