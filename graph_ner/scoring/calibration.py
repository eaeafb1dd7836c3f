"""Decision thresholds, Platt scaling of scores, and the expected calibration error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graph_ner.prediction import Prediction
from graph_ner.scoring.decoding import Decoding, DecodingMode, decode_proposals
from graph_ner.scoring.scores import score_predictions
from graph_ner.spans import ScoredSpan

THRESHOLDS = (0.5, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05)
MIN_FIT_ENTITIES = 100
BIN_COUNT = 10


class Calibration(NamedTuple):
    """A decision threshold and a Platt scaling, fitted on dev. The default is the identity.

    Attributes:
        threshold: The raw probability above which a span is proposed. If None, the label with the
            highest probability is chosen.
        slope: The factor on the logit.
        shift: The term added to the logit.
    """

    threshold: float | None = None
    slope: float = 1.0
    shift: float = 0.0

    @property
    def reported_threshold(self) -> float | None:
        """`threshold` after scaling, which is comparable with the scores of entities."""
        return None if self.threshold is None else float(self.scale(np.array(self.threshold)))

    def scale(self, probabilities: np.ndarray) -> np.ndarray:
        """Return `sigmoid(slope * logit(probabilities) + shift)`, elementwise."""
        if (self.slope, self.shift) == (1, 0):
            return probabilities
        return 1 / (1 + np.exp(-self.slope * _compute_logits(probabilities) - self.shift))


PERMISSIVE_CALIBRATION = Calibration(min(THRESHOLDS))
"""Proposes every span that any of `THRESHOLDS` would accept."""


def apply_calibration(
    predictions: Sequence[Prediction], calibration: Calibration, decoding: Decoding | DecodingMode
) -> list[Prediction]:
    """Return the predictions that a model would make with `calibration`, without running it again.

    Args:
        predictions: The model's predictions with `PERMISSIVE_CALIBRATION`.
        calibration: The threshold and scaling to apply to their proposals.
        decoding: The constraints with which the remaining proposals are decoded.
    """
    raw_scores = [span.score for prediction in predictions for span in prediction.proposals]
    scaled_scores = iter(calibration.scale(np.array(raw_scores)).tolist())
    threshold = calibration.reported_threshold
    calibrated = []
    for prediction in predictions:
        spans = [
            ScoredSpan(span.start, span.end, span.label, scaled_score, span.node)
            for span, scaled_score in zip(prediction.proposals, scaled_scores, strict=False)
            if span.score > (calibration.threshold or 0)
        ]
        entities = decode_proposals(spans, decoding, threshold=threshold)
        calibrated.append(replace(prediction, entities=entities, proposals=spans))
    return calibrated


def fit_calibration(
    predictions: Sequence[Prediction], decoding: Decoding | DecodingMode
) -> Calibration:
    """Choose the threshold with the best F1, and fit a Platt scaling to the entities it accepts.

    Args:
        predictions: Predictions with `PERMISSIVE_CALIBRATION`, on sentences with gold entities.
        decoding: The model's decoding constraints.

    Returns:
        The calibration. With fewer than `MIN_FIT_ENTITIES` gold entities the threshold is
        `THRESHOLDS[0]`; with fewer predicted ones, or a non-positive slope, there is no scaling.
    """

    def apply_threshold(threshold: float) -> list[Prediction]:
        return apply_calibration(predictions, Calibration(threshold), decoding)

    if sum(len(prediction.sentence.entities) for prediction in predictions) < MIN_FIT_ENTITIES:
        return Calibration(THRESHOLDS[0])
    threshold = max(
        THRESHOLDS, key=lambda threshold: score_predictions(apply_threshold(threshold)).total.f1
    )
    scores, is_correct = _collect_outcomes(apply_threshold(threshold))
    if len(scores) < MIN_FIT_ENTITIES or is_correct.all() or not is_correct.any():
        return Calibration(threshold)
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression().fit(_compute_logits(scores)[:, None], is_correct)
    slope, shift = float(regression.coef_[0, 0]), float(regression.intercept_[0])
    return Calibration(threshold, slope, shift) if slope > 0 else Calibration(threshold)


class Calibrator:
    """How a model's `Calibration` is chosen. This base class keeps the identity.

    Attributes:
        initial_calibration: The calibration of an untrained model.
        search_calibration: The calibration with which dev is predicted for `fit`.
    """

    initial_calibration = search_calibration = Calibration()

    def fit(
        self, predictions: list[Prediction], decoding: Decoding
    ) -> tuple[Calibration, list[Prediction]]:
        """Choose a calibration.

        Args:
            predictions: The predictions on dev with `search_calibration`.
            decoding: The model's decoding constraints.

        Returns:
            The calibration, and the predictions with it applied.
        """
        return self.initial_calibration, predictions


class ThresholdCalibrator(Calibrator):
    """Chooses the threshold with the best dev F1, and a Platt scaling."""

    initial_calibration = Calibration(THRESHOLDS[0])
    search_calibration = PERMISSIVE_CALIBRATION

    def fit(
        self, predictions: list[Prediction], decoding: Decoding
    ) -> tuple[Calibration, list[Prediction]]:
        calibration = fit_calibration(predictions, decoding)
        return calibration, apply_calibration(predictions, calibration, decoding)


class FixedCalibrator(Calibrator):
    """Keeps `calibration`, which was fitted elsewhere."""

    def __init__(self, calibration: Calibration) -> None:
        self.initial_calibration = self.search_calibration = calibration


def compute_calibration_error(predictions: Sequence[Prediction]) -> float:
    """Return the expected calibration error of the entities in `predictions`, in points.

    This is the gap between mean score and precision in each of `BIN_COUNT` equal-width bins,
    weighted by the bin's number of entities.
    """
    scores, is_correct = _collect_outcomes(predictions)
    bins = np.minimum(scores * BIN_COUNT, BIN_COUNT - 1).astype(int)
    return 100 * float(np.abs(np.bincount(bins, scores - is_correct)).sum()) / max(1, len(scores))


def _collect_outcomes(predictions: Sequence[Prediction]) -> tuple[np.ndarray, np.ndarray]:
    """Return two arrays of shape [entities]: each predicted entity's score and correctness."""
    scores = [entity.score for prediction in predictions for entity in prediction.entities]
    is_correct = [
        entity.span in prediction.sentence.entities
        for prediction in predictions
        for entity in prediction.entities
    ]
    return np.array(scores, dtype=float), np.array(is_correct, dtype=bool)


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))
