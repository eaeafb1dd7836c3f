"""An in-memory copy of a run's files, for serializing a model without its directory. No torch."""

import io
import json
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ValidationError

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.runs.paths import encode_paths
from graph_ner.runs.run_directory import METADATA_FILE, ModelPaths, Run, list_run_files
from graph_ner.utils.files import write_atomically

if TYPE_CHECKING:
    from graph_ner.inference.tagger import Tagger


class _VocabularyTypes(BaseModel):
    types: list[str]


class _ModelTypes(BaseModel):
    vocabulary: _VocabularyTypes


@dataclass(frozen=True)
class RunSnapshot:
    """The contents of a run directory.

    Attributes:
        files: The bytes of each file, by its path relative to the run directory.
        source_directory: Where they were read, if they came from disk. It is not serialized.
    """

    files: dict[str, bytes] = field(repr=False)
    source_directory: Path | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RunSnapshot, (self.files,)

    @classmethod
    def from_disk(cls, directory: Path) -> Self:
        """Read a run directory.

        Raises:
            GraphNerError: `directory` is not a readable run.
        """
        record = Run.open(directory).metadata
        paths = {name: directory / name for name in _list_file_names()}
        try:
            files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
        except OSError as error:
            raise GraphNerError(f"cannot read {error.filename}: {error.strerror}") from None
        if record.path_index:  # index the paths as they resolve now, in case the run was moved
            files[METADATA_FILE] = json.dumps(encode_paths(record.model_dump(), directory)).encode()
        return cls(files, directory.absolute())

    def to_disk(self, directory: Path) -> None:
        """Write the run to `directory`, and delete the other files of a run that was there."""
        self._write_files(directory)
        if (run := Run.open(directory)).metadata.path_index:
            run.save()  # makes the stored paths relative to `directory`

    def _write_files(self, directory: Path) -> None:
        for name in _list_file_names():
            if name in self.files:
                with write_atomically(directory / name) as temporary_path:
                    temporary_path.write_bytes(self.files[name])
            else:
                (directory / name).unlink(missing_ok=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read the output of `to_bytes`. Nothing is unpickled or written.

        Raises:
            GraphNerError: `data` is not an uncompressed ZIP archive of a run's files alone.
        """
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                allowed_names = _list_file_names()
                for member in archive.infolist():
                    if member.filename not in allowed_names:
                        raise ValueError(f"unexpected file {member.filename!r}")
                    if member.compress_type != zipfile.ZIP_STORED:  # bounds the size by len(data)
                        raise ValueError(f"{member.filename} is compressed")
                files = {name: archive.read(name) for name in set(archive.namelist())}
            if METADATA_FILE not in files:
                raise ValueError(f"{METADATA_FILE} is missing")
        except (zipfile.BadZipFile, ValueError, EOFError, RuntimeError) as error:
            raise GraphNerError(f"the bytes are not a serialized graph-ner run: {error}") from None
        return cls(files)

    def to_bytes(self) -> bytes:
        """Return the files as a ZIP archive. Equal runs give equal bytes."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in sorted(self.files.items()):
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()

    def read_types(self) -> list[str]:
        """Return the entity types, without loading the model.

        Raises:
            GraphNerError: The model's description is missing or invalid.
        """
        name = ModelPaths(Path(), "model").metadata_file.name
        try:
            return _ModelTypes.model_validate_json(self.files.get(name, b"")).vocabulary.types
        except ValidationError:
            raise GraphNerError(f"the run's {name} is missing or damaged") from None

    def load_tagger(self, **options: Any) -> "Tagger":
        """Load a tagger that needs no run directory afterwards.

        Args:
            **options: Keywords of `graph_ner.load`.
        """
        if self.source_directory and self._is_equal_to_directory(self.source_directory):
            return _load_with_parser(self.source_directory, options)
        with tempfile.TemporaryDirectory(prefix="graph-ner-run-") as directory:
            self._write_files(Path(directory))
            return _load_with_parser(Path(directory), options)

    def _is_equal_to_directory(self, directory: Path) -> bool:
        with suppress(GraphNerError):
            return self.from_disk(directory).files == self.files
        return False


def _list_file_names() -> list[str]:
    return [path.as_posix() for path in list_run_files(Path())]


def _load_with_parser(directory: Path, options: dict[str, Any]) -> "Tagger":
    tagger = graph_ner.load(directory, **options)
    tagger.preload_parser()
    return tagger
