"""The run directory: its file names, and the contents of `run.json`. No torch."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.runs.paths import decode_paths, encode_paths
from graph_ner.utils.files import read_lines, read_text, write_text
from graph_ner.utils.terminal import get_program_command

FORMAT_VERSION = 2
METADATA_FILE = "run.json"
TOKENIZER_FILE = "tokenizer.safetensors"
REPLACEMENT_DIRECTORY = ".replacement"

JsonModel = TypeVar("JsonModel", bound=BaseModel)


def _migrate_config(values: Any) -> Any:
    """Format 1 stored no `preprocessing_version`."""
    return {"preprocessing_version": 1} | values if isinstance(values, dict) else values


StoredConfig = Annotated[Config, BeforeValidator(_migrate_config)]


class RunMetadata(BaseModel):
    """The contents of `run.json`."""

    format_version: int = FORMAT_VERSION
    config: StoredConfig
    """Every option, with the defaults filled in."""
    corpus: str
    trees: str | None
    """Where the training trees came from; see `Corpus.trees`."""
    raw_trees: str | None
    """Where a sentence without a tree gets one."""
    fingerprints: dict[str, str]
    """Of the data, and of what the run needs from outside its directory."""
    has_tokenizer: bool = False
    """Whether the run has a tokeniser file. Without one, spaCy's tokeniser is used unchanged."""
    path_index: str | None = None
    """The key of the run's absolute paths in the local index; see `graph_ner.runs.paths`."""
    finished: bool = False


@dataclass(frozen=True)
class ModelPaths:
    """The files of one network in a run: the entity `model`, or the built-in `parser`."""

    directory: Path
    name: str

    @property
    def metadata_file(self) -> Path:
        return self.directory / f"{self.name}.json"

    @property
    def weights(self) -> Path:
        return self.directory / f"{self.name}.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.directory / f"{self.name}-resume.safetensors"

    @property
    def metrics(self) -> Path:
        return self.directory / (
            "metrics.jsonl" if self.name == "model" else "parser-metrics.jsonl"
        )

    @property
    def files(self) -> list[Path]:
        return [self.metadata_file, self.weights, self.checkpoint, self.metrics]

    def read_history(self) -> list[dict[str, Any]]:
        """Return the rows of `metrics`; none before the first epoch has ended."""
        if not self.metrics.exists():
            return []
        try:
            return [json.loads(line) for _, line in read_lines(self.metrics)]
        except ValueError as error:
            raise GraphNerError(f"{self.metrics} is damaged: {error}") from None


def list_run_files(directory: Path) -> list[Path]:
    """List all that training may write in `directory`. `run.json`, which marks a run, is last."""
    networks = [*ModelPaths(directory, "parser").files, *ModelPaths(directory, "model").files]
    return [*networks, directory / TOKENIZER_FILE, directory / METADATA_FILE]


def find_best_epoch(history: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """Return the row of `history` whose weights are kept.

    Of tied rows it is the last, so that a model that finds nothing on dev yet still advances.
    """
    return max(reversed(history), key=lambda row: row["f1"])


def _get_final_directory(directory: Path) -> Path:
    return directory.parent if directory.name == REPLACEMENT_DIRECTORY else directory


@dataclass(frozen=True)
class Run:
    """A run directory with its metadata, whose paths are resolved."""

    directory: Path
    metadata: RunMetadata

    @classmethod
    def open(cls, directory: str | Path) -> "Run":
        """Read the run in `directory`. Raise `GraphNerError` if it is absent, damaged or newer."""
        directory = Path(directory)
        if not directory.is_dir():
            raise GraphNerError(f"{directory}: no such run directory")
        path = directory / METADATA_FILE
        if not path.is_file():
            nested_runs = sorted(
                str(run_file.parent) for run_file in directory.glob(f"*/{METADATA_FILE}")
            )
            hint = f" It holds these runs: {', '.join(nested_runs[:5])}" if nested_runs else ""
            raise GraphNerError(f"{directory} is not a run: it has no {METADATA_FILE}.{hint}")
        version = read_json_model(path, _FormatVersion).format_version
        if version > FORMAT_VERSION:
            raise GraphNerError(
                f"{directory} has format {version}, and this graph-ner reads up to "
                f"{FORMAT_VERSION}. Upgrade graph-ner to open it."
            )
        stored = read_json_model(path, RunMetadata).model_dump()
        return cls(directory, RunMetadata(**decode_paths(stored, _get_final_directory(directory))))

    def save(self) -> None:
        """Write `run.json` atomically, with its paths in their stored form."""
        stored = encode_paths(self.metadata.model_dump(), _get_final_directory(self.directory))
        write_text(self.directory / METADATA_FILE, json.dumps(stored, indent=2) + "\n")

    @property
    def config(self) -> Config:
        return self.metadata.config

    @property
    def trees(self) -> str | None:
        return self.metadata.trees

    @property
    def model(self) -> ModelPaths:
        return ModelPaths(self.directory, "model")

    @property
    def parser(self) -> ModelPaths:
        return ModelPaths(self.directory, "parser")

    @property
    def history(self) -> list[dict[str, Any]]:
        """One row an epoch: epoch, loss, seconds, and precision, recall and f1 on dev."""
        return self.model.read_history()


def format_resume_hint(directory: Path) -> str:
    """Return the end of a sentence that gives the command to resume `directory`."""
    command = f"{get_program_command()} --mode train --resume --out {shlex.quote(str(directory))}"
    return f"resume with: {command}"


class _FormatVersion(BaseModel):
    format_version: int


def read_json_model(path: Path, model_class: type[JsonModel]) -> JsonModel:
    """Parse the file `path` as `model_class`. Raise `GraphNerError` if it is invalid."""
    try:
        return model_class.model_validate(json.loads(read_text(path)))
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise GraphNerError(f"{path} is damaged: {cause}")
