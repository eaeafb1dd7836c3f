"""Reading the files of one split into one list of sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from graph_ner.config import DataOptions
from graph_ner.corpora.layout import check_shards, get_dataset_name
from graph_ner.corpora.listing import list_files
from graph_ner.corpora.readers import ontonotes
from graph_ner.corpora.readers.conll2012 import read_conll2012
from graph_ner.corpora.readers.formats import read_file, select_reader
from graph_ner.corpora.readers.ontonotes import DocumentFiles
from graph_ner.corpora.readers.webanno.annotators import select_annotator_files
from graph_ner.corpora.readers.webanno.layers import MISSING_LAYER
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence

# A split is files and directories, or the documents of a CoNLL-2012 directory.
Location = Sequence[Path] | Sequence[DocumentFiles]


def read_split(
    location: Location, split: str, options: DataOptions, diagnostics: Diagnostics
) -> tuple[list[Sentence], bool]:
    """Read every file of a split.

    Args:
        location: The split's files and directories, or its CoNLL-2012 documents.
        split: The split's name.
        options: The reader options.
        diagnostics: Receives the non-fatal problems in the files.

    Returns:
        The sentences, and whether all of them come from CoNLL-2012 files.

    Raises:
        GraphNerError: A file is malformed or given twice, or a path holds no sentence.
    """
    paths = [entry for entry in location if isinstance(entry, Path)]
    if len(paths) > 1:
        _check_distinct(paths, split)
    groups: list[tuple[Path, list[DocumentFiles]]] = [
        (path, _find_documents(path, split, options, diagnostics)) for path in paths
    ]
    if documents := [entry for entry in location if isinstance(entry, DocumentFiles)]:
        groups.append((documents[0].gold, documents))
    parts: list[tuple[Path, list[Sentence]]] = []
    for path, documents in groups:
        if documents:
            parts.append((path, ontonotes.read_documents(documents, options, diagnostics)))
        else:
            parts += _read_files(path, options, diagnostics)
    # Version 1 joined equal ids, and its runs must get the same dev split again.
    sentences = _join_files(parts, rename=options.preprocessing_version > 1)
    if not sentences:
        raise GraphNerError(
            "; ".join([f"{groups[0][0]}: no sentences", *diagnostics.format_notes()])
        )
    for path in (path for path, file_sentences in parts if not file_sentences):
        diagnostics.add("files without a sentence", str(path))
    if MISSING_LAYER in diagnostics.locations and not any(
        sentence.entities for sentence in sentences
    ):
        raise GraphNerError(
            f"--entity-key {options.entity_key} selects no entity in the {split} split: "
            f"{diagnostics.locations[MISSING_LAYER][-1]}"
        )
    return _assign_positions(sentences), all(documents for _, documents in groups)


def _check_distinct(paths: Sequence[Path], split: str) -> None:
    files = (file for path in paths for file in list_files(path))
    for file, count in Counter(file.resolve() for file in files).items():
        if count > 1:
            raise GraphNerError(f"{file} is given {count} times for the {split} split")


def _find_documents(
    path: Path, split: str, options: DataOptions, diagnostics: Diagnostics
) -> list[DocumentFiles]:
    if path.is_dir():
        return ontonotes.find_documents(path, diagnostics, split).get(split, [])
    is_conll_2012 = select_reader(Source(path, options)) is read_conll2012
    return [ontonotes.find_document_files(path)] if is_conll_2012 else []


def _read_files(
    location: Path, options: DataOptions, diagnostics: Diagnostics
) -> Iterator[tuple[Path, list[Sentence]]]:
    """Yield each file's sentences. In a directory, a file without documents is one document."""
    files = list_files(location, diagnostics)
    if location.is_dir():
        check_shards(files)
        files = select_annotator_files(files, diagnostics)
    if not files:
        yield location, []
    for path in files:
        sentences = read_file(Source(path, options, diagnostics))
        is_table = path.suffix in (".parquet", ".arrow")  # its rows are independent
        if path != location and not is_table:
            name = str(path.relative_to(location))
            sentences = [
                replace(sentence, document=sentence.document or name) for sentence in sentences
            ]
        yield path, sentences


def _join_files(parts: Sequence[tuple[Path, list[Sentence]]], *, rename: bool) -> list[Sentence]:
    """Concatenate the files. With `rename`, an id that another dataset uses gets a suffix."""
    joined: list[Sentence] = []
    dataset_by_document: dict[str, int] = {}
    datasets: dict[Path, int] = {}
    for path, sentences in parts:
        # A document may continue in the next shard of its dataset.
        number = datasets.setdefault(path.parent / get_dataset_name(path), len(datasets) + 1)
        for sentence in sentences:
            document = sentence.document
            if rename and document and dataset_by_document.setdefault(document, number) != number:
                sentence = replace(sentence, document=f"{document} (file {number})")
            joined.append(sentence)
    return joined


def _assign_positions(sentences: Sequence[Sentence]) -> list[Sentence]:
    counts: Counter[str | None] = Counter()
    numbered = []
    for sentence in sentences:
        position = counts[sentence.document]
        numbered.append(replace(sentence, position=position) if position else sentence)
        counts[sentence.document] += sentence.document is not None
    return numbered
