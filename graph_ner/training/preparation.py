"""From a request to a plan: the default model, the corpus, the warm start and the teacher."""

from dataclasses import replace

from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus, compute_fingerprint
from graph_ner.corpora.loading import load_corpus
from graph_ner.inference.label_schemes import check_label_scheme
from graph_ner.inference.tree_providers import BUILTIN
from graph_ner.inference.tree_resolver import CORPUS_SOURCES
from graph_ner.registry import TREELESS_MODEL
from graph_ner.teaching.loading import load_source_run
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.training.distillation import Distillation
from graph_ner.training.distributed import DistributedContext
from graph_ner.training.ignored_options import find_ignored_options
from graph_ner.training.plan import Plan, create_plan, load_training_corpus
from graph_ner.training.teacher_training import TeacherEncoder
from graph_ner.training.trainer import STUDENT_EPOCHS, compute_default_epochs
from graph_ner.training.warm_start import fill_kept_types, list_types


def load_given_corpus(config: Config) -> Corpus | None:
    """Return the corpus of `config`. A student without one may still have dev or test files."""
    if not config.learns_from_teacher_only:
        return load_training_corpus(config)
    splits = [split for split in ("dev", "test") if getattr(config, split)]
    return load_corpus(config, splits, for_training=False) if splits else None


def select_default_model(config: Config, corpus: Corpus | None) -> Config:
    """Return `config` with `TREELESS_MODEL` if it names no model and `corpus` has no trees.

    The paper's model stays the default where an option is set that only it would use.
    """
    if "model" in config.model_fields_set or (corpus and corpus.trees):
        return config
    candidate = config.replace(model=TREELESS_MODEL)
    newly_ignored = find_ignored_options(candidate).keys() - find_ignored_options(config).keys()
    return config if newly_ignored or config.parser else candidate


def prepare_plan(
    config: Config, corpus: Corpus | None, distributed: DistributedContext | None = None
) -> Plan:
    """Load all that the run needs besides its corpus, and check that it fits together.

    Args:
        config: The result of `resolve_config`.
        corpus: The result of `load_given_corpus`.
        distributed: The process group; by default this process alone.
    """
    gold = {} if corpus is None else corpus.splits
    fingerprints = {name: compute_fingerprint(gold[name]) for name in gold if name != "test"}
    corpus_types = list_types(gold["train"]) if "train" in gold else None
    source, kept_types, notes = None, [], []
    if config.init_from:
        source = RunTeacher(
            load_source_run(
                config.init_from, compute=config, model=config.model, vectors=config.vectors
            )
        )
        fingerprints["init_from"] = source.fingerprint
    if source and corpus and corpus_types is not None:
        if not (config.trees or corpus.trees) and source.trees not in (BUILTIN, *CORPUS_SOURCES):
            config = config.replace(trees=source.trees)  # the same spaCy model or trivial shape
        absent_types = [name for name in source.types if name not in corpus_types]
        notes = _describe_absent_types(absent_types, is_kept=config.keep_types)
        if config.keep_types and absent_types:
            kept_types, corpus = absent_types, fill_kept_types(corpus, source, absent_types)
            if source.decode != "flat" and not config.decode:
                config = config.replace(decode=source.decode)

    distillation = None
    if config.has_teacher:
        distillation = Distillation(
            config,
            gold.get("dev"),
            distributed or DistributedContext(),
            source if config.replays_source else None,
        )
        distillation.set_types(corpus_types, kept_types)
        config, corpus = _adapt_to_teacher(config, corpus, distillation)
    assert corpus is not None
    plan = create_plan(config, corpus)
    if distillation:
        fingerprints |= distillation.fingerprints
        notes += distillation.notes
    if config.teacher_encoder:
        plan.teacher_encoder = TeacherEncoder(config.teacher_encoder, frozen=True)
        fingerprints["teacher"] = plan.teacher_encoder.checkpoint_fingerprint
    plan.metadata.fingerprints |= fingerprints
    notes = [*plan.notes, *notes]
    return replace(
        plan, source=source, kept_types=kept_types, distillation=distillation, notes=notes
    )


def _adapt_to_teacher(
    config: Config, corpus: Corpus | None, distillation: Distillation
) -> tuple[Config, Corpus]:
    teacher, sentence_count = distillation.teacher, distillation.text.sentence_count
    if corpus is None or config.learns_from_teacher_only:
        assert teacher is not None
        if corpus and config.dev:
            distillation.set_types(list_types(corpus.splits["dev"]), ())
        corpus = distillation.create_corpus(corpus)
        config = config.replace(decode=config.decode or teacher.decode)
    else:
        config = distillation.select_trees(config, corpus)
        sentence_count += len(corpus.splits["train"])
        if isinstance(teacher, RunTeacher) and teacher.trees == corpus.trees in CORPUS_SOURCES:
            vocabulary = teacher.tagger.model.vocabulary
            if config.trees in (None, *CORPUS_SOURCES):
                check_label_scheme(corpus.splits["dev"], vocabulary, "the teacher's")
    distillation.held_out = [s for name in ("dev", "test") for s in corpus.splits.get(name, ())]
    epochs = compute_default_epochs(sentence_count, config.batch_size, STUDENT_EPOCHS)
    return config.replace(epochs=config.epochs or epochs), corpus


def _describe_absent_types(types: list[str], *, is_kept: bool) -> list[str]:
    if not types:
        return []
    if is_kept:
        outcome = "That run fills them in for training, and the dev scores leave them out."
    else:
        outcome = "The new run will not predict them; --keep-types keeps them."
    return [f"The corpus lacks these types of --init-from: {', '.join(types)}. {outcome}"]
