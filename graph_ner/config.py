"""The options of a training run, which define both the command-line flags and the TOML keys.

The docstring of a field is its `--help` text, and that of a class is the title of its group.
"""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.utils.files import read_text

SHIPPED_CONFIGS = Path(__file__).parent / "configs"
PATH_OPTIONS = (
    *("data", "train", "dev", "test", "vectors", "encoder", "parser_from", "tag_names"),
    *("unlabeled", "teacher", "teacher_encoder", "init_from"),
)
HUB_PREFIX, SPACY_PREFIX = "hf:", "spacy:"
PREPROCESSING_VERSION = 2
INTERNAL_OPTIONS = frozenset({"preprocessing_version"})
"""Stored with a run, and not offered on the command line."""


class Options(BaseModel):
    """An immutable group of validated options, which rejects unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], location: str = "") -> Self:
        """Validate and convert `values`.

        Args:
            values: The options by name, with `-` or `_` between words.
            location: The file or table that `values` came from; the prefix of an error message.

        Raises:
            GraphNerError: A key is unknown or a value is invalid.
        """
        prefix = f"{location}: " if location else ""
        values = {
            key.replace("-", "_"): str(value) if isinstance(value, Path) else value
            for key, value in values.items()
        }
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            detail = error.errors()[0]
            name = ".".join(map(str, detail["loc"]))
            if detail["type"] == "extra_forbidden":
                raise GraphNerError(
                    f"{prefix}{create_unknown_name_error('option', name, cls.model_fields)}"
                ) from None
            reason = detail["msg"][0].lower() + detail["msg"][1:]
            raise GraphNerError(f"{prefix}{name} = {detail['input']!r}: {reason}") from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes`. Options that were unset stay unset."""
        return self.parse({**self.model_dump(exclude_unset=True), **changes})


class DataOptions(Options):
    """Data options."""

    data: str | None = None
    """a corpus directory or file; by default the shipped sample"""
    train: str | list[str] | None = None
    """a training file or directory, which overrides the one in --data; may be repeated"""
    dev: str | None = None
    """the development file; by default 10% of train is held out"""
    test: str | None = None
    """the test file"""
    trees: str | None = None
    """the tree source: corpus, gold or auto (CoNLL-2012), spacy[:MODEL], builtin,
    right-branching or balanced; by default corpus, or spacy if the corpus has no trees"""
    lang: str = "en"
    """the language code, which selects the tokeniser, the spaCy parser and the vectors"""
    encoding: str = "utf-8"
    """the text encoding of the data files"""
    tag_column: int | None = Field(None, ge=1)
    """the 1-based index of the tag column to read, in a file that has several"""
    token_column: int | None = Field(None, ge=1)
    """the 1-based index of the token column, in a column file"""
    text_key: str | None = None
    """the key of the annotated text, in JSON records with several text fields"""
    entity_key: str | None = None
    """the annotation key, control or layer to read, in a file that has several"""
    tag_names: str | None = None
    """the names of integer tags in index order: comma-separated, or a file with one per line"""
    preprocessing_version: int = Field(PREPROCESSING_VERSION, ge=1, le=PREPROCESSING_VERSION)
    """Stored in a run, so that it keeps the dev split and subwords that it was trained with."""

    @property
    def train_paths(self) -> list[str]:
        """The values of `train`, as a list."""
        return [self.train] if isinstance(self.train, str) else list(self.train or ())

    @property
    def corpus_path(self) -> str | None:
        """The path that names the training corpus; None for the shipped sample."""
        return self.data or next(iter(self.train_paths), None)


class ModelOptions(Options):
    """Model options."""

    model: str = "brnn-cnn"
    """a name from --mode models, or a custom cell, encoder or model as module:Class;
    brnn-plus replaces the default for a corpus without trees and for a teacher's student"""
    hidden: int = Field(256, ge=4, le=8192)
    """the hidden state size, per direction"""
    layers: int = Field(1, ge=1, le=64)
    """the number of stacked layers; for a GNN, of message-passing rounds"""
    dropout: float = Field(0.35, ge=0, lt=1)
    """the dropout rate on tags, words and hidden states"""
    word_dropout: float = Field(0.8, ge=0, lt=1)
    """the probability that training replaces a word of frequency 1 with the unknown word;
    lower for more frequent words"""
    vectors: str | None = None
    """pretrained word vectors: a GloVe, word2vec or fastText text file, a spaCy package, or none;
    by default the language's large spaCy model, if it is installed"""
    encoder: str | None = None
    """a Hugging Face encoder, as a hub name or a directory, for models that have a BiLSTM"""
    encoder_revision: str | None = None
    """the hub revision of --encoder; by default the latest, whose commit the run records"""
    fine_tune: bool = False
    """update the weights of --encoder; by default it is frozen and its features are cached"""
    lexicon: dict[str, str] = Field(
        default_factory=dict,
        json_schema_extra={"metavar": "NAME=FILE", "example": "person=people.txt"},
    )
    """a lexicon file with one entry per line; may be repeated"""
    decode: Literal["flat", "nested", "per-type"] | None = None
    """flat outputs no nested entities, as in the paper; nested does; per-type does for the types
    that nest in the training data; by default inferred from the training data"""
    tokenizer: Literal["learned", "spacy"] = "learned"
    """for raw text: learned adapts spaCy's token boundaries to those of the corpus"""
    parser: bool | None = None
    """train the built-in parser, which parses raw text; by default if the model requires it"""
    parser_from: str | None = None
    """copy the built-in parser from this run directory instead of training one"""
    parser_epochs: int | None = Field(None, ge=1)
    """the number of epochs for the built-in parser; by default --epochs"""


