"""Sequence taggers: a BIOES tag for each token. They use no tree, and cannot nest."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.component import INPUT_OPTIONS
from graph_ner.models.embeddings.tokens import TokenEncoder
from graph_ner.models.heads import bioes
from graph_ner.models.heads.crf import Lattice, compute_crf_loss
from graph_ner.models.model import Model, SpanScores
from graph_ner.models.products import Linear
from graph_ner.spans import Span
from graph_ner.vectors import Vectors

CAPITALIZATIONS = ("upper", "initial", "lower", "mixed", "none")
FEATURE_SCALE = 0.2


def classify_capitalization(word: str) -> str:
    """Return the member of `CAPITALIZATIONS` that describes `word`."""
    if word.isupper():
        return "upper"
    if word.islower():
        return "lower"
    if word.lower() == word:
        return "none"
    return "initial" if word[0].isupper() and word[1:].islower() else "mixed"


def encode_lexicon_matches(batch: Batch, lexicon_index: int) -> np.ndarray:
    """Return [tokens]: the BIOES tags of the leftmost-longest matches of `lexicon_index`."""
    matches = (
        [
            Span(start, end, "match")
            for start, end, index in example.matches
            if index == lexicon_index
        ]
        for example in batch.examples
    )
    return bioes.encode_spans(batch, matches, {"match": 1})


class SequentialTagger(Model):
    """A BiLSTM, and a softmax over the tags at each token.

    The entities are those of the most probable well-formed sequence. An entity's score is its
    probability among the well-formed sequences. A set of types on one span has tags of its own.
    """

    used_options = INPUT_OPTIONS
    can_nest = learns_partial_labels = False

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        self.tokens = TokenEncoder(
            **self.get_token_encoder_arguments(), vectors=vectors, use_tags=config.tags
        )
        self.lexicons = nn.ModuleList(
            self._create_feature_table(bioes.count_tags(1)) for _ in vocabulary.lexicons
        )
        class_count = len(vocabulary.classes) - 1
        self.output = Linear(self.tokens.size, bioes.count_tags(class_count))
        is_allowed = torch.from_numpy(bioes.build_transition_mask(class_count))
        self.transition_mask = nn.Buffer(torch.where(is_allowed, 0.0, -torch.inf), persistent=False)

    @classmethod
    def needs_trees(cls, config: Config) -> bool:
        return config.tags

    def _create_feature_table(self, size: int) -> nn.Embedding:
        initial = FEATURE_SCALE * torch.randn(size, self.tokens.width)
        return nn.Embedding.from_pretrained(initial, freeze=False)

    def embed_features(self, batch: Batch) -> list[Tensor]:
        """Return the token encoder's extra inputs for `batch`, each [tokens, width]."""
        return [
            table(batch.to_tensor(encode_lexicon_matches(batch, index)))
            for index, table in enumerate(self.lexicons)
        ]

    def compute_logits(self, batch: Batch) -> Tensor:
        """Return the logits of `batch`, [tokens, tags]."""
        features = self.embed_features(batch)
        tokens = self.tokens(batch, sum(features[1:], features[0]) if features else None)
        return self.output(tokens)

    def get_transitions(self) -> Tensor:
        """Return [tags, tags]: the score of the column's tag after the row's."""
        return self.transition_mask

    def compute_potentials(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the emissions and transitions of a `Lattice`. Each sentence lies between Os."""
        transitions, emissions = self.get_transitions(), self.compute_logits(batch)
        bounds = batch.token_tensors.token_offsets
        for tokens, scores in ((bounds[:-1], transitions[0]), (bounds[1:] - 1, transitions[:, 0])):
            emissions = emissions.index_add(0, tokens, scores.expand(len(tokens), -1))
        return emissions, transitions

    def get_gold_tags(self, batch: Batch) -> np.ndarray:
        """Return [tokens]: the BIOES tags of the outermost entities of `batch`."""
        entities = (self.vocabulary.merge_types(e.sentence.entities) for e in batch.examples)
        return bioes.encode_spans(batch, entities, self.vocabulary.class_ids)

    def forward(self, batch: Batch) -> Tensor:
        gold = batch.to_tensor(self.get_gold_tags(batch))
        return functional.cross_entropy(self.compute_logits(batch), gold, reduction="sum")

    def score(self, batch: Batch) -> SpanScores:
        lattice = Lattice(*self.compute_potentials(batch), batch.lengths)
        tags = lattice.decode_viterbi()
        starts, ends = bioes.decode_spans(tags)
        # The Viterbi path selects the entities, so all other classes, including 0, stay zero.
        probabilities = np.zeros((len(starts), len(self.vocabulary.classes)), dtype=np.float32)
        marginals = lattice.compute_span_probabilities(tags, starts, ends).clip(
            min=np.finfo(np.float32).tiny
        )
        probabilities[np.arange(len(starts)), bioes.get_type_ids(tags[starts])] = marginals
        return SpanScores(batch, starts, ends, torch.from_numpy(probabilities))


class CrfTagger(SequentialTagger):
    """The BiLSTM-CNN of Chiu and Nichols (2016): it adds each word's capitalisation, and learned
    transitions under the likelihood of the whole sequence."""

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        self.capitals = self._create_feature_table(len(CAPITALIZATIONS))
        self.learned_transitions = nn.Parameter(torch.zeros_like(self.transition_mask))

    def embed_features(self, batch: Batch) -> list[Tensor]:
        words, word_of_token = batch.words
        case_ids = np.array(
            [CAPITALIZATIONS.index(classify_capitalization(word)) for word in words]
        )
        return [
            *super().embed_features(batch),
            self.capitals(batch.to_tensor(case_ids[word_of_token])),
        ]

    def get_transitions(self) -> Tensor:
        return self.learned_transitions + self.transition_mask

    def forward(self, batch: Batch) -> Tensor:
        return compute_crf_loss(
            *self.compute_potentials(batch), batch.lengths, self.get_gold_tags(batch)
        )
