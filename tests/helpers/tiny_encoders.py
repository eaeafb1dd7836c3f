"""Hugging Face checkpoints with random weights. Importing skips a module without transformers."""

import string

import pytest
import torch

transformers = pytest.importorskip("transformers")

LETTERS = string.ascii_lowercase
SUBWORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{c}" for c in LETTERS)]
DEFAULT_CONFIG = {
    "vocab_size": len(SUBWORDS),
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 40,
    "pad_token_id": 0,
}


def save_encoder(directory, model_type="bert", *, seed=0, tokenizer=None, **options):
    """Save a model and a tokenizer. An option that is None is omitted from the config."""
    vocab = {subword: index for index, subword in enumerate(SUBWORDS)}
    (tokenizer or transformers.BertTokenizer(vocab=vocab)).save_pretrained(directory)
    values = {key: value for key, value in (DEFAULT_CONFIG | options).items() if value is not None}
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(model_type, **values)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return str(directory)