class VariantOptions(Options):
    """Ablation and variant options."""

    directions: Literal["both", "up", "down"] = "both"
    """the directions of propagation over the tree"""
    siblings: bool = True
    """include the states of a node's siblings in the output layer's input"""
    binarize: bool = True
    """binarise the trees"""
    tags: bool = True
    """input: part-of-speech tags and phrase labels"""
    words: bool = True
    """input: word vectors, pretrained and learned"""
    characters: bool = True
    """input: the character CNN, in models that have one"""
    head_words: bool = True
    """input: the head words of a node and its siblings"""
    sentence_mean: bool = True
    """input: the sentence's mean word vector"""
    tree_hidden: int = Field(64, ge=4, le=8192)
    """brnn-plus: the size of a tree state; --hidden and --layers apply to its BiLSTM"""
    extra_width: int | None = Field(None, ge=0, le=200)
    """brnn-plus: the maximum length in tokens of a candidate span that is not a tree node;
    by default 4, and up to 10 for a corpus of long names"""
    own_trees: float = Field(0.3, ge=0, le=1)
    """brnn-plus: the fraction of batches that train on the model's predicted trees"""
    residual: bool = True
    """GNNs: add a residual connection around each layer"""
    sibling_edges: bool = False
    """GNNs: add edges between siblings"""
    next_word_edges: bool = False
    """GNNs: add edges between adjacent words"""


class TrainingOptions(Options):
    """Training options."""

    epochs: int | None = Field(None, ge=1)
    """the maximum number of epochs; by default 10, and more for a small corpus"""
    patience: int = Field(5, ge=1)
    """early stopping: the number of epochs without a better dev score"""
    batch_size: int = Field(32, ge=1)
    """the number of sentences per batch"""
    learning_rate: float = Field(2e-3, gt=0)
    """the peak learning rate, reached after warm-up and then decayed to zero"""
    case_augmentation: float = Field(0, ge=0, le=1)
    """the fraction of training sentences that are put in lower or title case;
    above 0, the model reads an all-caps sentence in lower case"""
    seed: int = Field(0, ge=0, lt=2**32)
    """the random seed"""


class TransferOptions(Options):
    """Teacher and warm-start options."""

    unlabeled: str | list[str] | None = Field(None, json_schema_extra={"nargs": "+"})
    """text files or directories for the teacher to label, read as --mode predict reads them"""
    max_unlabeled_tokens: int = Field(1_000_000, ge=1)
    """the limit on the tokens that are read from --unlabeled"""
    teacher: str | None = None
    """the model that labels --unlabeled: a run directory, hf:NAME or spacy:MODEL"""
    teacher_encoder: str | None = None
    """a Hugging Face encoder, over which a teacher is first trained on the corpus"""
    teacher_types: dict[str, str] = Field(
        default_factory=dict, json_schema_extra={"metavar": "OLD=NEW", "example": "PER=person"}
    )
    """rename a type of --teacher, or drop it with OLD=O; may be repeated"""
    init_from: str | None = None
    """start from the weights and the architecture of this run directory"""
    keep_types: bool = False
    """keep the types of --init-from that the corpus lacks: that run labels them in the corpus,
    and is the teacher on --unlabeled or else on its own training text"""

    @property
    def unlabeled_paths(self) -> list[str]:
        """The values of `unlabeled`, as a list."""
        return [self.unlabeled] if isinstance(self.unlabeled, str) else list(self.unlabeled or ())

    @property
    def has_teacher(self) -> bool:
        """Whether `teacher` or `teacher_encoder` is set."""
        return bool(self.teacher or self.teacher_encoder)

    @property
    def replays_source(self) -> bool:
        """Whether the run of `init_from` is the teacher, in order to keep its types."""
        return self.keep_types and self.teacher is not None and self.teacher == self.init_from


