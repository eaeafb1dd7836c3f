"""`--init-from`: the options that a new run inherits, and the types that `--keep-types` keeps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from graph_ner.config import Config, VariantOptions
from graph_ner.corpora.corpus import Corpus
from graph_ner.errors import GraphNerError
from graph_ner.graphs.vocabulary import TYPE_SEPARATOR
from graph_ner.inference.tree_resolver import CORPUS_SOURCES
from graph_ner.models.build import get_model_class
from graph_ner.registry import is_custom_model
from graph_ner.runs.loading import authorize_model
from graph_ner.runs.run_directory import Run
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import (
    ScoredSpan,
    Span,
    group_types_by_extent,
    sort_spans,
    spans_cross,
    spans_overlap,
)
from graph_ner.teaching.replay import DEFAULT_REPLAY_TOKENS
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.teaching.type_mapping import TypeMapping

ARCHITECTURE_OPTIONS = {*VariantOptions.model_fields, "hidden", "layers", "lang", "fine_tune"}
ARCHITECTURE_OPTIONS -= {"extra_width", "own_trees"}
DEFAULT_OPTIONS = {"model", "vectors", "encoder", "encoder_revision"}
"""Also inherited. The vectors and the encoder may have moved, so their content is compared."""
SENTENCES_PER_CALL = 2000


def inherit_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` with the architecture of the run that its `init_from` names.

    With `keep_types`, that run is also the default teacher.

    Raises:
        GraphNerError: One of `values` contradicts that architecture.
    """
    source = Run.open(values["init_from"])
    saved = source.config.model_dump(include=ARCHITECTURE_OPTIONS | DEFAULT_OPTIONS)
    if is_custom_model(source.config.model):
        authorize_model(source, source.config.model, values.get("model"))
    merged = Config.parse(saved | dict(values))
    for name in sorted({*ARCHITECTURE_OPTIONS, "model_name"}):
        if (old := getattr(source.config, name)) != (new := getattr(merged, name)):
            flag = f"--{name.removesuffix('_name').replace('_', '-')}"
            raise GraphNerError(
                f"--init-from {source.directory} has {flag} {old}, so its weights do not fit "
                f"{flag} {new}. Omit {flag}"
            )
    inherited = saved | dict(values)
    if merged.keep_types and not merged.has_teacher:
        if merged.unlabeled:
            inherited["teacher"] = merged.init_from
        elif get_model_class(merged.model).learns_partial_labels:
            inherited["teacher"] = merged.init_from
            inherited.setdefault("max_unlabeled_tokens", DEFAULT_REPLAY_TOKENS)
    return inherited


def check_inputs(source: Run, fingerprints: Mapping[str, str]) -> None:
    """Raise `GraphNerError` unless `fingerprints` has the vectors and encoder of `source`."""
    for name in ("vectors", "encoder"):
        if source.metadata.fingerprints.get(name) != fingerprints.get(name):
            raise GraphNerError(
                f"--init-from {source.directory} was trained with --{name} "
                f"{getattr(source.config, name) or 'none'}, and its weights fit no other. "
                f"Omit --{name}"
            )


def list_types(sentences: Sequence[Sentence]) -> list[str]:
    """Return the sorted entity types of `sentences`."""
    return sorted({entity.label for sentence in sentences for entity in sentence.entities})


def fill_kept_types(corpus: Corpus, source: RunTeacher, kept_types: Sequence[str]) -> Corpus:
    """Return `corpus` with the predictions of `source` for `kept_types` in its train split.

    The corpus's own entities take precedence. A corpus without trees gets those of `source`, if
    they are a treebank's, since its entities depend on them.
    """
    mapping = TypeMapping({name: name for name in kept_types})
    uses_source_trees = corpus.trees is None and source.trees in CORPUS_SOURCES

    def predict(sentences: list[Sentence]) -> Iterator[TeacherSentence]:
        inputs = [s if corpus.trees == source.trees else replace(s, tree=None) for s in sentences]
        for start in range(0, len(inputs), SENTENCES_PER_CALL):
            yield from map(mapping.apply, source.label(inputs[start : start + SENTENCES_PER_CALL]))

    splits = {name: [s for s in split if s.tokens] for name, split in corpus.splits.items()}
    predicted = list(predict(splits["train"]))
    if uses_source_trees:
        for name, parsed in (("train", predicted), ("dev", predict(splits["dev"]))):
            pairs = zip(splits[name], parsed, strict=True)
            splits[name] = [replace(gold, tree=other.tree) for gold, other in pairs]
    splits["train"] = [
        _merge_labels(gold, other, can_nest=source.decode != "flat")
        for gold, other in zip(splits["train"], predicted, strict=True)
    ]
    return replace(corpus, splits=splits, trees=source.trees if uses_source_trees else corpus.trees)


def _merge_labels(gold: Sentence, predicted: TeacherSentence, *, can_nest: bool) -> TeacherSentence:
    conflicts = spans_cross if can_nest else spans_overlap

    def is_compatible(span: Span | ScoredSpan) -> bool:
        return not any(span[:2] == other[:2] or conflicts(span, other) for other in gold.entities)

    certain = (
        ScoredSpan(*extent, TYPE_SEPARATOR.join(types), 1.0)
        for extent, types in group_types_by_extent(gold.entities).items()
    )
    return TeacherSentence(
        gold.tokens,
        tuple(sort_spans([*gold.entities, *filter(is_compatible, predicted.entities)])),
        gold.tree,
        gold.document,
        gold.position,
        gold.text,
        gold.unaligned,
        gold.origin,
        probabilities=(*certain, *filter(is_compatible, predicted.probabilities or ())),
    )
