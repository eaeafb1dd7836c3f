"""Assignment of a directory's files to splits, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from graph_ner.corpora.file_names import list_tree_names, parse_split_names
from graph_ner.corpora.listing import SKIPPED_FILES_NOTE, list_entries, list_files
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError

_SHARD = re.compile(r"(?P<prefix>.*)-(?P<index>\d{5})-of-(?P<count>\d{5})(-[0-9a-f]+)?\.\w+")
_SIDECAR = re.compile(r"(?<![a-z])(stats|statistics|meta|metadata|cached)(?![a-z])", re.IGNORECASE)


def get_dataset_name(path: Path) -> str:
    """Return the name that the shards of one dataset share, or else `path.name`.

    >>> get_dataset_name(Path("train-00001-of-00002.parquet"))
    'train-*-of-00002.parquet'
    """
    shard = _SHARD.fullmatch(path.name)
    return f"{shard['prefix']}-*-of-{shard['count']}{path.suffix}" if shard else path.name


def check_shards(paths: Sequence[Path]) -> None:
    """Raise `GraphNerError` if `paths`, the files of a directory, lack a shard or repeat one."""
    datasets = defaultdict(list)
    for path in paths:
        if shard := _SHARD.fullmatch(path.name):
            datasets[path.with_name(get_dataset_name(path)), int(shard["count"])].append(path)
    for (pattern, count), shards in datasets.items():
        if len(shards) != count:
            raise GraphNerError(
                f"{pattern}: expected {count} shards, found {len(shards)}. To read only some, "
                "give each with --train FILE"
            )


def find_data_directory(directory: Path, diagnostics: Diagnostics) -> Path:
    """Return the subdirectory that has the splits, such as `data/`, or else `directory`.

    If a subdirectory is selected, the other entries are reported to `diagnostics` as skipped.
    """
    paths = list_entries(directory)
    if any(parse_split_names(path.name) for path in paths):
        return directory
    for path in paths:
        is_candidate = path.is_dir() and (len(paths) == 1 or path.name in ("data", "dataset"))
        if is_candidate and any(parse_split_names(entry.name) for entry in list_entries(path)):
            _report_unread(list_entries(directory, diagnostics), [path], diagnostics)
            return path
    return directory


def is_single_corpus(directory: Path) -> bool:
    """Return whether `directory` names no split, and is one brat collection or one dataset."""
    paths = list_entries(directory)
    if any(parse_split_names(path.name) for path in paths):
        return False
    if all(map(_SHARD.fullmatch, (path.name for path in paths))):
        return len(set(map(get_dataset_name, paths))) == 1
    files = list_files(directory)
    subdirectories = {name for file in files for name in file.relative_to(directory).parent.parts}
    has_brat = any(file.suffix.lower() == ".ann" for file in files)
    return has_brat and not any(map(parse_split_names, subdirectories))


def find_splits(
    directory: Path, splits: Sequence[str], diagnostics: Diagnostics
) -> dict[str, list[Path]]:
    """Return the files or the subdirectory of each of `splits` that `directory` has.

    Args:
        directory: The corpus directory.
        splits: The names of the requested splits.
        diagnostics: Receives the entries that belong to no split.

    Raises:
        GraphNerError: One of `splits` has several candidates, or lacks a shard.
    """
    paths = list_entries(directory, diagnostics)
    _check_brat_names(directory, paths)
    candidates = defaultdict(list)
    for path in paths:
        # A treebank of Universal Dependencies has its raw text beside each split.
        is_raw = path.suffix.lower() == ".txt" and path.with_suffix(".conllu").is_file()
        if (split_names := parse_split_names(path.name)) and not is_raw:
            candidates[split_names[-1]].append(path)
    split_paths = {}
    for split, matches in candidates.items():
        # train_dev.tsv is not the dev split where there is a dev.tsv.
        matches = [
            path for path in matches if len(set(parse_split_names(path.name))) == 1
        ] or matches
        matches = [path for path in matches if not _SIDECAR.search(path.name)] or matches
        names = dict.fromkeys(map(get_dataset_name, matches))
        if split in splits:
            if len(names) > 1 and any(path.suffix.lower() != ".ann" for path in matches):
                advice = ", or repeat --train to read several" if split == "train" else ""
                raise GraphNerError(
                    f"{directory}: several files could be the {split} split: {', '.join(names)}. "
                    f"Choose one with --{split} FILE{advice}"
                )
            check_shards(matches)
        split_paths[split] = matches
    _report_unread(
        paths, [path for matches in split_paths.values() for path in matches], diagnostics
    )
    return {split: matches for split, matches in split_paths.items() if split in splits}


def _check_brat_names(directory: Path, paths: Sequence[Path]) -> None:
    """A document called `train_crash` must not become the whole train split of a collection."""
    split_file_names = [
        path.name
        for path in paths
        if path.suffix.lower() == ".ann" and parse_split_names(path.name)
    ]
    if split_file_names and len(split_file_names) < sum(
        path.suffix.lower() == ".ann" for path in paths
    ):
        raise GraphNerError(
            f"{directory}: only some brat documents are named after a split, such as "
            f"{split_file_names[0]}. Read them all with --train {directory}, or move them to "
            "train/, dev/ and test/"
        )


def _report_unread(
    paths: Sequence[Path], selected: Sequence[Path], diagnostics: Diagnostics
) -> None:
    for path in sorted(set(paths) - set(selected)):
        diagnostics.add(SKIPPED_FILES_NOTE, str(path))
        for tree_path in _list_tree_files(path) if path.is_file() else []:
            if not any(tree_path.name in list_tree_names(entry) for entry in selected):
                diagnostics.add(SKIPPED_FILES_NOTE, str(tree_path))


def _list_tree_files(path: Path) -> list[Path]:
    return list(filter(Path.is_file, map(path.with_name, list_tree_names(path))))


def find_tree_file(path: Path) -> Path | None:
    """Return the tree file beside the data file `path`, or None if it has none.

    Raises:
        GraphNerError: Several files match `list_tree_names(path)`.
    """
    tree_paths = _list_tree_files(path)
    if len(tree_paths) > 1:
        raise GraphNerError(
            f"{path} has two tree files: {tree_paths[0].name} and {tree_paths[1].name}"
        )
    return tree_paths[0] if tree_paths else None
