"""A context-independent vector for each distinct word."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.transfer import move_arrays
from graph_ner.graphs.vocabulary import UNKNOWN, Vocabulary
from graph_ner.models.products import Linear, apply_linear
from graph_ner.vectors import Vectors

SIZE_WITHOUT_VECTORS = 100


class WordEmbedding(nn.Module):
    """The pretrained vector plus a learned correction, which starts at zero.

    This equals fine-tuning, except that a word unseen in training keeps its pretrained vector.

    Args:
        vocabulary: Provides the word ids and counts.
        vectors: Pretrained word vectors. Without them, the table is initialised at random.
        word_dropout: The probability that training replaces a word of count 1 by `UNKNOWN`.
            It is lower for more frequent words.
        pretrained_dropout: The fraction of replaced words whose pretrained vector is zeroed too.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        word_dropout: float,
        pretrained_dropout: float,
    ) -> None:
        super().__init__()
        self.vocabulary, self.vectors = vocabulary, vectors
        self.size = vectors.size if vectors else SIZE_WITHOUT_VECTORS
        shape = len(vocabulary.word_counts) + 1, self.size
        initial = torch.zeros(shape) if vectors else 0.1 * torch.randn(shape)
        self.learned = nn.Embedding.from_pretrained(initial, freeze=False, sparse=True)
        counts = np.array([1, *vocabulary.word_counts.values()])
        rates = word_dropout / (word_dropout + (1 - word_dropout) * counts)
        self.word_dropout_rates = torch.from_numpy(rates)
        self.pretrained_dropout = pretrained_dropout

    def forward(self, words: Sequence[str]) -> Tensor:
        """Return the vectors of `words`, [words, size]."""
        ids = torch.tensor(list(map(self.vocabulary.get_word_id, words)))
        pretrained = None if self.vectors is None else self.vectors.lookup(words)
        if self.training:
            draws, rates = torch.rand(len(ids)), self.word_dropout_rates[ids]
            ids = ids.masked_fill(draws < rates, UNKNOWN)
            if pretrained is not None and self.pretrained_dropout:
                pretrained[(draws < self.pretrained_dropout * rates).numpy()] = 0
        arrays = [ids.numpy()] if pretrained is None else [ids.numpy(), pretrained]
        tensors = move_arrays(arrays, self.learned.weight.device)
        learned = self.learned(tensors[0])
        return learned if pretrained is None else learned + tensors[1].to(learned.dtype)


