"""A Hugging Face token-classification model as a teacher."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_ner.config import HUB_PREFIX, ComputeOptions
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag, tags_to_spans
from graph_ner.errors import GraphNerError
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.products import use_precision
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.teaching.teacher import Teacher, attach_labels
from graph_ner.teaching.unlabeled import Shard
from graph_ner.utils.cache import hash_key


class TokenClassifier(PretrainedEncoder):
    """Gives each token the logits of its first sub-word, on which such models are trained."""

    option_prefix = f"--teacher {HUB_PREFIX}"
    auto_class = "AutoModelForTokenClassification"

    def _weigh_subwords(self, counts: Tensor) -> Tensor:
        weights = torch.zeros(int(counts.sum()))
        weights[counts.cumsum(0) - counts] = counts.float()
        return weights

    def _select_vectors(self, output: Any, is_output: Tensor) -> Tensor:
        return output.logits[is_output]


class HubTeacher(Teacher):
    """Labels a sentence at a time, with the likeliest tag of each token.

    Args:
        name: A hub repository or a local directory.
        compute: The resolved device and precision.

    Raises:
        GraphNerError: The checkpoint has no trained classifier, or its labels are no entity tags.
    """

    def __init__(self, name: str, compute: ComputeOptions) -> None:
        self._classifier = TokenClassifier(name, frozen=False).eval().to(compute.device)
        self._precision = compute.precision
        names = self._classifier.network.config.id2label
        labels = [names[index] for index in range(len(names))]
        if OUTSIDE not in labels or len(labels) == 1:
            raise GraphNerError(
                f"{self._classifier.option}: its labels ({', '.join(labels[:5])}) are not entity "
                "tags such as O and B-PER. Set id2label in its config.json"
            )
        self._tags = [label if parse_tag(label) else f"I-{label}" for label in labels]
        self.types = sorted({span.label for span in tags_to_spans(self._tags)})
        self.fingerprint = hash_key((self._classifier.checkpoint_fingerprint, self._tags))

    @torch.inference_mode()
    def label(self, sentences: list[Sentence], shard: Shard | None = None) -> list[TeacherSentence]:
        with use_precision(self._precision):
            logits = self._classifier([sentence.tokens for sentence in sentences])
        ends = np.cumsum([len(sentence.tokens) for sentence in sentences])
        tag_ids = np.split(logits.argmax(dim=1).cpu().numpy(), ends[:-1])
        return [
            attach_labels(sentence, tags_to_spans(self._tags[tag_id] for tag_id in ids))
            for sentence, ids in zip(sentences, tag_ids, strict=True)
        ]
