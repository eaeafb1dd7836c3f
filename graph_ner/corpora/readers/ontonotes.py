"""Selection and cached reading of the OntoNotes files in a CoNLL-2012 directory."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from graph_ner.config import DataOptions
from graph_ner.corpora import source
from graph_ner.corpora.listing import DATA_SUFFIXES, SKIPPED_FILES_NOTE, list_files
from graph_ner.corpora.readers import conll2012
from graph_ner.corpora.readers.conll2012 import FILE_NAME, WORD_PLACEHOLDER, read_conll2012
from graph_ner.corpora.sentence_cache import load_or_prepare_sentences
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.trees import brackets
from graph_ner.utils.files import hash_files

# Token and entity counts in Table 1 of Li et al. (2017).
PAPER_COUNTS = {"train": (1_088_503, 81_828), "dev": (147_724, 11_066), "test": (152_728, 11_257)}
SHARED_TASK_TEST = "conll-2012-test"
SPLIT_DIRECTORIES = {
    "train": "train",
    "development": "dev",
    "dev": "dev",
    "test": "test",
    SHARED_TASK_TEST: SHARED_TASK_TEST,
}
UNANNOTATED_NOTE = "New Testament documents (pt/), which have no entity annotation, skipped"


class DocumentFiles(NamedTuple):
    """A document's gold file, and its file of automatic parses if there is one."""

    gold: Path
    auto: Path | None


def get_document_name(path: Path) -> str:
    """Return the release-independent document name of `path`, such as `bc/cnn/00/cnn_0001`."""
    directories = path.absolute().parts[:-1]
    root_indices = [
        index
        for index, name in enumerate(directories)
        if name == "annotations" or name in SPLIT_DIRECTORIES
    ]
    start = root_indices[-1] + 1 if root_indices else len(directories)
    return "/".join([*directories[start:], path.stem])


def _iterate_english_files(directory: Path, diagnostics: Diagnostics) -> Iterator[Path]:
    """Yield the CoNLL-2012 files below `directory` that have English entity annotations."""
    for parent, directories, names in os.walk(
        directory, followlinks=True, onerror=_raise_walk_error
    ):
        directories[:] = sorted(name for name in directories if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if FILE_NAME.fullmatch(name)):
            if {"arabic", "chinese"} & set(path.parts[len(directory.parts) :]):
                diagnostics.add("Arabic and Chinese files, skipped", path.name)
            elif get_document_name(path).startswith("pt/"):
                diagnostics.add(UNANNOTATED_NOTE.replace("documents", "files"), path.name)
            else:
                yield path


def _raise_walk_error(error: OSError) -> None:
    raise GraphNerError(f"{error.filename}: {error.strerror}")


def find_documents(
    directory: Path, diagnostics: Diagnostics, split: str | None = None
) -> dict[str, list[DocumentFiles]]:
    """Find the CoNLL-2012 documents below a directory.

    Args:
        directory: The directory to search recursively.
        diagnostics: Receives each file that is excluded.
        split: The split of all documents. By default, each file's parent directories name it.

    Returns:
        The documents of each split, sorted by name; empty if there is no CoNLL-2012 file.

    Raises:
        GraphNerError: A directory is unreadable, or a document has no gold file.
    """
    paths_by_split: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in _iterate_english_files(directory, diagnostics):
        directories = (directory.resolve().name, *path.relative_to(directory).parts)
        directory_splits = [
            SPLIT_DIRECTORIES[name] for name in directories if name in SPLIT_DIRECTORIES
        ]
        paths_by_split[split or (directory_splits[-1] if directory_splits else "train")][
            get_document_name(path)
        ].append(path)
    for path in list_files(directory) if paths_by_split else ():
        if path.suffix.lower() in (*DATA_SUFFIXES, ".txt"):
            diagnostics.add(SKIPPED_FILES_NOTE, str(path))
    if SHARED_TASK_TEST in paths_by_split:
        for name in sorted(paths_by_split["test"].keys() - paths_by_split[SHARED_TASK_TEST].keys()):
            diagnostics.add(f"test documents that are not in {SHARED_TASK_TEST}, skipped", name)
        paths_by_split["test"] = paths_by_split.pop(SHARED_TASK_TEST)
    return {
        name: [_select_document_files(paths, diagnostics) for _, paths in sorted(documents.items())]
        for name, documents in paths_by_split.items()
    }


