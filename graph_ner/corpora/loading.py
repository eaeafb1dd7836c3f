"""Loading the corpus that `DataOptions` describes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from graph_ner.config import DataOptions
from graph_ner.corpora.corpus import SPLITS, Corpus
from graph_ner.corpora.dev_split import hold_out_dev
from graph_ner.corpora.file_names import parse_split_names
from graph_ner.corpora.layout import (
    find_data_directory,
    find_splits,
    is_single_corpus,
)
from graph_ner.corpora.listing import list_entries
from graph_ner.corpora.readers import ontonotes
from graph_ner.corpora.source import Diagnostics
from graph_ner.corpora.split_reader import Location, read_split
from graph_ner.corpora.summary import report_anomalies
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.sentence import Sentence
from graph_ner.trees.dependencies import ROOT_RELATION
from graph_ner.utils.gc_control import pause_gc

SAMPLE_DIRECTORY = Path(__file__).parent / "sample"

Options = TypeVar("Options", bound=DataOptions)


def load_corpus(
    options: DataOptions, splits: Sequence[str] = SPLITS, *, for_training: bool = True
) -> Corpus:
    """Read the requested splits of a corpus.

    Args:
        options: The paths and the reader options. Without a path, the sample corpus is read.
        splits: The splits to return. A missing test split is an error only if no other split
            is requested.
        for_training: Whether to require a train split, and to hold out a dev split from it if
            the corpus has none. If false, only the existing splits are returned.

    Raises:
        GraphNerError: A split is unknown, missing or ambiguous, or a file is malformed.
    """
    for split in splits:
        if split not in SPLITS:
            raise create_unknown_name_error("split", split, SPLITS)
    diagnostics = Diagnostics()
    name = options.corpus_path or options.dev or options.test or "the shipped sample"
    locations = _locate_splits(options, splits, diagnostics)
    holds_out_dev = for_training and "dev" not in locations and "train" in locations
    required_splits = [split for split in locations if split in splits]
    if holds_out_dev and "dev" in splits and "train" not in required_splits:
        required_splits.insert(0, "train")
    if not required_splits or (for_training and "train" in splits and "train" not in locations):
        raise _create_missing_split_error(name, splits[0], options)
    with pause_gc():
        results = {
            split: read_split(locations[split], split, options, diagnostics)
            for split in required_splits
        }
    loaded = {split: sentences for split, (sentences, _) in results.items()}
    conll2012_splits = {
        split: sentences for split, (sentences, is_conll2012) in results.items() if is_conll2012
    }
    if options.trees in ("gold", "auto") and len(conll2012_splits) < len(loaded):
        raise GraphNerError(
            f"--trees {options.trees} chooses among the files of CoNLL-2012, which {name} is not. "
            "Omit --trees to use the trees in the corpus files"
        )
    notes = ontonotes.describe_release(conll2012_splits) if conll2012_splits else []
    sentences = [sentence for split in loaded.values() for sentence in split]
    report_anomalies(sentences, diagnostics)
    trees = _detect_tree_source(sentences, options, diagnostics)
    if len(conll2012_splits) == len(loaded):
        trees = "auto" if options.trees == "auto" else "gold"
    if holds_out_dev and "train" in loaded:
        loaded["train"], loaded["dev"], unit = hold_out_dev(
            loaded["train"], options.preprocessing_version
        )
        notes.append(
            f"there is no dev split, so {len(loaded['dev']):,} of the training sentences "
            f"were held out for it, by {unit}"
        )
    requested = {split: loaded[split] for split in SPLITS if split in splits and split in loaded}
    return Corpus(name, requested, trees, diagnostics.format_notes() + notes)


def resolve_training_options(options: Options) -> Options:
    """Return the form of a run's `options` that reads the run's corpus again.

    A single file moves from `data` to `train`: as `data` it would be read as whichever split is
    requested, including the test split.
    """
    if not options.data or options.train:
        return options
    single_path = _find_single_split(_resolve_existing_path(options.data), Diagnostics())
    return options.replace(data=None, train=str(single_path)) if single_path else options


def _resolve_existing_path(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists():
        raise GraphNerError(f"{name}: no such file or directory")
    if not (path.is_dir() or path.is_file()):
        raise GraphNerError(f"{name}: a corpus cannot be read from a pipe. Save it to a file")
    return path


def _find_single_split(data: Path, diagnostics: Diagnostics) -> Path | None:
    """Return the file or directory to read if `data` is one corpus that names no split."""
    if data.is_file() or is_single_corpus(data):
        return data
    paths = list_entries(data)
    if len(paths) == 1 and paths[0].is_file() and not parse_split_names(paths[0].name):
        return list_entries(data, diagnostics)[0]
    return None


def _locate_splits(
    options: DataOptions, splits: Sequence[str], diagnostics: Diagnostics
) -> dict[str, Location]:
    names: dict[str, Sequence[str | None]]
    names = {"train": options.train_paths, "dev": [options.dev], "test": [options.test]}
    paths = {
        split: [_resolve_existing_path(name) for name in names[split] if name] for split in SPLITS
    }
    explicit_paths = {split: paths[split] for split in SPLITS if paths[split]}
    locations: dict[str, Location] = dict(explicit_paths)
    if options.data or not explicit_paths:
        data = _resolve_existing_path(options.data or str(SAMPLE_DIRECTORY))
        if single_path := _find_single_split(data, diagnostics):
            split = (
                splits[0] if len(splits) == 1 and not explicit_paths.keys() - {"train"} else "train"
            )
            if split in explicit_paths and split in splits:
                raise GraphNerError(f"--data {data} and --{split} both give the {split} split")
            locations.setdefault(split, [single_path])
        else:
            # Train and dev depend on each other, since dev may be held out from train.
            required_splits = {*splits, *(() if set(splits) == {"test"} else ("train", "dev"))}
            locations = {
                **_locate_in_directory(
                    data, sorted(required_splits - explicit_paths.keys()), diagnostics
                ),
                **explicit_paths,
            }
    return {split: locations[split] for split in SPLITS if split in locations}


def _locate_in_directory(
    directory: Path, required_splits: Sequence[str], diagnostics: Diagnostics
) -> Mapping[str, Location]:
    paths = list_entries(directory)
    has_split_files = any(path.is_file() and parse_split_names(path.name) for path in paths)
    documents = {} if has_split_files else ontonotes.find_documents(directory, diagnostics)
    return documents or find_splits(
        find_data_directory(directory, diagnostics), required_splits, diagnostics
    )


def _create_missing_split_error(name: str, split: str, options: DataOptions) -> GraphNerError:
    message = f"{name}: there is no {split} split"
    if options.data and (directory := _resolve_existing_path(options.data)).is_dir():
        names = ", ".join(path.name for path in list_entries(directory)[:8]) or "no data files"
        message += f", such as {split}.jsonl or {split}.conll; the directory has {names}"
    alternative = ", or choose --split dev" if split == "test" else ""
    return GraphNerError(f"{message}. Give its file or directory with --{split} PATH{alternative}")


def _detect_tree_source(
    sentences: Sequence[Sentence], options: DataOptions, diagnostics: Diagnostics
) -> str | None:
    first_origins: dict[str | None, str] = {}
    for sentence in sentences:
        first_origins.setdefault(_get_tree_kind(sentence), sentence.origin)
    if len(first_origins) == 1:
        return next(iter(first_origins))
    if None not in first_origins and options.trees in (None, "corpus"):
        raise GraphNerError(
            f"{first_origins['dependencies']} has a dependency tree, but "
            f"{first_origins['corpus']} has constituents. Their labels differ, "
            "so parse all splits with --trees spacy"
        )
    for sentence in sentences:
        if sentence.tree is None:
            kind = "sentences without a tree, so the trees of the others are not used either"
            diagnostics.add(kind, sentence.origin)
    return None


def _get_tree_kind(sentence: Sentence) -> str | None:
    if sentence.tree is None:
        return None
    phrases = sentence.tree.phrases
    return "dependencies" if phrases and phrases[0].label == ROOT_RELATION else "corpus"
