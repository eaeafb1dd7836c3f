"""Builds a network from a registered model name or a user's `module:Class`."""

import importlib
import inspect
from pathlib import Path
from typing import TypeAlias

from graph_ner.config import Config
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.cells import Cell
from graph_ner.models.encoders import Encoder
from graph_ner.models.model import Model
from graph_ner.models.node_classifier import NodeClassifier
from graph_ner.models.user_modules import import_file
from graph_ner.registry import get_model_entry, is_custom_model
from graph_ner.utils.files import hash_files
from graph_ner.vectors import Vectors

ComponentClass: TypeAlias = type[Cell] | type[Encoder] | type[Model]
"""What `--model` names. A cell or an encoder runs inside a `NodeClassifier`."""


def load_component_class(model: str) -> ComponentClass:
    """Return the class that `model`, a value of `--model`, names.

    Raises:
        GraphNerError: The name is unknown, or the user's module cannot be imported.
    """
    if is_custom_model(model):
        return _load_user_class(model)
    module_name, class_name = get_model_entry(model).location.split(":")
    return getattr(importlib.import_module(f"graph_ner.models.{module_name}"), class_name)


def get_model_class(model: str) -> type[Model]:
    """Return the class of the network that `build_model` creates for the `--model` value."""
    component = load_component_class(model)
    return component if issubclass(component, Model) else NodeClassifier


def get_used_options(model: str) -> frozenset[str] | None:
    """Return the `MODEL_SPECIFIC_OPTIONS` that the `--model` value `model` reads.

    Returns:
        None for a user's class that receives the config and does not set `used_options` in its
        own body: it may read any option, whatever its base class declares.
    """
    component = load_component_class(model)
    is_declared = not is_custom_model(model) or "used_options" in vars(component)
    if component.receives_config and not is_declared:
        return None
    return get_model_class(model).used_options | component.used_options


def build_model(config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> Model:
    """Create the untrained network that `config.model` names, on the CPU.

    Args:
        config: The options, with the model's defaults applied.
        vocabulary: The result of the model class's `build_vocabulary`.
        vectors: Pretrained word vectors, if any.

    Raises:
        GraphNerError: The model cannot be loaded, or does not support the options.
    """
    component = load_component_class(config.model)
    if issubclass(component, Model):
        return component(config=config, vocabulary=vocabulary, vectors=vectors)
    return NodeClassifier(
        config=config, vocabulary=vocabulary, vectors=vectors, component=component
    )


def hash_class_source(model: str) -> str:
    """Return the hash of the file that defines the class that `model` names."""
    return hash_files(Path(inspect.getfile(load_component_class(model))))


def _load_user_class(model: str) -> ComponentClass:
    """The text before the colon is a file, with or without `.py`, or an importable module."""
    location, _, class_name = model.rpartition(":")
    file = Path(location if location.endswith(".py") else f"{location}.py")
    try:
        module = import_file(file) if file.is_file() else importlib.import_module(location)
    except Exception as error:
        raise GraphNerError(
            f"--model {model}: cannot import {location}: {type(error).__name__}: {error}"
        ) from error
    components = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Cell | Encoder | Model)
    }
    if class_name not in components:
        raise create_unknown_name_error(
            f"Cell, Encoder or Model class in {location}:", class_name, components
        )
    return components[class_name]