class ComputeOptions(Options):
    """Hardware options."""

    schedule: Literal["topo", "levels"] | None = None
    """the propagation schedule: topo runs dgl.prop_nodes_topo and is the default for training
    on a CPU; levels is faster, and the default for tagging, on other devices and under torchrun"""
    device: str = "cpu"
    """a torch device, such as cuda"""
    precision: Literal["fp32", "bf16"] | None = None
    """the precision of matrix products; by default bf16 if the hardware supports it"""
    threads: int | None = Field(None, ge=1, le=1024)
    """the number of CPU threads of this process"""


class Config(
    ComputeOptions, TransferOptions, TrainingOptions, VariantOptions, ModelOptions, DataOptions
):
    """All options of a run, in one flat namespace."""

    @property
    def data_options(self) -> DataOptions:
        """The options that decide how the corpus is read."""
        return DataOptions.parse(self.model_dump(include=set(DataOptions.model_fields)))

    @property
    def learns_from_teacher_only(self) -> bool:
        """Whether the run has a teacher and no training corpus."""
        return self.has_teacher and not self.corpus_path

    @property
    def scores_agreement(self) -> bool:
        """Whether dev is text that the teacher labelled, so that its scores are no accuracy."""
        return self.learns_from_teacher_only and not self.dev

    @property
    def dev_score_name(self) -> str:
        """What a message calls the F1 on dev."""
        return "agreement with the teacher" if self.scores_agreement else "dev F1"

    @property
    def model_name(self) -> str:
        """The value of `model` without the module of a user's class."""
        return self.model.rpartition(":")[2]


def split_teacher_prefix(teacher: str) -> tuple[str, str]:
    """Return the prefix of a `--teacher` value, which is empty for a run, and the remainder.

    >>> split_teacher_prefix("hf:dslim/distilbert-NER"), split_teacher_prefix("runs/large")
    (('hf:', 'dslim/distilbert-NER'), ('', 'runs/large'))
    """
    prefix = next((p for p in (HUB_PREFIX, SPACY_PREFIX) if teacher.startswith(p)), "")
    return prefix, teacher.removeprefix(prefix)


def find_config_file(name: str | Path, shipped_directory: Path = SHIPPED_CONFIGS) -> Path:
    """Return the file `name` if it exists, or else `name.toml` in `shipped_directory`.

    Raises:
        GraphNerError: Neither exists.
    """
    if Path(name).exists():
        return Path(name)
    paths = {path.stem: path for path in sorted(shipped_directory.glob("*.toml"))}
    if str(name) not in paths:
        raise GraphNerError(f"{name}: no such file. The shipped configs are: {', '.join(paths)}.")
    return paths[str(name)]


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the UTF-8 TOML file `path`. Raise `GraphNerError` if it is unreadable or invalid."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GraphNerError(f"{path}: not valid TOML: {error}") from None


def read_config(name: str | Path) -> dict[str, Any]:
    """Return the validated options that a config sets, with paths resolved against its directory.

    Args:
        name: A TOML file, or the name of a shipped config.

    Raises:
        GraphNerError: The file is missing, or a key or value is invalid.
    """
    path = find_config_file(name)
    values = Config.parse(read_toml(path), str(path)).model_dump(exclude_unset=True)
    return resolve_paths(values, path.parent, include_model=True)


def resolve_paths(
    values: Mapping[str, Any], directory: Path, *, include_model: bool = False
) -> dict[str, Any]:
    """Return a copy of `values` in which each path that exists is absolute.

    Any other value is unchanged: it may be a package name, a hub name, or a path relative to the
    working directory.

    Args:
        values: Validated options by name. `PATH_OPTIONS` and `lexicon` hold paths.
        directory: The base of relative paths.
        include_model: Also resolve the file of a `model` of the form `file.py:Class`.
    """

    def resolve(value: Any) -> Any:
        if isinstance(value, list):
            return [resolve(item) for item in value]
        if isinstance(value, dict):
            return {name: resolve(item) for name, item in value.items()}
        if isinstance(value, str) and value != "none":
            path = directory / Path(value).expanduser()
            # Unlike `Path.exists`, this accepts a `tag_names` list that is too long for a path.
            return str(path.resolve()) if os.path.exists(path) else value  # noqa: PTH110
        return value

    resolved = {
        name: resolve(value) if name in (*PATH_OPTIONS, "lexicon") else value
        for name, value in values.items()
    }
    if teacher := values.get("teacher"):
        prefix, name = split_teacher_prefix(teacher)
        resolved["teacher"] = prefix + resolve(name) if name else teacher
    if include_model and "model" in values:
        module, _, class_name = values["model"].rpartition(":")
        file = directory / Path(module.removesuffix(".py") + ".py").expanduser()
        if module and file.is_file():
            resolved["model"] = f"{file.resolve()}:{class_name}"
    return resolved
