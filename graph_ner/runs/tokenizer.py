"""Saving and loading a run's tokeniser."""

from pathlib import Path

import numpy as np
import torch

from graph_ner.runs.run_directory import TOKENIZER_FILE, Run
from graph_ner.runs.tensors import load_tensors, save_tensors
from graph_ner.text.boundaries import HASH_BITS, BoundaryModel
from graph_ner.text.tokenization import TokenizerSpec


def save_tokenizer(path: Path, spec: TokenizerSpec) -> None:
    """Write `spec` to `path`. The weights are indexed by hashes, so they show no word."""
    model = spec.boundary_model
    weights = torch.from_numpy(model.weights) if model else torch.zeros(0)
    indices = weights.nonzero()[:, 0]
    words = torch.from_numpy(np.flatnonzero(model.words if model else []))
    save_tensors(
        path,
        {"indices": indices.int(), "weights": weights[indices].half(), "words": words.int()},
        {"lang": spec.lang, "contexts": sorted(model.contexts) if model else []},
    )


def load_tokenizer(run: Run) -> TokenizerSpec:
    """Return the tokeniser of `run`: the stored one, or else spaCy's for its language."""
    if not run.metadata.has_tokenizer:
        return TokenizerSpec(run.config.lang)
    tensors, metadata = load_tensors(run.directory / TOKENIZER_FILE)
    weights = np.zeros(2**HASH_BITS, dtype=np.float32)
    weights[tensors["indices"].numpy()] = tensors["weights"].numpy()
    words = np.zeros(2**HASH_BITS, dtype=bool)
    words[tensors["words"].numpy()] = True
    model = BoundaryModel(metadata["contexts"], weights, words) if metadata["contexts"] else None
    return TokenizerSpec(metadata["lang"], model)