class CharacterCnn(nn.Module):
    """Filters of widths 1, 2 and 3 over a word's characters, max-pooled, then a highway layer:

        y = t * ReLU(x W) + (1 - t) * x,   t = sigmoid(x W_t)        (Kim et al. 2016)

    Args:
        vocabulary: Provides the characters and the centring words.
        centered: Whether to subtract the mean features of `Vocabulary.centering_words`. Pooled
            features are similar for all words, and that offset can saturate an LSTM.
    """

    FILTER_COUNTS = (40, 80, 120)
    CHARACTER_SIZE = 25
    MAX_AFFIX_LENGTH = 10
    """Of a longer word, only this many characters at each end are read."""
    WORD_START, WORD_END, PADDING, FIRST_CHARACTER_ID = 1, 2, 3, 4

    def __init__(self, *, vocabulary: Vocabulary, centered: bool) -> None:
        super().__init__()
        self.centering_words = vocabulary.centering_words if centered else []
        self.character_ids = {
            character: index
            for index, character in enumerate(vocabulary.characters, self.FIRST_CHARACTER_ID)
        }
        self.size = sum(self.FILTER_COUNTS)
        id_count = self.FIRST_CHARACTER_ID + len(self.character_ids)
        self.embedding = nn.Embedding(id_count, self.CHARACTER_SIZE, padding_idx=self.PADDING)
        self.filters = nn.ModuleList(
            Linear(width * self.CHARACTER_SIZE, count, bias=False)
            for width, count in enumerate(self.FILTER_COUNTS, 1)
        )
        self.bias = nn.Parameter(torch.zeros(self.size))
        self.highway = Linear(self.size, 2 * self.size)

    def forward(self, words: Sequence[str]) -> Tensor:
        """Return the features of `words`, [words, size]."""
        features = self._compute_features([*words, *self.centering_words])
        if not self.centering_words:
            return features
        word_features, centering_features = features.split([len(words), len(self.centering_words)])
        return word_features - centering_features.mean(dim=0)

    def _index_windows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the character ids of each window, [windows, 3], and its word, [windows].

        The words are concatenated, so that the matrix products include no padding rows.
        """
        limit, get_id = self.MAX_AFFIX_LENGTH, self.character_ids.get
        words = [word if len(word) <= 2 * limit else word[:limit] + word[-limit:] for word in words]
        lengths = np.array([len(word) + 2 for word in words])
        ends = np.cumsum(lengths)
        ids = np.zeros(ends[-1] + 1, dtype=np.int64)
        ids[ends - lengths], ids[ends - 1], ids[-1] = self.WORD_START, self.WORD_END, self.PADDING
        ids[ids == 0] = [get_id(character, UNKNOWN) for character in "".join(words)]
        positions = np.arange(ends[-1])[:, None] + np.arange(len(self.FILTER_COUNTS))
        positions[positions >= np.repeat(ends, lengths)[:, None]] = -1
        return ids[positions], np.repeat(np.arange(len(words)), lengths)

    def _compute_features(self, words: Sequence[str]) -> Tensor:
        window_ids, word_of_window = move_arrays(self._index_windows(words), self.bias.device)
        windows = self.embedding(window_ids).flatten(1)
        weight = torch.cat(
            [
                functional.pad(weight, (0, windows.shape[1] - weight.shape[1]))
                for weight in self.filters.parameters()
            ]
        )
        pooled = _max_pool_groups(apply_linear(windows, weight), word_of_window, len(words))
        features = torch.tanh(pooled + self.bias)
        transform, gate = self.highway(features).chunk(2, dim=1)
        return torch.lerp(features, transform.relu(), torch.sigmoid(gate - 2))


def _max_pool_groups(values: Tensor, group_of_row: Tensor, group_count: int) -> Tensor:
    """Return [groups, width]. The gradient of `scatter_reduce` would take three times as long."""
    zeros = values.new_zeros(group_count, values.shape[1])
    with torch.no_grad():
        index = group_of_row[:, None].expand_as(values)
        maxima = zeros.scatter_reduce(0, index, values, "amax", include_self=False)
        if not values.requires_grad:
            return maxima
        is_maximum = maxima.index_select(0, group_of_row).eq_(values)
        tie_counts = zeros.index_add(0, group_of_row, is_maximum)
    return zeros.index_add(0, group_of_row, values * is_maximum) / tie_counts


class WordEncoder(nn.Module):
    """Word vector ‖ character features. `size` is 0 if both are disabled.

    Args:
        vocabulary: Provides the words and characters.
        vectors: Pretrained word vectors, if any.
        use_words: Whether it includes a `WordEmbedding`.
        use_characters: Whether it includes a `CharacterCnn`.
        word_dropout: See `WordEmbedding`.
        pretrained_dropout: See `WordEmbedding`.
        centered: See `CharacterCnn`.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        use_words: bool,
        use_characters: bool,
        word_dropout: float,
        pretrained_dropout: float = 0,
        centered: bool = False,
    ) -> None:
        super().__init__()
        parts: list[WordEmbedding | CharacterCnn] = []
        if use_words:
            embedding = WordEmbedding(
                vocabulary=vocabulary,
                vectors=vectors,
                word_dropout=word_dropout,
                pretrained_dropout=pretrained_dropout,
            )
            parts.append(embedding)
        if use_characters:
            parts.append(CharacterCnn(vocabulary=vocabulary, centered=centered))
        self.parts = nn.ModuleList(parts)
        self.size = sum(part.size for part in parts)

    def forward(self, words: Sequence[str]) -> Tensor:
        """Return the features of `words`, [words, size]."""
        return torch.cat([part(words) for part in self.parts], dim=1)
