"""Copying weights between two networks of one architecture whose vocabularies differ."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product

import torch
from torch import Tensor, nn

from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.graphs.word_hashing import hash_word, hash_word_counts
from graph_ner.models.embeddings.node_inputs import NodeInputs
from graph_ner.models.embeddings.tokens import TokenEncoder
from graph_ner.models.embeddings.words import CharacterCnn, WordEmbedding
from graph_ner.models.heads.bioes import ROLE_COUNT
from graph_ner.models.heads.chart import ChartParser
from graph_ner.models.heads.span_scorer import SpanScorer
from graph_ner.models.heads.token_roles import TokenRoles
from graph_ner.models.model import Model
from graph_ner.models.node_classifier import NodeClassifier
from graph_ner.models.taggers import SequentialTagger

AxisKeys = dict[int, Sequence[Hashable]]
"""What each index stands for, by axis, for the axes of a tensor that depend on the vocabulary."""


def extend_vocabulary(old: Vocabulary, new: Vocabulary) -> Vocabulary:
    """Return `new` with the words, characters and tree labels of `old`, but not its types.

    `new` must have the salt of `old`, if that has one.
    """
    old_counts = old.word_counts
    if old.word_salt is None:
        old_counts = hash_word_counts(old_counts, new.word_salt)[0]
    hashes = old_counts | new.word_counts
    counts = {key: old_counts.get(key, 0) + new.word_counts.get(key, 0) for key in hashes}
    return new.replace_fields(
        word_counts=dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))),
        pseudo_words=old.pseudo_words or new.pseudo_words,
        has_passages=old.has_passages or new.has_passages,
        longest_entity=max(old.longest_entity, new.longest_entity),
        lexicons=old.lexicons | new.lexicons,
        **{
            name: sorted({*getattr(old, name), *getattr(new, name)})
            for name in ("characters", "tags", "phrases", "chains")
        },
    )


@torch.no_grad()
def copy_weights(source: Model, target: Model) -> None:
    """Copy each weight of `source` that has the same meaning in `target`.

    The rows of new words, labels and types keep their initial values. So does a tensor of a
    user's class whose shape has changed, apart from the rows of new lexicons, which come last.
    """
    salt = target.vocabulary.word_salt
    source_keys, target_keys = _get_axis_keys(source, salt), _get_axis_keys(target, salt)
    source_weights = source.state_dict()
    for name, tensor in target.state_dict().items():
        if (old := source_weights.get(name)) is None:
            tensor.zero_()  # the layer of a new input, such as a lexicon
        elif name in target_keys:
            _copy_by_key(old.to(tensor), source_keys[name], tensor, target_keys[name])
        elif old.shape == tensor.shape:
            tensor.copy_(old)
        elif name.endswith(".lexicons"):
            tensor[: len(old)] = old


def _copy_by_key(source: Tensor, source_keys: AxisKeys, target: Tensor, keys: AxisKeys) -> None:
    indices = []
    for axis, target_axis_keys in keys.items():
        index_by_key = {key: index for index, key in enumerate(source_keys[axis])}
        pairs = [(index_by_key[k], i) for i, k in enumerate(target_axis_keys) if k in index_by_key]
        old_indices, new_indices = torch.tensor(pairs, device=target.device).long().view(-1, 2).T
        source = source.index_select(axis, old_indices)
        indices.append(new_indices)
    axis = min(keys)
    target.transpose(0, axis)[torch.meshgrid(indices, indexing="ij")] = source.transpose(0, axis)


def _get_axis_keys(model: Model, salt: str | None) -> dict[str, AxisKeys]:
    """Return the keys of each tensor in the state dict that the vocabulary sizes."""
    tensors = model.state_dict()
    keys: dict[str, AxisKeys] = {}
    for module_name, module in model.named_modules():
        for pattern, axis_keys in _list_module_keys(module, model.vocabulary, salt):
            prefix = f"{module_name}.{pattern}".lstrip(".")
            names = (prefix, f"{prefix}.weight", f"{prefix}.bias")
            keys |= {name: axis_keys for name in names if name in tensors}
    return keys


def _list_module_keys(
    module: nn.Module, vocabulary: Vocabulary, salt: str | None
) -> Iterator[tuple[str, AxisKeys]]:
    """Yield the name of a parameter or layer of `module`, with its keys."""
    symbols, classes = [None, *vocabulary.symbol_ids], vocabulary.classes
    if isinstance(module, WordEmbedding):
        words = list(vocabulary.word_counts)
        if vocabulary.word_salt is None and salt:
            words = [hash_word(word, salt) for word in words]
        yield "learned", {0: [None, *words]}
    elif isinstance(module, CharacterCnn):
        yield "embedding", {0: [*range(module.FIRST_CHARACTER_ID), *vocabulary.characters]}
    elif isinstance(module, TokenEncoder):
        yield "tags", {0: symbols}
    elif isinstance(module, NodeInputs):
        yield "tags", {0: list(product(range(3), symbols))}
    elif isinstance(module, ChartParser):
        yield "project", {0: [*module.tags, *range(module.project.out_features - len(module.tags))]}
        yield "label", {0: vocabulary.chains}
    elif isinstance(module, SpanScorer):
        yield "output", {0: classes}
    elif isinstance(module, TokenRoles):
        yield "output", {0: list(product(range(3), vocabulary.types))}
    elif isinstance(module, NodeClassifier):
        yield "readout.project", {0: list(product(range(module.readout.slot_count), classes))}
        yield "readout.bias", {1: classes}
    elif isinstance(module, SequentialTagger):
        tags = [None, *product(classes[1:], range(ROLE_COUNT))]
        yield "output", {0: tags}
        yield "learned_transitions", {0: tags, 1: tags}
