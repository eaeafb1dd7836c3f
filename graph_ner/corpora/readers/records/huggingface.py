"""Parquet and Arrow files, as Hugging Face `datasets` writes them."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graph_ner.corpora.readers.records.annotation_schema import Record
from graph_ner.corpora.readers.records.reader import convert_records
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence

ARROW_FILE_MAGIC = b"ARROW1"
ARROW_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_dataset_file(source: Source) -> Iterator[Sentence]:
    """Read `source`, a .parquet or .arrow file. Each row is converted like a JSON record.

    Raises:
        GraphNerError: The file is corrupt, a row is malformed, or integer tags have no names.
    """
    rows, metadata = _read_table(source.path)
    values = ((f"{source.path} (row {number})", row) for number, row in enumerate(rows, 1))
    return convert_records(values, source, _parse_features(metadata))


def _read_table(path: Path) -> tuple[list[Record], dict[bytes, bytes]]:
    """Read the rows and the schema metadata."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            header = stream.read(64)
            stream.seek(0)
            if header.startswith(b"version https://git-lfs"):
                raise GraphNerError(f"{path}: a Git LFS pointer, not the data. Run: git lfs pull")
            if path.suffix.lower() == ".parquet":
                table = pyarrow.parquet.ParquetFile(stream).read(use_threads=False)
            elif header.startswith(ARROW_FILE_MAGIC):
                table = pyarrow.ipc.open_file(stream).read_all()
            else:  # `save_to_disk` writes the streaming format
                table = pyarrow.ipc.open_stream(stream).read_all()
                # pyarrow accepts a stream that is truncated between two record batches.
                stream.seek(-len(ARROW_END_OF_STREAM), os.SEEK_END)
                if stream.read() != ARROW_END_OF_STREAM:
                    raise ValueError("it is truncated: the end-of-stream marker is missing")
        table.validate(full=True)
        return table.to_pylist(), table.schema.metadata or {}
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0][:160]
        raise GraphNerError(f"{path}: not a readable {path.suffix} file: {cause}") from None


def _parse_features(metadata: dict[bytes, bytes]) -> Any:
    try:
        return json.loads(metadata[b"huggingface"])["info"]["features"]
    except (KeyError, TypeError, ValueError):
        return None
