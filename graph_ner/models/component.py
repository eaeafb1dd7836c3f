"""The declarations of a class that `--model` can name."""

from abc import ABC
from typing import ClassVar

from torch import nn

from graph_ner.config import VariantOptions

MODEL_SPECIFIC_OPTIONS = (*VariantOptions.model_fields, "lexicon")
"""The options that a model reads only if it lists them in `used_options`."""
WORD_OPTIONS = frozenset({"words", "characters"})
INPUT_OPTIONS = WORD_OPTIONS | {"tags", "lexicon"}
TREE_OPTIONS = frozenset({"directions", "siblings", "binarize", "head_words"})


class Component(nn.Module, ABC):
    """The base of `Cell`, `Encoder` and `Model`.

    Attributes:
        used_options: The `MODEL_SPECIFIC_OPTIONS` that it reads. Those of `NodeClassifier` are
            added for a cell or an encoder. Training reports any other that is set.
        receives_config: Whether its constructor takes `config`.
        uses_dgl_kernels: Whether it needs a DGL build for the model's device.
    """

    used_options: ClassVar[frozenset[str]] = frozenset()
    receives_config: ClassVar[bool] = True
    uses_dgl_kernels: ClassVar[bool] = False
