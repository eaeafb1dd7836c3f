"""Factories of `Prediction` objects, for tests that need no model."""

from dataclasses import replace

import numpy as np

from graph_ner.prediction import NO_ENTITY, Prediction
from graph_ner.scoring.decoding import decode_proposals
from graph_ner.sentence import Sentence
from graph_ner.spans import ScoredSpan, Span
from graph_ner.trees.brackets import read_tree
from graph_ner.trees.nodes import build_tree_nodes
from graph_ner.trees.trivial import build_trivial_tree

#          0   1        2       3   4   5   6       7    8  9   10
# Tokens: Ada Lovelace visited the New York Library in  Ulm today .
TREE = """(S (NP (NNP Ada) (NNP Lovelace))
    (VP (VBD visited)
        (NP (NP (DT the) (NNP New) (NNP York) (NNP Library)) (PP (IN in) (NP (NNP Ulm))))
        (NP (NN today)))
    (. .))"""


def create_prediction(
    source=TREE, gold=(), proposed=(), decoding="flat", shape="balanced", **fields
):
    """Return the prediction of a model that classifies nodes.

    Args:
        source: A bracketed tree, or a sequence of tokens that gets a trivial tree.
        gold: The gold entities, as (start, end, label).
        proposed: The proposals, as (start, end, label), each with a score of 0.75. One that
            matches no node becomes an extra span.
        decoding: How conflicts between proposals are resolved.
        shape: The shape of the trivial tree.
        **fields: Further fields of the `Sentence`.
    """
    if isinstance(source, str):
        tokens, tree = read_tree(source)
    else:
        tokens, tree = tuple(source), build_trivial_tree(shape, ("T",) * len(source))
    nodes = build_tree_nodes(tree)
    extents = nodes.table[:, :2].tolist()
    node_by_extent = {tuple(extent): node for node, extent in enumerate(extents)}
    labels = (NO_ENTITY, *sorted({span[2] for span in [*gold, *proposed]}))
    probabilities = np.zeros((len(nodes), len(labels)), dtype=np.float32)
    probabilities[:, 0] = 1
    proposals = [ScoredSpan(*span, 0.75, node_by_extent.get(span[:2])) for span in proposed]
    for span in proposals:
        if span.node is not None:
            probabilities[span.node, [0, labels.index(span.label)]] = 0.25, 0.75
    sentence = Sentence(tokens, tuple(Span(*span) for span in gold), tree, **fields)
    extra = frozenset(span[:2] for span in proposals if span.node is None)
    entities = decode_proposals(proposals, decoding)
    return Prediction(sentence, entities, proposals, labels, nodes, probabilities, extra)


def create_token_prediction(tokens, gold=(), predicted=(), **fields):
    """Return the prediction of a model that classifies no nodes.

    Args:
        tokens: The tokens of the sentence.
        gold: The gold entities, as (start, end, label).
        predicted: The predicted entities, as (start, end, label), each with a score of 0.75.
        **fields: Further fields of the `Sentence`.
    """
    entities = [ScoredSpan(*span, 0.75) for span in predicted]
    labels = (NO_ENTITY, *sorted({span[2] for span in [*gold, *predicted]}))
    sentence = Sentence(tuple(tokens), tuple(Span(*span) for span in gold), **fields)
    return Prediction(sentence, entities, entities, labels)


def create_error_predictions():
    """Return one prediction with a correct entity and at least one error of each cause."""
    gold = [(0, 2, "PER"), (4, 6, "GPE"), (4, 7, "ORG"), (8, 9, "GPE"), (9, 10, "DATE")]
    proposed = [(0, 2, "PER"), (3, 7, "ORG"), (4, 7, "ORG"), (8, 9, "PER"), (2, 3, "ORG")]
    return create_prediction(gold=gold, proposed=proposed)


def create_multi_type_prediction():
    """Return a prediction with two correct types and one dropped type on the same node."""
    spans = [(0, 2, "LOC"), (0, 2, "ORG"), (0, 2, "PER")]
    prediction = create_prediction(gold=spans[:2], proposed=spans)
    return replace(prediction, entities=prediction.proposals[:2])


MARKUP_TOKENS = [
    "</script><b>",
    "$x$",
    "[red]",
    "[/x]",
    "<!--",
    "&amp;",
    "${title}",
    "\\frac{",
    "\x1b[2J",
]


def create_markup_prediction():
    """Return a prediction whose tokens, types and document name need escaping in some format."""
    gold = [(0, 1, "</script>"), (1, 3, "$x$")]
    proposed = [(0, 1, "</script>"), (3, 4, "[red]")]
    return create_prediction(MARKUP_TOKENS, gold, proposed, document="<img src=x>")
