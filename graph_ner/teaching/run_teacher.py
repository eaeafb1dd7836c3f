"""A trained run as a teacher. It gives soft targets and trees."""

import numpy as np
import xxhash

from graph_ner.graphs.vocabulary import TYPE_SEPARATOR
from graph_ner.inference.postprocessing import Postprocessor
from graph_ner.inference.predictor import score_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.inference.tagger import Tagger
from graph_ner.models.embeddings.frozen import compute_frozen_features
from graph_ner.models.model import Model, SpanScores
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import ScoredSpan
from graph_ner.teaching.teacher import Teacher, attach_labels
from graph_ner.teaching.unlabeled import Shard
from graph_ner.utils.cache import hash_key

MIN_PROBABILITY = 0.005
"""A smaller probability is not stored, and counts as that of no entity."""


class RunTeacher(Teacher):
    """Labels with `tagger`."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger, model = tagger, tagger.model
        self.types, self.trees, self.tokenizer = tagger.types, tagger.run.trees, tagger.tokenizer
        self.decode, self.reads_documents = model.decoding.mode, model.vocabulary.has_passages
        networks = [model, tagger.parser] if tagger.run.config.parser else [model]
        inputs = sorted(tagger.run.metadata.fingerprints.items())
        self.fingerprint = hash_key([inputs, *map(_hash_network, networks)])

    def label(self, sentences: list[Sentence], shard: Shard | None = None) -> list[TeacherSentence]:
        model = self.tagger.model
        model.eval()  # clears the word cache, whose rounding depends on the earlier calls
        features = self._load_features(sentences, shard) if shard else []
        examples = prepare_examples(model, self.tagger.provide_trees(sentences), features=features)
        postprocess, labeled = Postprocessor(model), {}
        for indices, scores in score_examples(model, examples):
            probabilities = _collect_probabilities(scores, model)
            for index, prediction, spans in zip(
                indices, postprocess(scores), probabilities, strict=True
            ):
                entities = [entity.span for entity in prediction.entities]
                labeled[index] = attach_labels(prediction.sentence, entities, tuple(spans))
        return [labeled[index] for index in range(len(examples))]

    def _load_features(self, sentences: list[Sentence], shard: Shard) -> list[np.ndarray]:
        """Encode spaCy's tokens, so that teachers with different tokenisers share one pass."""
        model = self.tagger.model
        for tokens in model.token_encoders:
            for encoder in tokens.frozen:
                with model.use_precision():
                    arrays = compute_frozen_features(
                        encoder.to(model.device), shard, cache_key=tokens.encoder_fingerprint
                    )
                return list(map(align_features, arrays, shard, sentences))
        return []


def align_features(features: np.ndarray, source: Sentence, target: Sentence) -> np.ndarray:
    """Map [source tokens, size] to [target tokens, size], for two tokenisations of one text.

    A target token gets the mean of the source tokens that it overlaps.
    """
    if source.tokens == target.tokens:
        return features
    starts, ends = np.array(source.get_text_offsets()[1]).T
    rows = []
    for start, end in target.get_text_offsets()[1]:
        first = min(int(np.searchsorted(ends, start, side="right")), len(ends) - 1)
        last = max(int(np.searchsorted(starts, end)), first + 1)
        rows.append(features[first:last].mean(axis=0, dtype=np.float32))
    return np.array(rows, dtype=features.dtype)


def _collect_probabilities(scores: SpanScores, model: Model) -> list[list[ScoredSpan]]:
    """Return each sentence's entity classes that reach `MIN_PROBABILITY`, in its token indices."""
    batch, table = scores.batch, scores.probabilities.float().cpu().numpy()
    # The nodes of a unary chain share a span. The one that is likeliest an entity represents it.
    rows = np.flatnonzero(table[:, 0] <= 1 - MIN_PROBABILITY)
    rows = rows[np.argsort(table[rows, 0], kind="stable")]
    extents = scores.starts[rows] * (batch.token_count + 1) + scores.ends[rows]
    rows = rows[np.unique(extents, return_index=True)[1]]
    indices, class_ids = np.nonzero(table[rows, 1:] >= MIN_PROBABILITY)
    rows, class_ids = rows[indices], class_ids + 1
    sentence_indices = batch.sentence_of_token[scores.starts[rows]]
    offsets = batch.token_offsets[sentence_indices]
    columns = scores.starts[rows] - offsets, scores.ends[rows] - offsets, table[rows, class_ids]
    labels = [TYPE_SEPARATOR.join(types) for types in model.vocabulary.classes]
    spans: list[list[ScoredSpan]] = [[] for _ in batch.examples]
    for index, class_id, start, end, score in zip(
        *(column.tolist() for column in (sentence_indices, class_ids, *columns)), strict=True
    ):
        spans[index].append(ScoredSpan(start, end, labels[class_id], round(score, 4)))
    return spans


def _hash_network(model: Model) -> str:
    settings = model.vocabulary.model_dump(), model.calibration, model.decoding.mode
    state = xxhash.xxh3_128(ascii(settings).encode())
    for tensor in model.state_dict().values():
        state.update(tensor.cpu().numpy().tobytes())
    return state.hexdigest()
