"""Storage of an experiment's runs and scores. Runs are content-addressed, so rows share them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import xxhash
from pydantic import BaseModel

from graph_ner.errors import GraphNerError
from graph_ner.runs.locking import RESUME_MUTABLE_OPTIONS
from graph_ner.runs.run_directory import Run, RunMetadata, read_json_model
from graph_ner.scoring.scores import Counts

RESULT_PREFIX = "scores-"
# A resumed run may change these, but rows that differ in them are measured separately.
MEASURED_OPTIONS = {"schedule", "device", "precision"}


class Result(BaseModel):
    """One run's scores on one split, stored as `scores-SPLIT-HASH.json`.

    Attributes:
        split_fingerprint: The hash of the split's sentences.
        train_trees: The tree source in training; None for a model that uses no trees.
        test_trees: The tree source in scoring.
        parameters: The parameter count, without the word embedding table.
        training_seconds: The wall-clock time of the entity model's epochs.
        cpu_seconds: The CPU time of training and its preparation; None for a resumed run.
        tokens_per_second: The tagging throughput with warm caches.
        outermost: The counts over outermost entities only.
        notes: Notes from evaluation, for the report.
        sentences: The correct, predicted and gold entity counts of each sentence.
    """

    split_fingerprint: str
    train_trees: str | None
    test_trees: str | None
    parameters: int
    training_seconds: float
    cpu_seconds: float | None = None
    tokens_per_second: float
    outermost: Counts
    notes: list[str]
    sentences: list[tuple[int, int, int]]

    @property
    def total(self) -> Counts:
        """The counts summed over the sentences."""
        return Counts(*map(sum, zip(*self.sentences, strict=True)))


def get_run_identity(metadata: RunMetadata) -> dict[str, Any]:
    """Return the parts of `metadata` that determine the weights. Files count by hash, not path."""
    options = metadata.config.model_dump(exclude=RESUME_MUTABLE_OPTIONS - MEASURED_OPTIONS)
    if not metadata.config.encoder:  # its other effect, the dev split, shows in the fingerprints
        del options["preprocessing_version"]
    return {"options": options, "fingerprints": metadata.fingerprints}


@dataclass(frozen=True)
class Job:
    """One seed of one row: a run to train, and a split to score it on.

    Attributes:
        metadata: The planned content of `run.json`.
        directory: The run directory.
        split: The name of the split.
        split_fingerprint: The hash of the split's sentences.
    """

    metadata: RunMetadata
    directory: Path
    split: str
    split_fingerprint: str

    @classmethod
    def create(
        cls, output_directory: Path, metadata: RunMetadata, split: str, split_fingerprint: str
    ) -> Self:
        """Return the job whose run is in `output_directory`, reusing a run of the same identity."""
        directory = _find_run_directory(output_directory / "runs", metadata)
        return cls(metadata, directory, split, split_fingerprint)

    @property
    def result_path(self) -> Path:
        """The file that stores the `Result`."""
        return self.directory / f"{RESULT_PREFIX}{self.split}-{self.split_fingerprint[:8]}.json"

    def read_result(self) -> Result | None:
        """Return the stored result, or None unless the run is finished and both hashes match."""
        with suppress(GraphNerError):
            saved = Run.open(self.directory).metadata
            if saved.finished and get_run_identity(saved) == get_run_identity(self.metadata):
                result = read_json_model(self.result_path, Result)
                return result if result.split_fingerprint == self.split_fingerprint else None
        return None


def _find_run_directory(parent: Path, metadata: RunMetadata) -> Path:
    config, identity = metadata.config, get_run_identity(metadata)
    model = re.sub(r"[^\w.-]+", "-", config.model_name)
    stem = f"{model}-{config.layers}x{config.hidden}-seed{config.seed}"
    # Saved metadata is compared first, since a later version's new option changes every hash.
    for directory in sorted(parent.glob(f"{stem}-*")):
        with suppress(GraphNerError):
            if get_run_identity(Run.open(directory).metadata) == identity:
                return directory
    digest = xxhash.xxh3_64_hexdigest(json.dumps(identity, sort_keys=True).encode())
    return parent / f"{stem}-{digest[:10]}"
