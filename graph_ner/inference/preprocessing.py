"""From sentences to the examples that a network reads, in training and in tagging alike."""

from collections.abc import Sequence

import numpy as np

from graph_ner.graphs.example import Example
from graph_ner.models.model import Model
from graph_ner.sentence import Sentence


def prepare_examples(
    model: Model,
    sentences: Sequence[Sentence],
    *,
    cache: bool = False,
    features: Sequence[np.ndarray] = (),
) -> list[Example]:
    """Compute what `model` needs of each sentence before batching.

    Args:
        model: Its vocabulary and token encoders decide the features.
        sentences: Non-empty sentences in document order, since features may use the neighbours.
        cache: Whether a frozen encoder's features are kept in the disk cache.
        features: Those features for each sentence, if the caller has them.
    """
    examples = model.example_builder(sentences)
    for example, array in zip(examples, features, strict=False):
        example.features = array
    with model.use_precision():
        for encoder in model.token_encoders:
            encoder.prepare_examples(examples, model.device, cache=cache)
    return examples
