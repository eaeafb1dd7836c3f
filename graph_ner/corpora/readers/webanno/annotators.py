"""The `annotation/DOCUMENT/ANNOTATOR.tsv` layout of a WebAnno or INCEpTION project export."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError

INITIAL_STATE_FILE = "INITIAL_CAS.tsv"
"""INCEpTION's copy of a document as it was imported, before annotation."""


def select_annotator_files(paths: Sequence[Path], diagnostics: Diagnostics) -> list[Path]:
    """Return `paths` without INCEpTION's initial copies, so that each document is read once.

    Args:
        paths: The data files below a directory, in any format.
        diagnostics: Receives each file that is excluded.

    Raises:
        GraphNerError: The .tsv files of a directory are WebAnno annotations of the same text.
    """
    selected, tsv_files = [], defaultdict(list)
    for path in paths:
        if path.name == INITIAL_STATE_FILE:
            diagnostics.add("INCEpTION's copies from before annotation, skipped", str(path))
            continue
        selected.append(path)
        if path.suffix.lower() == ".tsv":
            tsv_files[path.parent].append(path)
    for directory, (first, *remaining) in tsv_files.items():
        text = _read_text_lines(first) if remaining else []
        if text and all(_read_text_lines(path) == text for path in remaining):
            names = ", ".join(path.name for path in (first, *remaining))
            raise GraphNerError(
                f"{directory}: {names} annotate the same document. Use the project's curation/ "
                "directory, or keep one annotator's file per document"
            )
    return selected


def _read_text_lines(path: Path) -> list[bytes]:
    """Return the `#Text=` lines of a WebAnno TSV 3 file; empty for other formats."""
    with path.open("rb") as stream:
        if b"#FORMAT=WebAnno" not in stream.read(32):
            return []
        return [line.rstrip() for line in stream if line.startswith(b"#Text=")]
