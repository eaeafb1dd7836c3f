"""The entity model before its first epoch: its vocabulary and its initial weights."""

from collections import Counter

import torch

from graph_ner.document import group_by_document
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.tree_resolver import TreeResolver
from graph_ner.models.build import build_model, get_model_class
from graph_ner.models.model import Model
from graph_ner.models.transfer import copy_weights, extend_vocabulary
from graph_ner.sentence import count_token_frequencies
from graph_ner.training.plan import Plan
from graph_ner.training.warm_start import check_inputs

_FORMAT_DEPENDENT_FIELDS = {"word_counts", "word_salt", "pseudo_words", "type_sets"}
"""The fields of `Vocabulary` that format 1 built differently and that affect the weights."""


def create_model(
    plan: Plan, vocabulary: Vocabulary | None = None, parser_vocabulary: Vocabulary | None = None
) -> Model:
    """Build the entity model's initial state, and record its encoder's version in `plan.metadata`.

    Args:
        plan: The run.
        vocabulary: The saved one of a resumed run; by default it is built from `plan.sample`.
        parser_vocabulary: The saved one of a resumed run's parser, if any.
    """
    config = plan.metadata.config
    if vocabulary is None:
        vocabulary = _build_vocabulary(plan)
        if parser_vocabulary and parser_vocabulary.word_salt is None:
            # A format 1 run that stopped in the parser stage must end as if it had not stopped.
            vocabulary = vocabulary.model_copy(
                update=parser_vocabulary.model_dump(include=_FORMAT_DEPENDENT_FIELDS)
            )
    torch.manual_seed(config.seed)
    model = build_model(config, vocabulary, plan.vectors).to(config.device)
    for encoder in model.token_encoders:
        if encoder.encoder_fingerprint:
            plan.metadata.fingerprints["encoder"] = encoder.encoder_fingerprint
            plan.metadata.config = config.replace(encoder_revision=encoder.encoder_revision)
    if plan.source:
        check_inputs(plan.source.tagger.run, plan.metadata.fingerprints)
        copy_weights(plan.source.tagger.model, model)
    return model


def inherit_vocabulary(
    vocabulary: Vocabulary, token_counts: Counter[str], source: Model
) -> Vocabulary:
    """Return `vocabulary`, built from `token_counts`, extended by that of `source`."""
    old = source.vocabulary
    salted = vocabulary.replace_fields(word_salt=old.word_salt or vocabulary.word_salt)
    lowercase = source.config.case_augmentation > 0
    return extend_vocabulary(old, salted.replace_words(token_counts, lowercase=lowercase))


def _build_vocabulary(plan: Plan) -> Vocabulary:
    config, sentences = plan.metadata.config, plan.sample
    provider = TreeResolver(config.lang).resolve(plan.trees.train)
    vocabulary = get_model_class(config.model).build_vocabulary(
        sentences if provider.needs_training else provider.apply(sentences), plan.lexicons
    )
    token_counts, types = (
        count_token_frequencies(plan.gold or sentences),
        {*vocabulary.types, *plan.kept_types},
    )
    if plan.labeled:
        token_counts = count_token_frequencies(plan.gold) + plan.labeled.count_frequent_tokens()
        types |= {*plan.labeled.mapping.types, *plan.labeled.mapping.unannotated_types}
    vocabulary = vocabulary.replace_fields(types=sorted(types))
    if plan.distillation:  # the text has documents even where the corpus or the teacher has none
        has_passages = any(len(document) > 1 for document in group_by_document(plan.gold))
        uses_teachers = not plan.gold and plan.distillation.teacher_reads_documents
        vocabulary = vocabulary.replace_fields(has_passages=has_passages or uses_teachers)
    if plan.source:
        return inherit_vocabulary(vocabulary, token_counts, plan.source.tagger.model)
    if plan.labeled or config.case_augmentation:
        return vocabulary.replace_words(token_counts, lowercase=config.case_augmentation > 0)
    return vocabulary
