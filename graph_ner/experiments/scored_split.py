"""The metadata of the split that an experiment scores on."""

from dataclasses import dataclass, replace

import numpy as np

from graph_ner.config import Config, DataOptions
from graph_ner.corpora.corpus import compute_fingerprint
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.corpora.readers.conll2012 import WORD_PLACEHOLDER
from graph_ner.errors import GraphNerError

MIN_DOCUMENTS = 20
"""With fewer, a bootstrap over documents is too coarse, and sentences are resampled."""


@dataclass(frozen=True)
class ScoredSplit:
    """A dev or test split, without its sentences.

    Attributes:
        corpus: The name of the corpus.
        name: The name of the split.
        fingerprint: The hash of the sentences, with their trees.
        gold_fingerprint: The hash without trees. Scores can be paired if it is equal.
        unit: What the bootstrap resamples: "documents" or "sentences".
        unit_indices: The index of each sentence's unit, as [sentences].
        entity_count: The number of gold entities.
        is_conll_2012: Whether the corpus is in the CoNLL-2012 format.
        is_skeleton: Whether every token is the placeholder of the skeleton files.
        notes: The reader's notes.
    """

    corpus: str
    name: str
    fingerprint: str
    gold_fingerprint: str
    unit: str
    unit_indices: np.ndarray
    entity_count: int
    is_conll_2012: bool
    is_skeleton: bool
    notes: list[str]

    @property
    def unit_count(self) -> int:
        """The number of resampling units."""
        return int(self.unit_indices.max()) + 1


class SplitReader:
    """Reads the split `name` once for each distinct set of data options."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._splits: dict[str, ScoredSplit] = {}

    def read(self, config: Config) -> ScoredSplit:
        """Return the split of the corpus that `config` names.

        Raises:
            GraphNerError: The split is missing or invalid, or has no entities.
        """
        options = config.data_options
        if options.trees not in ("gold", "auto"):  # other trees are built after reading
            options = options.replace(trees=None)
        key = options.model_dump_json()
        if key not in self._splits:
            self._splits[key] = _read_split(options, self._name)
        return self._splits[key]


def _read_split(options: DataOptions, name: str) -> ScoredSplit:
    corpus = load_corpus(resolve_training_options(options), (name,))
    sentences = corpus.splits[name]
    entity_count = sum(len(sentence.entities) + len(sentence.unaligned) for sentence in sentences)
    if not entity_count:
        raise GraphNerError(f"the {name} split of {corpus.name} has no entities to score")
    documents = [sentence.document for sentence in sentences]
    indices = {document: index for index, document in enumerate(dict.fromkeys(documents))}
    by_document = None not in indices and len(indices) >= MIN_DOCUMENTS
    units = [indices[document] for document in documents] if by_document else range(len(sentences))
    return ScoredSplit(
        corpus=corpus.name,
        name=name,
        fingerprint=compute_fingerprint(sentences),
        gold_fingerprint=compute_fingerprint(
            replace(sentence, tree=None) for sentence in sentences
        ),
        unit="documents" if by_document else "sentences",
        unit_indices=np.array(units),
        entity_count=entity_count,
        is_conll_2012=corpus.trees in ("gold", "auto"),
        is_skeleton=all(
            token == WORD_PLACEHOLDER for sentence in sentences for token in sentence.tokens
        ),
        notes=corpus.notes,
    )
