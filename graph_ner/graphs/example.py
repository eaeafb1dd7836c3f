"""A sentence with the features that do not depend on its batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graph_ner.graphs.capitalization import fold_all_caps
from graph_ner.graphs.lexicons import Lexicons, Match
from graph_ner.graphs.vocabulary import UNKNOWN, Vocabulary
from graph_ner.sentence import Sentence
from graph_ner.trees.nodes import Nodes, build_forest_nodes

TREES_PER_CHUNK = 500  # small enough for the CPU cache


@dataclass(slots=True)
class Example:
    """A preprocessed sentence. Its length is its token count.

    Attributes:
        sentence: The tokens, gold entities and tree.
        matches: Its lexicon matches.
        nodes: Its node table; None without a tree, or if the model reads none.
        symbols: [nodes]: the id of each node's tag or phrase label.
        features: [tokens, size], from a frozen encoder.
        topic: Mean word vectors of the surrounding sentences; None without neighbours.
        context: The tokens before and after the sentence, for a fine-tuned encoder.
        forms: The tokens in the capitalisation that the model reads; None for the sentence's.
    """

    sentence: Sentence
    matches: Sequence[Match] = ()
    nodes: Nodes | None = None
    symbols: np.ndarray | None = None
    features: np.ndarray | None = None
    topic: np.ndarray | None = None
    context: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    forms: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.sentence.tokens)


class ExampleBuilder:
    """Creates examples with lexicon matches and node tables.

    Args:
        vocabulary: Provides the lexicons and the symbol ids.
        with_nodes: Whether a sentence with a tree gets `nodes` and `symbols`.
        binarize: Whether the trees are binarised.
        folds_all_caps: Whether `forms` is set by `fold_all_caps`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        with_nodes: bool,
        binarize: bool,
        folds_all_caps: bool = False,
    ) -> None:
        self._folds_all_caps = folds_all_caps
        self._symbol_ids = vocabulary.symbol_ids
        self._lexicons = Lexicons(vocabulary.lexicons)
        self._with_nodes, self._binarize = with_nodes, binarize

    def __call__(self, sentences: Sequence[Sentence]) -> list[Example]:
        """Return one example for each of `sentences`."""
        examples = [Example(s, self._lexicons.find_matches(s.tokens)) for s in sentences]
        for example in examples if self._folds_all_caps else ():
            example.forms = fold_all_caps(example.sentence.tokens)
        if not self._with_nodes:
            return examples
        parsed = [(example, tree) for example in examples if (tree := example.sentence.tree)]
        get_symbol_id = self._symbol_ids.get
        for start in range(0, len(parsed), TREES_PER_CHUNK):
            chunk = parsed[start : start + TREES_PER_CHUNK]
            forest = build_forest_nodes([tree for _, tree in chunk], binarize=self._binarize)
            for (example, _), nodes in zip(chunk, forest, strict=True):
                example.nodes = nodes
                example.symbols = np.array(
                    [get_symbol_id(label, UNKNOWN) for label in nodes.labels], np.int32
                )
        return examples
