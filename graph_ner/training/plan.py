"""Resolving the options into all that a run needs: data, trees and vectors. It prints nothing."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus
from graph_ner.corpora.loading import load_corpus
from graph_ner.errors import GraphNerError
from graph_ner.graphs.lexicons import read_lexicon
from graph_ner.inference.tree_resolver import (
    TrainingTrees,
    TreeResolver,
    check_tree_source,
    describe_ontonotes_overlap,
)
from graph_ner.models.build import get_model_class, hash_class_source
from graph_ner.models.compute import resolve_compute_options
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.plus import infer_extra_width
from graph_ner.registry import apply_model_defaults, is_custom_model
from graph_ner.runs.run_directory import Run, RunMetadata
from graph_ner.scoring.decoding import infer_decoding_mode
from graph_ner.sentence import Sentence, count_token_frequencies
from graph_ner.teaching.labeled_text import LabeledText
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.training.distillation import Distillation
from graph_ner.training.language import check_language, describe_vector_coverage
from graph_ner.training.trainer import compute_default_epochs
from graph_ner.utils.files import hash_files
from graph_ner.vectors import Vectors, find_default_vectors, load_vectors


@dataclass
class Plan:
    """A training run before its first epoch.

    Attributes:
        metadata: What `run.json` will hold, with every default resolved.
        train: The non-empty training sentences, with the trees of `trees.supervision`.
        dev: The same for dev.
        trees: The tree source for each purpose.
        vectors: The pretrained word vectors, if any.
        lexicons: The entries of each `--lexicon`, by name.
        summary: Lines that tell the user what was chosen.
        notes: Warnings for the user.
        source_trees: Where the trees of `train` come from, before `trees.train` is applied.
        source: The run of `--init-from`.
        kept_types: Those of its types that `--keep-types` adds to the corpus's.
        distillation: The teacher and its text.
        teacher_encoder: The encoder of `--teacher-encoder`, until the teacher is trained.
        labeled: The teacher's output, once it is computed.
    """

    metadata: RunMetadata
    train: list[Sentence]
    dev: list[Sentence]
    trees: TrainingTrees
    vectors: Vectors | None
    lexicons: dict[str, list[str]]
    summary: list[str]
    notes: list[str]
    source_trees: str | None = None
    source: RunTeacher | None = None
    kept_types: list[str] = field(default_factory=list)
    distillation: Distillation | None = None
    teacher_encoder: PretrainedEncoder | None = None
    labeled: LabeledText | None = None

    @property
    def gold(self) -> list[Sentence]:
        """`train`, unless that is a stand-in for a missing corpus."""
        return [] if self.metadata.config.learns_from_teacher_only else self.train

    @property
    def sample(self) -> list[Sentence]:
        """The training sentences that are in memory."""
        return [*self.gold, *self.labeled.sample] if self.labeled else self.train


def resolve_config(config: Config) -> Config:
    """Fill in the defaults that depend on the model and the hardware, and check `trees`."""
    check_tree_source(config.trees)
    config = resolve_compute_options(apply_model_defaults(config), training=True)
    if config.preprocessing_version == 1:  # a resumed run keeps the options that it started with
        return config
    return get_model_class(config.model).resolve_options(config)


def load_training_corpus(config: Config) -> Corpus:
    """Read the corpus. Raise `GraphNerError` if train has no entities or dev no sentences."""
    corpus = load_corpus(config)
    if not any(sentence.entities for sentence in corpus.splits.get("train", ())):
        raise GraphNerError(f"{corpus.name}: the training data has no entities to learn from")
    if not any(sentence.tokens for sentence in corpus.splits.get("dev", ())):
        raise GraphNerError(f"{corpus.name}: there are no dev sentences. Name some: --dev FILE")
    return corpus


def create_plan(config: Config, corpus: Corpus) -> Plan:
    """Load the vectors and lexicons, parse `corpus` if needed, and resolve the other defaults.

    Args:
        config: The result of `resolve_config`.
        corpus: The result of `load_training_corpus`.
    """
    train, dev = ([s for s in corpus.splits[name] if s.tokens] for name in ("train", "dev"))
    lexicons = {n: read_lexicon(Path(file), config.encoding) for n, file in config.lexicon.items()}
    model_class = get_model_class(config.model)
    resolver = TreeResolver(config.lang, model_parses=model_class.parses)
    vectors = None
    if config.words:
        vectors = load_vectors(config.vectors or find_default_vectors(config.lang))
    word_counts = count_token_frequencies(train)
    if vectors or resolver.uses_spacy(config, corpus, model_class):
        check_language(word_counts, config.lang, vectors)

    trees = resolver.select_for_training(config, corpus, model_class)
    supervision = resolver.resolve(trees.supervision)
    train = supervision.apply(train, cache=True)
    if not model_class.parses:  # otherwise dev is scored on the model's own trees
        dev = supervision.apply(dev, cache=True)
    fingerprints = _compute_fingerprints(config, lexicons, vectors)
    fingerprints |= supervision.fingerprints
    if trees.has_parser and config.parser_from:
        fingerprints["parser"] = _hash_source_parser(Run.open(config.parser_from), vectors)

    summary = _describe_vectors(config, vectors, word_counts)
    decode = config.decode or infer_decoding_mode(train)
    if config.extra_width is None:
        config = config.replace(extra_width=infer_extra_width(train, decode))
    config = config.replace(
        vectors=vectors.name if vectors else "none",
        decode=decode,
        epochs=config.epochs or compute_default_epochs(len(train), config.batch_size),
        parser=trees.has_parser,
    )
    summary.append(f"Trees: {trees.name or 'not used'}. Decoding: {config.decode}.")
    notes = describe_ontonotes_overlap(trees.supervision, corpus)
    if resolver.resolve(trees.train).replaces_given_trees:
        notes.append(f"The {trees.name} trees carry no syntax; expect less than with a parser.")
    metadata = RunMetadata(
        config=config,
        corpus=corpus.name,
        trees=trees.name,
        raw_trees=trees.raw,
        fingerprints=fingerprints,
    )
    source_trees = trees.name and (supervision.name or corpus.trees)
    return Plan(metadata, train, dev, trees, vectors, lexicons, summary, notes, source_trees)


def _compute_fingerprints(
    config: Config, lexicons: dict[str, list[str]], vectors: Vectors | None
) -> dict[str, str]:
    fingerprints = {}
    if lexicons:
        fingerprints["lexicons"] = xxhash.xxh3_128_hexdigest(json.dumps(lexicons).encode())
    if is_custom_model(config.model):
        fingerprints["class"] = hash_class_source(config.model)
    if vectors:
        fingerprints["vectors"] = vectors.fingerprint
    return fingerprints


def _describe_vectors(
    config: Config, vectors: Vectors | None, word_counts: Counter[str]
) -> list[str]:
    if vectors:
        coverage = describe_vector_coverage(word_counts, vectors)
        return [f"Vectors: {vectors.name}, {vectors.size} wide. {coverage}"]
    if not config.words:
        return []
    reason = "" if config.vectors else f" (no large spaCy model for {config.lang!r} is installed)"
    return [f"Vectors: none{reason}. Words are learned from this data alone."]


def _hash_source_parser(source: Run, vectors: Vectors | None) -> str:
    """Return the hash of the parser that `--parser-from` names, after checking that it fits."""
    prefix = f"--parser-from {source.directory}"
    if not (source.config.parser and source.parser.weights.exists()):
        raise GraphNerError(f"{prefix}: that run has no separate parser")
    if source.metadata.fingerprints.get("vectors") != (vectors.fingerprint if vectors else None):
        raise GraphNerError(f"{prefix}: its parser needs --vectors {source.config.vectors}")
    return hash_files(source.parser.weights)
