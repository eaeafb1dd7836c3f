"""A frozen encoder's features, computed once per sentence and cached on disk for corpora."""

from collections.abc import Sequence

import numpy as np
import torch

from graph_ner.document import group_by_document
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.products import is_bf16_enabled
from graph_ner.sentence import Sentence
from graph_ner.utils.cache import create_array_cache, hash_key

CACHE_VERSION = 2
TOKENS_PER_CALL = 20_000
MAX_FLOAT16 = torch.finfo(torch.float16).max
MAX_CACHE_BYTES = 20 << 30
_CACHE = create_array_cache("features", MAX_CACHE_BYTES)


def compute_frozen_features(
    encoder: PretrainedEncoder, sentences: Sequence[Sentence], *, cache_key: str | None = None
) -> list[np.ndarray]:
    """Encode each sentence in the context of its document.

    Args:
        encoder: A frozen encoder.
        sentences: In document order.
        cache_key: Identifies the encoder in the disk cache. None disables the cache.

    Returns:
        [tokens, size] in float16 for each sentence.
    """
    texts = [list(document.tokens) for document in group_by_document(sentences)]
    ends = np.cumsum([len(sentence.tokens) for sentence in sentences])
    if cache_key is None:
        return np.split(_encode_texts(encoder, texts), ends[:-1])
    settings = CACHE_VERSION, cache_key, encoder.preprocessing_version, is_bf16_enabled()
    entry_key = hash_key((settings, encoder.subwords.word_format, texts))
    features = _CACHE.get_or_compute(entry_key, lambda: _encode_texts(encoder, texts))
    return np.split(features, ends[:-1])


@torch.inference_mode()
def _encode_texts(encoder: PretrainedEncoder, texts: list[list[str]]) -> np.ndarray:
    features = np.empty((sum(map(len, texts)), encoder.size), dtype=np.float16)
    offset = token_count = 0
    group: list[list[str]] = []
    for text in texts:
        group.append(text)
        token_count += len(text)
        if token_count and (
            token_count >= TOKENS_PER_CALL or offset + token_count == len(features)
        ):
            vectors = _scale_to_float16_range(encoder(group))
            features[offset : offset + token_count] = vectors.cpu().numpy()
            offset, token_count, group = offset + token_count, 0, []
    return features


def _scale_to_float16_range(vectors: torch.Tensor) -> torch.Tensor:
    """Scale down only the rows of [tokens, size] that would overflow, as some of T5's do.

    `TokenEncoder` applies layer normalization to each row, which cancels the factor.
    """
    magnitudes = vectors.abs().amax(dim=1, keepdim=True)
    return torch.where(magnitudes.half().isinf(), vectors * (MAX_FLOAT16 / 2 / magnitudes), vectors)
