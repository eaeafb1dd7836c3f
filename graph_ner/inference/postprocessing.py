"""From a network's span probabilities to predictions: thresholding, calibration and decoding."""

import numpy as np

from graph_ner.inference.proposals import build_membership, propose_types, sum_by_label
from graph_ner.models.model import Model, SpanScores
from graph_ner.prediction import OutputSpace, Prediction
from graph_ner.scoring.decoding import decode_proposals
from graph_ner.spans import ScoredSpan
from graph_ner.trees.nodes import MISSING


class Postprocessor:
    """Decodes batches in NumPy, with the calibration and decoding that `model` has now."""

    def __init__(self, model: Model) -> None:
        self._labels = model.vocabulary.labels
        self._membership = build_membership(model.vocabulary)
        self._output_classes = model.output_classes
        self._calibration, self._decoding = model.calibration, model.decoding
        self._get_extra_candidates = model.get_extra_candidates

    def __call__(self, scores: SpanScores) -> list[Prediction]:
        """Return one prediction for each example of `scores.batch`."""
        batch = scores.batch
        probabilities = scores.probabilities.cpu().numpy()
        node_offsets = (
            batch.node_offsets if scores.has_nodes else np.zeros_like(batch.token_offsets)
        )
        proposals = self._propose_spans(scores, probabilities, node_offsets)
        threshold = self._calibration.reported_threshold
        output_space = OutputSpace(self._output_classes[: probabilities.shape[1]], self._decoding)
        bounds = node_offsets.tolist()
        node_probabilities = sum_by_label(probabilities[: bounds[-1]], self._membership)
        return [
            Prediction(
                example.sentence,
                decode_proposals(spans, self._decoding, threshold=threshold),
                spans,
                self._labels,
                example.nodes if scores.has_nodes else None,
                node_probabilities[start:end] if scores.has_nodes else None,
                self._get_extra_candidates(scores, len(example)),
                output_space,
            )
            for example, spans, start, end in zip(
                batch.examples, proposals, bounds, bounds[1:], strict=False
            )
        ]

    def _propose_spans(
        self, scores: SpanScores, probabilities: np.ndarray, node_offsets: np.ndarray
    ) -> list[list[ScoredSpan]]:
        """Return each sentence's spans above the threshold, in its own token indices."""
        batch = scores.batch
        rows, label_ids, raw_scores = propose_types(
            probabilities, self._membership, self._calibration.threshold
        )
        sentence_indices = batch.sentence_of_token[scores.starts[rows]]
        token_offsets = batch.token_offsets[sentence_indices]
        columns = (
            sentence_indices,
            scores.starts[rows] - token_offsets,
            scores.ends[rows] - token_offsets,
            label_ids,
            self._calibration.scale(raw_scores),
            np.where(rows < node_offsets[-1], rows - node_offsets[sentence_indices], MISSING),
        )
        labels = self._labels
        proposals: list[list[ScoredSpan]] = [[] for _ in batch.examples]
        for index, start, end, label_id, score, node in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            proposals[index].append(
                ScoredSpan(start, end, labels[label_id], score, None if node == MISSING else node)
            )
        return proposals
