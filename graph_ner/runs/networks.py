"""Saving a network to its files in a run, and rebuilding it from them."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from torch import Tensor

from graph_ner.errors import GraphNerError
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.build import build_model
from graph_ner.models.model import Model
from graph_ner.models.parser import Parser
from graph_ner.runs.paths import strip_directories
from graph_ner.runs.run_directory import (
    ModelPaths,
    StoredConfig,
    format_resume_hint,
    read_json_model,
)
from graph_ner.runs.tensors import load_tensors, save_tensors
from graph_ner.scoring.calibration import Calibration
from graph_ner.utils.files import hash_files, write_text
from graph_ner.vectors import Vectors


class ModelMetadata(BaseModel):
    """The contents of `model.json` or `parser.json`."""

    config: StoredConfig
    vocabulary: Vocabulary


def save_model_metadata(paths: ModelPaths, model: Model) -> None:
    """Write the options and vocabulary of `model` to `paths`, without directory names."""
    metadata = ModelMetadata(config=model.config, vocabulary=model.vocabulary)
    write_text(paths.metadata_file, json.dumps(strip_directories(metadata.model_dump())))


def read_vocabulary(paths: ModelPaths) -> Vocabulary | None:
    """Return the vocabulary of an interrupted network, or None if `paths` has no checkpoint."""
    if not paths.checkpoint.exists():
        return None
    return read_json_model(paths.metadata_file, ModelMetadata).vocabulary


def save_weights(paths: ModelPaths, model: Model) -> None:
    """Write the weights and calibration of `model`, tied by a hash to the metadata in `paths`."""
    header = {"description": hash_files(paths.metadata_file), "calibration": model.calibration}
    save_tensors(paths.weights, model.state_dict(), header)


def set_weights(model: Model, weights: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """Load `weights`, and the calibration from the `header` of their file, into `model`."""
    model.load_state_dict(weights)
    model.calibration = Calibration(*header["calibration"])


def load_network(paths: ModelPaths, vectors: Vectors | None, options: Mapping[str, Any]) -> Model:
    """Rebuild a saved network, in eval mode.

    Args:
        paths: Its files.
        vectors: The run's word vectors.
        options: Override the saved ones: the hardware, and the locations of class and encoder.

    Raises:
        GraphNerError: A file is missing or damaged, or the weights do not fit the class.
    """
    if not paths.weights.exists():
        raise GraphNerError(
            f"{paths.directory} has no {paths.weights.name}. If its training was stopped early, "
            + format_resume_hint(paths.directory)
        )
    weights, header = load_tensors(paths.weights)
    metadata = read_json_model(paths.metadata_file, ModelMetadata)
    if header["description"] != hash_files(paths.metadata_file):
        raise GraphNerError(f"{paths.metadata_file} is damaged: it does not belong to the weights")
    config = metadata.config.replace(**options)
    model = (
        Parser(config=config, vocabulary=metadata.vocabulary, vectors=vectors)
        if paths.name == "parser"
        else build_model(config, metadata.vocabulary, vectors)
    )
    try:
        set_weights(model, weights, header)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise GraphNerError(f"{paths.weights} does not fit {config.model}: {cause}") from None
    return model.to(config.device).eval()
