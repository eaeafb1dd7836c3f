"""The registry of built-in models. It is outside `models` so that listing imports no torch."""

from typing import Any, NamedTuple

from graph_ner.config import ComputeOptions, Config
from graph_ner.errors import create_unknown_name_error


class ModelEntry(NamedTuple):
    """A built-in value of `--model`."""

    location: str
    """A cell, encoder or model class, as module:Class below `graph_ner.models`."""
    description: str
    """One line for `--mode models`."""
    defaults: dict[str, Any]
    """Options that differ from the general defaults, unless the user sets them."""


BILSTM_DEFAULTS = {"hidden": 128, "layers": 2, "learning_rate": 4e-3}
SPAN_MODEL_DEFAULTS = {"hidden": 96, "layers": 1, "dropout": 0.3, "learning_rate": 4e-3}
PLUS_DEFAULTS = SPAN_MODEL_DEFAULTS | {"batch_size": 16, "case_augmentation": 0.2}
STUDENT_DEFAULTS = {"hidden": 128, "dropout": 0.2, "batch_size": 32}
"""For `brnn-plus`, which with a teacher has so much text that it would underfit."""
TREELESS_MODEL = "brnn-plus"
"""The default for a corpus without trees, and for a student."""
PARSER_DEFAULTS = {"hidden": 128, "layers": 2, "dropout": 0.2, "learning_rate": 5e-3}
GNN_DEFAULTS = {"layers": 3}

MODELS = {
    "brnn-cnn": ModelEntry("cells:ReluCell", "the paper's BRNN with a character CNN (default)", {}),
    "brnn": ModelEntry("cells:ReluCell", "the paper's BRNN", {"characters": False}),
    "brnn-plus": ModelEntry(
        "plus:BrnnPlus",
        "a BRNN over a BiLSTM, with its own parser and candidates beyond the tree",
        PLUS_DEFAULTS,
    ),
    "span": ModelEntry(
        "span_classifier:SpanClassifier",
        "a BiLSTM span classifier that nests and uses no tree",
        SPAN_MODEL_DEFAULTS,
    ),
    "joint-parser": ModelEntry(
        "joint:JointParser",
        "the built-in parser with entities in its labels (Finkel and Manning)",
        BILSTM_DEFAULTS | {"dropout": 0.2},
    ),
    "sequential": ModelEntry(
        "taggers:SequentialTagger",
        "a BiLSTM with a softmax over BIOES tags; no tree",
        BILSTM_DEFAULTS,
    ),
    "bilstm-cnn-crf": ModelEntry(
        "taggers:CrfTagger",
        "a BiLSTM-CNN with capitalisation and a CRF; no tree (Chiu and Nichols)",
        BILSTM_DEFAULTS,
    ),
    "tree-lstm": ModelEntry("tree_cells:TreeLstmCell", "a bidirectional child-sum Tree-LSTM", {}),
    "tree-gru": ModelEntry("tree_cells:TreeGruCell", "a bidirectional child-sum Tree-GRU", {}),
    "brnn-sided": ModelEntry(
        "tree_cells:SidedCell", "a BRNN with separate weights for left and right children", {}
    ),
    "gcn": ModelEntry("gnns:Gcn", "a graph convolutional network", GNN_DEFAULTS),
    "gat": ModelEntry("gnns:Gat", "a graph attention network (GATv2)", GNN_DEFAULTS),
    "sage": ModelEntry("gnns:Sage", "GraphSAGE, with the mean of the neighbours", GNN_DEFAULTS),
    "gin": ModelEntry("gnns:Gin", "a graph isomorphism network", GNN_DEFAULTS),
    "rgcn": ModelEntry(
        "gnns:Rgcn", "a relational GCN, with weights for each kind of edge", GNN_DEFAULTS
    ),
    "ggnn": ModelEntry(
        "gnns:Ggnn", "a gated graph network, whose rounds share one GRU", GNN_DEFAULTS
    ),
}


def is_custom_model(model: str) -> bool:
    """Return whether the `--model` value `model` is a user's `module:Class`."""
    return ":" in model


def get_model_entry(model: str) -> ModelEntry:
    """Return the entry named `model`, or raise `GraphNerError` with the nearest name."""
    if model not in MODELS:
        raise create_unknown_name_error("model", model, MODELS)
    return MODELS[model]


def apply_model_defaults(config: Config) -> Config:
    """Return `config` with its model's defaults for the options that are not set."""
    if config.has_teacher and "model" not in config.model_fields_set:
        config = config.replace(model=TREELESS_MODEL)
    defaults = {} if is_custom_model(config.model) else get_model_entry(config.model).defaults
    if config.encoder:  # its features are computed once, from the original capitalisation
        defaults = defaults | {"case_augmentation": 0}
    if config.has_teacher and config.model == TREELESS_MODEL:
        defaults = defaults | STUDENT_DEFAULTS
    return Config.parse(defaults | config.model_dump(exclude_unset=True))


def create_parser_config(config: Config) -> Config:
    """Return the options of the separate parser for `config`, as `parser.json` stores them."""
    inherited = config.model_dump(
        include={*ComputeOptions.model_fields, "seed", "batch_size", "patience"}
    )
    return Config.parse(
        inherited | PARSER_DEFAULTS | {"epochs": config.parser_epochs or config.epochs}
    )
