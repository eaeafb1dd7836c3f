"""Upper bounds on recall: of a set of trees, and of a model."""

from collections.abc import Iterable, Sequence

from graph_ner.prediction import OutputSpace, Prediction
from graph_ner.scoring.decoding import Decoding
from graph_ner.scoring.scores import compute_percentage
from graph_ner.scoring.selection import select_spans
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, find_inner_extents, group_types_by_extent, sort_spans
from graph_ner.trees.nodes import Nodes


def compute_node_coverage(parsed: Iterable[tuple[Sentence, Nodes]]) -> float:
    """Return the percentage of gold entities that match a node, over `(sentence, nodes)` pairs."""
    covered_count = gold_count = 0
    for sentence, nodes in parsed:
        extents = nodes.get_extents()
        covered_count += sum(entity[:2] in extents for entity in sentence.entities)
        gold_count += _count_gold(sentence)
    return compute_percentage(covered_count, gold_count)


def compute_recall_ceiling(predictions: Sequence[Prediction]) -> float:
    """Compute the highest recall that any scores could give the model on these sentences.

    An entity is unreachable if it is unaligned, if its span is not a candidate, if no output class
    has its type together with the other types of its span, or if the decoding cannot keep it
    beside the entities that it overlaps.

    Args:
        predictions: The model's predictions on sentences with gold entities.

    Returns:
        A percentage of the gold entities.
    """
    gold_count = sum(_count_gold(prediction.sentence) for prediction in predictions)
    return compute_percentage(sum(map(_count_reachable, predictions)), gold_count)


def _count_gold(sentence: Sentence) -> int:
    return len(sentence.entities) + len(sentence.unaligned)


def _count_reachable(prediction: Prediction) -> int:
    """Return the maximum number of gold entities that one output of the model can contain."""
    classes, decoding = prediction.output_space or OutputSpace(
        tuple((label,) for label in prediction.labels[1:]), Decoding("nested")
    )
    gold_types = group_types_by_extent(_filter_candidates(prediction))

    def count_matches(types: set[str]) -> int:
        return max((len(types.intersection(members)) for members in classes), default=0)

    def get_gain(span: Span) -> int:
        return count_matches(set(gold_types[span[:2]]))

    def get_inner_gain(span: Span) -> int:
        return count_matches(set(filter(decoding.allows_inner, gold_types[span[:2]])))

    spans = sort_spans(Span(*extent, "") for extent in gold_types)
    selected = select_spans(spans, get_gain, get_inner_gain)
    inner = find_inner_extents(selected)
    return sum(get_inner_gain(span) if span[:2] in inner else get_gain(span) for span in selected)


def _filter_candidates(prediction: Prediction) -> list[Span]:
    """Return the gold entities whose span the model can propose."""
    sentence, nodes, extra = prediction.sentence, prediction.nodes, prediction.extra_candidates
    # The tagger returns no entity that consists of empty tokens.
    entities = [
        entity for entity in sentence.entities if any(sentence.tokens[entity.start : entity.end])
    ]
    if nodes is None and not extra:
        return entities
    extents = nodes.get_extents() if nodes else set()
    return [entity for entity in entities if entity[:2] in extents or entity[:2] in extra]
