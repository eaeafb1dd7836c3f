"""Classification of a directory's entries as data files or skipped files."""

import re
from collections.abc import Container, Iterable
from pathlib import Path

from graph_ner.corpora.file_names import TREE_SUFFIXES, list_tree_names
from graph_ner.corpora.readers.records.dataset_metadata import LABEL_FILES
from graph_ner.corpora.source import Diagnostics

DATA_SUFFIXES = {
    *(".conll", ".conllu", ".conllup", ".bio", ".iob", ".iob2", ".bioes", ".tsv", ".csv"),
    *(".json", ".jsonl", ".ndjson", ".spacy", ".parquet", ".arrow", ".ann", ".pubtator"),
}
NON_DATA_SUFFIXES = {
    *TREE_SUFFIXES,
    *(".md", ".rst", ".pdf", ".html", ".png", ".py", ".ipynb", ".sh", ".log", ".cfg", ".toml"),
    *(".yml", ".yaml", ".bak", ".orig", ".lock", ".pkl", ".pt", ".npy", ".safetensors"),
    *(".conf", ".stats", ".meta", ".info", ".idx", ".index", ".vocab", ".cache", ".tmp", ".swp"),
    *(".md5", ".sha1", ".sha256", ".crc", ".dvc", ".jpg", ".svg", ".bib"),
}
SKIPPED_FILES_NOTE = "other files and directories, not read as data"
SAMPLE_BYTES = 1 << 16

# Files of the operating system, of version control, of brat and of Hugging Face.
_SYSTEM_FILE = re.compile(
    r"\._.*|\.git\w*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|__pycache__|\.stats_cache"
    r"|(annotation|visual|tools|kb_shortcuts)\.conf|dataset_(infos?|dict)\.json",
    re.IGNORECASE,
)
_RECORD_KEY = re.compile(r'"(text|tokens|words|data)"\s*:\s*["\[{]')
_DOCUMENTATION = re.compile(r"(readme|licen[cs]e)(\.(txt|md|rst))?", re.IGNORECASE)
_DATA_LINE = re.compile(
    r"[ \t,;](O|[BIESLU]-\S+)([\s,;]|$)|^\S+[ \t]\d+$|^\s*\[?\{|^\d+(-\d+)?\t|^\S+\|[ta]\|"
)


def is_tabular(lines: Iterable[str]) -> bool:
    """Return whether at least half of `lines` are annotation rows or records, and not prose."""
    rows = [line for line in lines if line.strip() and not line.startswith("#")]
    return 0 < len(rows) <= 2 * sum(bool(_DATA_LINE.search(row)) for row in rows)


def list_entries(directory: Path, diagnostics: Diagnostics | None = None) -> list[Path]:
    """Return the files and subdirectories that may hold data, sorted by name.

    A brat document is represented by its .ann file.

    Args:
        directory: The directory to list.
        diagnostics: Receives each skipped entry that could be data.
    """
    diagnostics = diagnostics or Diagnostics()
    paths = [path for path in sorted(directory.iterdir()) if not _SYSTEM_FILE.fullmatch(path.name)]
    brat_stems = {
        path.stem for path in paths if path.suffix.lower() == ".ann" and not _is_hidden(path)
    }
    entries, skipped = [], []
    for path in paths:
        if path.suffix.lower() == ".txt" and path.stem in brat_stems:
            continue
        if path.name == "state.json" and path.with_name("dataset_info.json").is_file():
            continue
        if _is_hidden(path) or not (path.is_dir() or _is_data_file(path, brat_stems)):
            skipped.append(path)
        elif brat_stems and path.suffix.lower() == ".txt" and not _has_data_content(path):
            diagnostics.add("texts without a .ann file, not read", str(path))
        else:
            entries.append(path)
    tree_names = set()
    if any(path.suffix in TREE_SUFFIXES for path in skipped):
        tree_names = {name for path in entries if path.is_file() for name in list_tree_names(path)}
    for path in skipped:
        if not (path.name in tree_names or _DOCUMENTATION.fullmatch(path.name)):
            diagnostics.add(SKIPPED_FILES_NOTE, str(path))
    return entries


def list_files(path: Path, diagnostics: Diagnostics | None = None) -> list[Path]:
    """Return the data files at any depth below `path`, or `path` itself if it is a file.

    `diagnostics` receives the skipped entries, as in `list_entries`.
    """
    files, pending = [], [path]
    while pending:
        path = pending.pop()
        if path.is_dir():
            pending += reversed(list_entries(path, diagnostics))
        else:
            files.append(path)
    return files


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.endswith("~")


def _is_data_file(path: Path, brat_stems: Container[str]) -> bool:
    suffix = path.suffix.lower()
    if suffix in NON_DATA_SUFFIXES:
        return False
    if suffix != ".ann" and path.stem in brat_stems:  # a conversion of the brat document
        return False
    if path.name in LABEL_FILES and path.is_file():  # an export may have such a name too
        is_json = suffix == ".json"
        return bool(_RECORD_KEY.search(_read_sample(path))) if is_json else _has_data_content(path)
    if suffix == ".arrow":  # Dataset.map() writes its results beside the dataset
        return not path.name.startswith("cache-")
    # LICENSE-CC.txt is documentation, but license_agreement_02.txt may be a corpus file.
    if _DOCUMENTATION.match(path.name) or path.name.startswith("__"):
        return suffix in DATA_SUFFIXES or _has_data_content(path)
    return True


def _has_data_content(path: Path) -> bool:
    return path.is_file() and is_tabular(_read_sample(path).splitlines())


def _read_sample(path: Path) -> str:
    with path.open("rb") as stream:
        sample = stream.read(SAMPLE_BYTES)
    # Tags and separators are ASCII in every encoding; UTF-16 only adds NUL bytes.
    return sample.replace(b"\0", b"").decode("ascii", "ignore")
