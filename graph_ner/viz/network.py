"""Export of a prediction as a NetworkX graph or a GraphML file."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graph_ner.prediction import Prediction
from graph_ner.scoring.error_causes import EntityOutcome
from graph_ner.trees.nodes import MISSING, Nodes
from graph_ner.utils.files import write_atomically
from graph_ner.viz.sentence_view import NOT_EVALUATED, SentenceView

if TYPE_CHECKING:
    import networkx as nx

_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_networkx(prediction: Prediction, *, has_gold: bool | None = None) -> "nx.DiGraph":
    """Return a sentence's tree with both edge types. docs/visualize.md lists the attributes.

    Node ids are the indices of `prediction.nodes`. An entity that no tree node can store, such as
    the second type of a span, gets a node of kind `span` with an edge to each of its words.

    Args:
        prediction: The model's output for the sentence.
        has_gold: Whether the sentence is annotated. If None, whether it has a gold entity.
    """
    import networkx as nx

    view = SentenceView.from_prediction(prediction, has_gold)
    tokens = prediction.sentence.tokens
    graph = nx.DiGraph(text=prediction.sentence.get_text_offsets()[0])

    def add_node(kind: str, label: str, start: int, end: int) -> int:
        node = len(graph)
        text = " ".join(tokens[start:end])
        graph.add_node(node, kind=kind, label=label, start=start, end=end, text=text)
        return node

    if view.nodes is None:
        leaves = [add_node("word", token, index, index + 1) for index, token in enumerate(tokens)]
        nx.add_path(graph, leaves, type="next_word")
    else:
        leaves = view.nodes.is_leaf.nonzero()[0].tolist()
        for label, row in zip(view.nodes.labels, view.nodes.table.tolist(), strict=True):
            add_node("phrase", label, *row[:2])
        _add_tree_structure(graph, view.nodes, prediction)

    node_by_extent = {(data["start"], data["end"]): node for node, data in graph.nodes(data=True)}
    node_by_extent |= {entities[0][:2]: node for node, entities in view.predicted_by_node.items()}
    for entity in view.outcomes:
        attributes = _get_entity_attributes(entity)
        node = None if entity.is_unaligned else node_by_extent.get(entity[:2])
        if node is None or attributes.keys() & graph.nodes[node].keys():
            node = add_node("span", entity.label, entity.start, entity.end)
            edges = [(node, leaf) for leaf in leaves[entity.start : entity.end]]
            graph.add_edges_from(edges, type="span_to_word")
            if not entity.is_unaligned:
                node_by_extent.setdefault(entity[:2], node)
        graph.nodes[node].update(attributes)
    for node, spans in view.dropped_by_node.items():
        graph.nodes[node]["dropped"] = ", ".join(span.label for span in spans)
    return graph


def write_graphml(prediction: Prediction, path: Path, *, has_gold: bool | None = None) -> None:
    """Write the graph that `to_networkx` builds from `prediction` and `has_gold` to `path`."""
    import networkx as nx

    graph = to_networkx(prediction, has_gold=has_gold)
    for data in (graph.graph, *graph.nodes.values()):
        sanitized = {_sanitize_xml(key): _sanitize_xml(value) for key, value in data.items()}
        data.clear()
        data.update(sanitized)
    with write_atomically(path) as temporary_path:
        nx.write_graphml(graph, temporary_path)


def _add_tree_structure(graph: "nx.DiGraph", nodes: Nodes, prediction: Prediction) -> None:
    """Add the edges, and each node's head word, kind and probabilities."""
    kinds = np.select([nodes.is_leaf, nodes.is_added], ["word", "added"], "phrase").tolist()
    for node, parent in enumerate(nodes.parent.tolist()):
        data = graph.nodes[node]
        data["head"] = prediction.sentence.tokens[nodes.head[node]]
        data["kind"] = kinds[node]
        if prediction.probabilities is not None:
            row = zip(prediction.labels, prediction.probabilities[node].tolist(), strict=True)
            data.update({f"p:{label}": probability for label, probability in row})
        if parent != MISSING:
            graph.add_edge(parent, node, type="parent_to_child")
            graph.add_edge(node, parent, type="child_to_parent")


def _get_entity_attributes(entity: EntityOutcome) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    if entity.is_gold:
        attributes |= {"gold": entity.label, "gold_outcome": entity.outcome}
    if entity.score is not None:
        attributes |= {"predicted": entity.label, "score": float(entity.score)}
        if entity.outcome != NOT_EVALUATED:
            attributes["predicted_outcome"] = entity.outcome
    return attributes


def _sanitize_xml(value: Any) -> Any:
    """Replace the characters that XML cannot encode: a parser rejects a file that contains one."""
    return _INVALID_XML_CHARACTERS.sub("\ufffd", value) if isinstance(value, str) else value
