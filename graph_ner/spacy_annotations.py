"""Writes predicted entities to a spaCy `Doc`, beside the annotations that it already has."""

import math
from collections.abc import Sequence

from spacy.tokens import Doc, Span, SpanGroup

from graph_ner.spans import ScoredSpan, select_flat_spans


def add_entities(doc: Doc, entities: Sequence[ScoredSpan], *, overwrite: bool) -> None:
    """Add to `doc.ents` the outermost entities that overlap no entity and no blocked token.

    As in spaCy's `ner`, a token marked "O" can join an entity, a blocked token stays blocked,
    and all other tokens are marked "O".

    Args:
        doc: The document to modify.
        entities: Predictions, in the token indices of `doc`.
        overwrite: Whether to discard the existing entities first.
    """
    existing = () if overwrite else doc.ents
    # spaCy represents a blocked token as "B" without a type.
    blocked = [
        doc[token.i : token.i + 1] for token in doc if not token.ent_type and token.ent_iob_ == "B"
    ]
    reserved_indices = {token.i for span in (*existing, *blocked) for token in span}
    candidates = [
        entity
        for entity in entities
        if reserved_indices.isdisjoint(range(entity.start, entity.end))
    ]
    added = [Span(doc, *entity.span) for entity in select_flat_spans(candidates)]
    doc.set_ents([*existing, *added], blocked=blocked)


def add_spans(doc: Doc, entities: Sequence[ScoredSpan], key: str, *, overwrite: bool) -> None:
    """Append to `doc.spans[key]` the entities that it lacks, and their `attrs["scores"]`.

    An existing span without a score gets NaN, so that scores and spans stay aligned.

    Args:
        doc: The document to modify.
        entities: Predictions, in the token indices of `doc`.
        key: The key of the span group, which is created if necessary.
        overwrite: Whether to discard the existing group first.
    """
    if overwrite or key not in doc.spans:
        doc.spans[key] = SpanGroup(doc, name=key)
    group = doc.spans[key]
    existing = {(span.start, span.end, span.label_) for span in group}
    added = [entity for entity in entities if tuple(entity.span) not in existing]
    scores = [float(score) for score in group.attrs.get("scores", ())][: len(group)]
    scores += [math.nan] * (len(group) - len(scores))
    group.extend([Span(doc, *entity.span) for entity in added])
    group.attrs = group.attrs | {"scores": scores + [entity.score for entity in added]}
