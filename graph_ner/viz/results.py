"""One run's predictions on a list of sentences, and the comparison of two runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graph_ner.errors import GraphNerError
from graph_ner.prediction import Prediction
from graph_ner.scoring.scores import score_predictions
from graph_ner.spans import Span


@dataclass(frozen=True)
class RunResults:
    """The input of a report or a comparison.

    Attributes:
        name: The run's display name.
        description: The model, corpus, split and trees. It is displayed with every score.
        predictions: The predictions on consecutive sentences.
        has_gold: Whether the sentences are annotated.
        first_index: The index of the first sentence in its split.
        history: The training metrics, one mapping per epoch.
        uses_siblings: Whether the readout of a node uses its siblings.
    """

    name: str
    description: str
    predictions: Sequence[Prediction]
    has_gold: bool = True
    first_index: int = 0
    history: Sequence[Mapping[str, Any]] = ()
    uses_siblings: bool = True


def find_exclusive_entities(prediction: Prediction, baseline: Prediction) -> set[Span]:
    """Return the entities that are in `prediction` and not in `baseline`."""
    baseline_spans = {entity.span for entity in baseline.entities}
    return {entity.span for entity in prediction.entities} - baseline_spans


def find_differing_sentences(left_run: RunResults, right_run: RunResults) -> list[int]:
    """Return the indices into `predictions` at which the entities of two runs differ.

    Raises:
        GraphNerError: `left_run` and `right_run` differ in sentence count, tokens or gold entities.
    """
    if len(left_run.predictions) != len(right_run.predictions):
        raise GraphNerError(
            f"{left_run.name} has {len(left_run.predictions):,} sentences and {right_run.name} has "
            f"{len(right_run.predictions):,}, so they cannot be compared"
        )
    indices = []
    pairs = zip(left_run.predictions, right_run.predictions, strict=True)
    for index, (left, right) in enumerate(pairs):
        has_same_gold = Counter(left.sentence.entities) == Counter(right.sentence.entities)
        if left.sentence.tokens != right.sentence.tokens or not has_same_gold:
            raise GraphNerError(
                f"{left_run.name} and {right_run.name} have different tokens or gold entities in "
                f"sentence {left_run.first_index + index}, so they cannot be compared"
            )
        if find_exclusive_entities(left, right) or find_exclusive_entities(right, left):
            indices.append(index)
    return indices


def count_errors(prediction: Prediction) -> int:
    """Return the number of false negatives plus false positives in `prediction`."""
    total = score_predictions([prediction]).total
    return total.gold + total.predicted - 2 * total.correct
