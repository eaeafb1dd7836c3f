"""Precision, recall and F1 of exact span and type, micro-averaged, in percent."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from graph_ner.prediction import Prediction
from graph_ner.spans import Span, filter_outermost


def compute_percentage(count: float, total: float) -> float:
    """Return `count` as a percentage of `total`, or 0 if `total` is 0."""
    return 100 * count / total if total else 0.0


@dataclass
class Counts:
    """The numbers of `correct`, `predicted` and `gold` spans, and their scores in percent."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return compute_percentage(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return compute_percentage(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return compute_percentage(2 * self.correct, self.predicted + self.gold)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    def to_dict(self) -> dict[str, float]:
        """Return the three scores and the three counts, keyed by attribute name."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


@dataclass
class Scores:
    """Accumulates the `Counts` of each label in `types`."""

    types: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))

    def add(self, gold: Iterable[Span], predicted: Iterable[Span]) -> None:
        """Count one sentence. A span listed twice in `gold` needs two matches in `predicted`."""
        unmatched = Counter(gold)
        for span, count in unmatched.items():
            self.types[span.label].gold += count
        for span in predicted:
            self.types[span.label].predicted += 1
            if unmatched[span] > 0:
                unmatched[span] -= 1
                self.types[span.label].correct += 1

    @property
    def total(self) -> Counts:
        """The sum over all labels, whose scores are the micro-averages."""
        return sum(self.types.values(), Counts())


def score_predictions(predictions: Iterable[Prediction], *, outermost_only: bool = False) -> Scores:
    """Score predicted entities against gold entities.

    Every gold entity counts in recall, including those that match no node or token span.

    Args:
        predictions: Predictions on sentences with gold entities.
        outermost_only: Whether to apply `filter_outermost` to both sides first.
    """
    scores = Scores()
    for prediction in predictions:
        gold = list(prediction.sentence.entities)
        predicted = [entity.span for entity in prediction.entities]
        if outermost_only:
            gold, predicted = filter_outermost(gold), filter_outermost(predicted)
        scores.add(gold, predicted)
        scores.add(prediction.sentence.unaligned, ())
    return scores
