"""Running a network over examples in batches."""

from collections.abc import Iterator, Sequence

import torch

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.batching import BatchSampler
from graph_ner.graphs.example import Example
from graph_ner.inference.postprocessing import Postprocessor
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.model import Model, SpanScores
from graph_ner.prediction import Prediction
from graph_ner.sentence import Sentence

TOKENS_PER_BATCH = 3000


@torch.inference_mode()
def score_examples(
    model: Model, examples: Sequence[Example], tokens_per_batch: float = TOKENS_PER_BATCH
) -> Iterator[tuple[list[int], SpanScores]]:
    """Yield each batch's indices into `examples`, and its scores. It puts `model` in eval mode."""
    if model.training:
        model.eval()
    sampler = BatchSampler(examples, keep_documents=model.batches_documents)
    for indices in sampler.sample(tokens_per_batch):
        with model.use_precision():
            scores = model.score(Batch([examples[index] for index in indices], model.device))
        yield indices, scores


def predict_examples(
    model: Model, examples: Sequence[Example], tokens_per_batch: float = TOKENS_PER_BATCH
) -> list[Prediction]:
    """Return one prediction for each of `examples`, in order. It puts `model` in eval mode."""
    postprocess = Postprocessor(model)
    predictions: dict[int, Prediction] = {}
    for indices, scores in score_examples(model, examples, tokens_per_batch):
        predictions.update(zip(indices, postprocess(scores), strict=True))
    return [predictions[index] for index in range(len(examples))]


def predict_sentences(
    model: Model, sentences: Sequence[Sentence], *, cache: bool = False
) -> list[Prediction]:
    """Preprocess and predict `sentences`. The arguments are those of `prepare_examples`."""
    return predict_examples(model, prepare_examples(model, sentences, cache=cache))
