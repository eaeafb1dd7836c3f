"""The view model of one sentence: its tree, and its entities with their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from graph_ner.prediction import Prediction
from graph_ner.scoring.error_causes import CORRECT, EntityOutcome, classify_errors
from graph_ner.spans import ScoredSpan
from graph_ner.trees.nodes import Nodes, build_tree_nodes

NOT_EVALUATED = "predicted"  # the outcome of every entity in a sentence without gold annotation


@dataclass(frozen=True)
class SentenceView:
    """What the terminal, figure, graph and report renderers show of one prediction.

    Attributes:
        prediction: The model's output.
        has_gold: Whether the sentence is annotated. If not, every outcome is `NOT_EVALUATED`.
        nodes: The classified nodes, else those of the sentence's tree, else None.
        outcomes: Every gold and predicted entity, in reading order.
        predicted_by_node: The predicted entities that came from a node, by node index.
        dropped_by_node: The proposals that decoding dropped, by node index. Duplicates of a
            predicted entity along a unary chain are omitted.
    """

    prediction: Prediction
    has_gold: bool
    nodes: Nodes | None
    outcomes: Sequence[EntityOutcome]
    predicted_by_node: dict[int, list[EntityOutcome]]
    dropped_by_node: dict[int, list[ScoredSpan]]

    @classmethod
    def from_prediction(cls, prediction: Prediction, has_gold: bool | None = None) -> Self:
        """Classify the entities of `prediction` and index them by node.

        Args:
            prediction: The model's output for one sentence.
            has_gold: Whether the sentence is annotated. If None, whether it has a gold entity.
        """
        sentence, nodes = prediction.sentence, prediction.nodes
        if has_gold is None:
            has_gold = bool(sentence.entities or sentence.unaligned)
        if nodes is None and sentence.tree is not None:
            nodes = build_tree_nodes(sentence.tree, binarize=False)
        outcomes = classify_errors(prediction)
        if not has_gold:
            outcomes = [
                entity._replace(outcome=NOT_EVALUATED, is_gold=False)
                for entity in outcomes
                if entity.is_predicted
            ]
        predicted: dict[int, list[EntityOutcome]] = {}
        dropped: dict[int, list[ScoredSpan]] = {}
        if prediction.nodes is not None:
            decoded_spans = {entity.span for entity in prediction.entities}
            for entity in outcomes:
                if entity.node is not None:
                    predicted.setdefault(entity.node, []).append(entity)
            for proposal in prediction.proposals:
                if proposal.node is not None and proposal.span not in decoded_spans:
                    dropped.setdefault(proposal.node, []).append(proposal)
        return cls(prediction, has_gold, nodes if nodes else None, outcomes, predicted, dropped)


def get_outcome_symbol(entity: EntityOutcome) -> str:
    """Return ✓, ✗ or "" for the outcome of `entity`, so that colour is never the only cue."""
    return {CORRECT: "✓", NOT_EVALUATED: ""}.get(entity.outcome, "✗")