def find_document_files(path: Path) -> DocumentFiles:
    """Return the gold file `path` and its sibling auto file.

    Raises:
        GraphNerError: `path` is an auto file.
    """
    name = FILE_NAME.fullmatch(path.name)
    if name and name["kind"] == "auto":
        raise _create_missing_gold_error(path)
    siblings = [sibling for sibling in sorted(path.parent.iterdir()) if sibling.stem == path.stem]
    return DocumentFiles(path, next(iter(_filter_by_kind("auto", siblings)), None))


def _filter_by_kind(kind: str, paths: Sequence[Path]) -> list[Path]:
    """Return the `paths` of `kind`, "gold" or "auto", with skeletons last."""
    matches = [path for path in paths if path.name.endswith((f"{kind}_conll", f"{kind}_skel"))]
    return sorted(matches, key=lambda path: path.name.endswith("_skel"))


def _select_document_files(paths: Sequence[Path], diagnostics: Diagnostics) -> DocumentFiles:
    gold, auto = _filter_by_kind("gold", paths), _filter_by_kind("auto", paths)
    if not gold:
        raise _create_missing_gold_error(auto[0])
    if sum(path.name[-4:] == gold[0].name[-4:] for path in gold) > 1:
        diagnostics.add("duplicate documents, read once", gold[0].name)
    return DocumentFiles(gold[0], auto[0] if auto else None)


def _create_missing_gold_error(path: Path) -> GraphNerError:
    return GraphNerError(
        f"{path}: the entities of an auto file are predictions, so its gold file is needed "
        "(for the test split, the shared task's key). --trees auto then reads this file's trees"
    )


def read_documents(
    documents: Sequence[DocumentFiles], options: DataOptions, diagnostics: Diagnostics
) -> list[Sentence]:
    """Return the sentences of CoNLL-2012 documents, from the disk cache if it has them.

    Args:
        documents: The files to read.
        options: `trees` selects the gold or the auto trees.
        diagnostics: Receives each New Testament document, which is excluded.

    Raises:
        GraphNerError: A file is malformed, or `trees` is "auto" and an auto file is missing.
    """
    pairs = []
    for gold, auto in documents:
        if options.trees == "auto" and auto is None:
            raise GraphNerError(f"--trees auto: there is no auto file for {gold}. Use --trees gold")
        pairs.append([gold, auto] if auto and options.trees == "auto" else [gold])

    def read_sentences() -> list[Sentence]:
        files = ([Source(path, options) for path in pair] for pair in pairs)
        return [sentence for pair in files for sentence in read_conll2012(*pair)]

    code_hash = hash_files(
        *(Path(str(module.__file__)) for module in (conll2012, source, brackets))
    )
    file_hashes = [[(str(path), hash_files(path)) for path in pair] for pair in pairs]
    sentences = load_or_prepare_sentences(
        (code_hash, options.encoding, file_hashes), read_sentences
    )
    # A file that concatenates a whole split includes the New Testament.
    unannotated_documents = {
        sentence.document for sentence in sentences if str(sentence.document).startswith("pt/")
    }
    for name in sorted(map(str, unannotated_documents)):
        diagnostics.add(UNANNOTATED_NOTE, name)
    return [sentence for sentence in sentences if sentence.document not in unannotated_documents]


def describe_release(splits: Mapping[str, Sequence[Sentence]]) -> list[str]:
    """Return notes on whether `splits` have the paper's counts, and whether they are skeletons.

    Raises:
        GraphNerError: Some sentences are skeletons and others have words.
    """
    notes, differences = [], []
    for split, sentences in splits.items():
        counts = (
            count_tokens(sentences),
            sum(len(sentence.entities) for sentence in sentences),
        )
        if counts != PAPER_COUNTS[split]:
            template = "{} has {:,} tokens and {:,} entities, not {:,} and {:,}"
            differences.append(template.format(split, *counts, *PAPER_COUNTS[split]))
    if differences:
        notes.append(f"the counts are not those of the paper's Table 1: {'; '.join(differences)}")
    else:
        notes.append("the token and entity counts are those of the paper's Table 1")
    skeletons = [
        sentence
        for split in splits.values()
        for sentence in split
        if sentence.tokens[0] == WORD_PLACEHOLDER
    ]
    command = "python -m data_prep ontonotes --ldc DIRECTORY --skeletons DIRECTORY"
    if len(skeletons) == sum(map(len, splits.values())):
        notes.append(
            f"these are skeletons, in which every word is {WORD_PLACEHOLDER}: "
            f"a score on them is no OntoNotes score. To fill in the words: {command}"
        )
    elif skeletons:
        raise GraphNerError(
            f"{skeletons[0].origin}: {len(skeletons):,} sentences have "
            f"{WORD_PLACEHOLDER} for words, but others have text. To fill in all: {command}"
        )
    return notes
